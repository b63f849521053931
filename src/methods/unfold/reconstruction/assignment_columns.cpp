#include "unsmear/unfold/reconstruction/assignment_columns.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/parallel.hpp"
#include "unsmear/expr/attributes.hpp"

namespace unsmear {
namespace {

/// Returns for each event of the chunk the stored index of the object at each place of the slot.
std::vector<double> stored_indices(const Slot& slot, const Chunk& chunk) {
  // The indices are packed as the model's row is, so that a crowded event loses the same objects.
  EventSchema schema;
  schema.add(slot.name, slot.kind, slot.size, {stored_index});
  const auto rows = schema.pack(chunk.objects);
  std::vector<double> indices(chunk.flags.size() * slot.size, -1);
  for (std::size_t i = 0; i < chunk.usable.size(); ++i) {
    for (std::size_t place = 0; place < slot.size; ++place) {
      indices[chunk.usable[i] * slot.size + place] =
          rows[i * schema.width() + schema.slots()[0].attribute_place(place, 0)];
    }
  }
  return indices;
}

}  // namespace

Analysis with_stored_indices(const Model& model, Analysis analysis) {
  for (const auto& collection : model.assigned_collections()) {
    std::ranges::find(analysis.reco, collection.name, &ObjectSpec::name)
        ->attributes.push_back({stored_index, stored_index});
  }
  return analysis;
}

void add_assignment_columns(const Model& model, ColumnSchema& per_sample, ColumnSchema& per_event) {
  for (const auto& [name, particles] : model.assigned_collections()) {
    per_sample.push_back({name + "_assignment", Storage::int32, false, {particles.size()}});
    per_event.push_back({name + "_best_assignment", Storage::int32, false, {particles.size()}});
    per_event.push_back({name + "_best_probability", Storage::float32});
  }
}

void add_assignments(const Model& model, std::span<const double> given,
                     std::span<const double> rows, const BestAssignments& best, const Chunk& chunk,
                     Batch& samples, Batch& events) {
  const auto collections = model.assigned_collections();
  if (collections.empty()) return;
  std::size_t roles = 0;
  for (const auto& own : collections) roles += own.particles.size();
  const std::size_t count = chunk.flags.size(), in = model.given_schema().width();
  const std::size_t out = rows.size() / count, k = out / model.sampled_schema().width();
  std::vector<int> drawn(count * k * roles);
  parallel_ranges(count, 64, [&](std::size_t first, std::size_t length) {
    const auto own = given.subspan(first * in, length * in);
    std::ranges::copy(model.match_rows(rows.subspan(first * out, length * out), own),
                      &drawn[first * k * roles]);
  });

  const auto is_usable = [&](std::size_t event) {
    return (chunk.flags[event] & flag::unusable) == 0;
  };
  Column probabilities{best.probabilities};
  for (std::size_t event = 0; event < count; ++event) {
    if (!is_usable(event)) probabilities.values[event] = NAN;
  }
  std::size_t first = 0;
  for (const auto& collection : collections) {
    const Slot& slot = model.given_schema().slot(collection.name);
    const auto indices = stored_indices(slot, chunk);
    const std::size_t particles = collection.particles.size();
    const auto column = [&](const std::vector<int>& places, std::size_t per_event) {
      std::vector<double> values;
      values.reserve(count * per_event * particles);
      for (std::size_t row = 0; row < count * per_event; ++row) {
        const std::size_t event = row / per_event;
        for (const int place : std::span(places).subspan(row * roles + first, particles))
          values.push_back(place >= 0 && is_usable(event) ? indices[event * slot.size + place]
                                                          : -1);
      }
      return Column::lists(std::move(values), particles);
    };
    samples.columns[slot.name + "_assignment"] = column(drawn, k);
    events.columns[slot.name + "_best_assignment"] = column(best.objects, 1);
    events.columns[slot.name + "_best_probability"] = probabilities;
    first += particles;
  }
}

}  // namespace unsmear
