#include "unsmear/io/text/generator_file.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace unsmear::io {
namespace {

using Particle = GeneratedParticle;

struct ParticleColumn {
  const char* name;
  Storage storage;
  double (*value)(const Particle&);
};

constexpr std::array<ParticleColumn, 12> particle_columns{{
    {"id", Storage::int32, [](const Particle& p) -> double { return p.id; }},
    {"status", Storage::int32, [](const Particle& p) -> double { return p.status; }},
    {"mother1_id", Storage::int32, [](const Particle& p) -> double { return p.mother_id; }},
    {"mother2_id", Storage::int32, [](const Particle& p) -> double { return p.second_mother_id; }},
    {"e", Storage::float64, [](const Particle& p) { return p.momentum.e; }},
    {"px", Storage::float64, [](const Particle& p) { return p.momentum.px; }},
    {"py", Storage::float64, [](const Particle& p) { return p.momentum.py; }},
    {"pz", Storage::float64, [](const Particle& p) { return p.momentum.pz; }},
    {"m", Storage::float64, [](const Particle& p) { return p.mass; }},
    {"pt", Storage::float64, [](const Particle& p) { return p.momentum.pt(); }},
    {"eta", Storage::float64, [](const Particle& p) { return p.momentum.eta(); }},
    {"phi", Storage::float64, [](const Particle& p) { return p.momentum.phi(); }},
}};

void append_number(Column& column, double value, Storage storage) {
  column.values.push_back(value);
  if (storage != Storage::float64) column.integers.push_back(static_cast<std::int64_t>(value));
}

/// `index` counts in `particle_columns`, after which come the four-vectors.
void append_particles(Column& column, std::span<const Particle> particles, std::size_t index) {
  for (const auto& particle : particles) {
    if (index < particle_columns.size()) {
      append_number(column, particle_columns[index].value(particle),
                    particle_columns[index].storage);
    } else {
      const auto& [e, px, py, pz] = particle.momentum;
      column.values.insert(column.values.end(), {e, px, py, pz});
    }
  }
  column.offsets.push_back(column.items());
}

}  // namespace

void GeneratorFile::begin() {
  event_ = next();
  if (!event_) total_ = 0;
  std::set<std::string> taken;
  const auto first = event_.value_or(GeneratedEvent{.values = {{.name = "weight"}}});
  for (const auto& [name, value, integer, fault] : first.values) {
    if (!taken.insert(name).second) continue;
    contents_.schema.push_back(
        {.name = name, .storage = integer ? Storage::int64 : Storage::float64});
  }
  values_ = contents_.schema.size();
  for (const auto& column : particle_columns) {
    contents_.schema.push_back({.name = column.name, .storage = column.storage, .jagged = true});
  }
  contents_.schema.push_back(
      {.name = "particles", .jagged = true, .shape = {4}, .four_vectors = true});
}

std::size_t GeneratorFile::read(std::span<const std::size_t> columns, std::size_t most,
                                std::span<Column> into) {
  std::size_t count = 0;
  for (; count < most && event_; ++count, ++number_) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i] < values_) {
        append_value(columns[i], into[i]);
      } else {
        append_particles(into[i], event_->particles, columns[i] - values_);
      }
    }
    event_ = next();
  }
  return count;
}

void GeneratorFile::append_value(std::size_t column, Column& into) const {
  const auto& info = contents_.schema[column];
  const auto& values = event_->values;
  // Weights nearly always keep their order, but their names decide.
  const auto found = column < values.size() && values[column].name == info.name
                         ? values.begin() + static_cast<std::ptrdiff_t>(column)
                         : std::ranges::find(values, info.name, &GeneratedEvent::Value::name);
  if (found == values.end()) fail("event {} has no '{}', unlike the first", number_, info.name);
  if (!found->fault.empty()) {
    fail("'{}' has no value in event {}: {}", info.name, number_, found->fault);
  }
  append_number(into, found->value, info.storage);
}

}  // namespace unsmear::io
