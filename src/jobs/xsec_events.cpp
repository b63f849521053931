#include "unsmear/jobs/xsec_events.hpp"

#include <algorithm>

#include "unsmear/base/bytes.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/io/packed_columns.hpp"
#include "unsmear/jobs/provenance.hpp"
#include "unsmear/jobs/sample_reader.hpp"
#include "unsmear/jobs/xsec_record.hpp"
#include "unsmear/spec/settings.hpp"
#include "unsmear/xsec/sources.hpp"
#include "unsmear/xsec/study.hpp"

namespace unsmear {
namespace {

constexpr std::size_t rows_in_block = 1 << 15;
/// The weights that are held at once. Each such stretch reads all the trials again.
constexpr std::size_t most_weights = 1 << 26;

/// Events, and their samples if they have any, without weights.
using EventBlock = std::pair<Batch, Batch>;

OutputLayout layout_of(const SampleReader& reader, std::uint64_t seed) {
  return {.provenance = {{"unsmear_version", version()},
                         {"command", "xsec"},
                         {"seed", std::to_string(seed)},
                         {"unit", spelling(reader.data_unit())},
                         {"weight_unit", "pb"}}};
}

Schema truth_columns(const SampleReader& reader, const Schema& taken, const char* way_out) {
  Schema columns;
  for (const auto& column : reader.output_columns()) {
    const auto& name = column.info.name;
    if (name == "weight" || name.starts_with("weight_") ||
        std::ranges::count(taken, name, &ColumnInfo::name) > 0) {
      throw InputError(
          "the truth's column '{}' has a name that an output needs itself; rename it, or set {}",
          name, way_out);
    }
    columns.push_back(column.info);
  }
  return columns;
}

Batch truth_batch(const SampleReader& reader, std::span<const double> rows) {
  return fill_output_columns(reader.output_columns(), reader.truth_side(), rows,
                             in_gev(reader.data_unit()));
}

/// A column of a file, and the trials whose weights it holds.
struct WeightColumn {
  ColumnInfo info;
  std::vector<std::size_t> trials;
};

std::vector<WeightColumn> weight_columns(const CrossSectionSpec& spec,
                                         const std::vector<bool>& has_weights) {
  using enum Trial::Kind;
  const std::map<Trial::Kind, std::string> replicated{{data_replica, "data"},
                                                      {simulation_replica, "simulation"},
                                                      {training, "training"},
                                                      {prior, "prior"}};
  const auto trials = trials_of(spec);
  std::vector<WeightColumn> columns;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (!has_weights[i]) continue;
    const auto [kind, index] = trials[i];
    const bool is_replica = replicated.contains(kind);
    if (!is_replica || index == 0) {
      auto& column = columns.emplace_back(ColumnInfo{"weight", Storage::float32});
      if (is_replica) column.info.name = weight_name(replicated.at(kind), "replicas");
      if (kind == luminosity)
        column.info.name = weight_name("luminosity", index == 0 ? "up" : "down");
      if (kind == variation) column.info.name += "_" + spec.variations[index].name();
      // The nominal training is one of the trainings.
      if (kind == training) column.trials = {0};
    }
    columns.back().trials.push_back(i);
    if (is_replica) columns.back().info.shape = {columns.back().trials.size()};
  }
  return columns;
}

/// Adds the columns to batches that start at the row `first`, and returns the row after them.
std::size_t add_weights(const Pieces& pieces, const std::vector<WeightColumn>& columns,
                        std::vector<float> TrialResult::* kind, std::size_t first,
                        std::span<Batch* const> batches) {
  std::size_t rows = 0;
  for (const Batch* batch : batches) rows += batch->events;
  for (const auto& [info, trials] : columns) {
    std::vector<float> by_trial;
    by_trial.reserve(trials.size() * rows);
    for (const auto trial : trials) {
      TrialResult result;
      unpack(pieces[trial], result);
      require_intact(first + rows <= (result.*kind).size());
      std::copy_n((result.*kind).data() + first, rows, std::back_inserter(by_trial));
    }
    for (std::size_t row = 0; Batch* batch : batches) {
      Column& column = batch->columns[info.name];
      column.width = trials.size();
      column.values.reserve(batch->events * column.width);
      for (const std::size_t end = row + batch->events; row < end; ++row) {
        for (std::size_t k = 0; k < trials.size(); ++k)
          column.values.push_back(by_trial[k * rows + row]);
      }
    }
  }
  return first + rows;
}

}  // namespace

std::size_t add_fiducial_events(const Study& study, const SampleReader& reader,
                                const CrossSectionSpec& spec, std::uint64_t seed,
                                PieceMakers& pieces) {
  auto layout = layout_of(reader, seed);
  layout.per_event = truth_columns(reader, {}, "output.weights = false");
  layout.provenance["sources"] = sources_attribute(spec);
  pieces.emplace_back([layout] { return pack(layout); });
  const std::size_t before = pieces.size(), events = study.fiducial_events();
  for (std::size_t first = 0; first < events; first += rows_in_block) {
    pieces.emplace_back([&study, &reader, first, count = std::min(rows_in_block, events - first)] {
      return pack(EventBlock(truth_batch(reader, study.fiducial_rows(first, count)), {}));
    });
  }
  return pieces.size() - before;
}

std::size_t add_unfolded_events(const Study& study, const SampleReader& reader,
                                const CrossSectionSpec& spec, std::uint64_t seed,
                                PieceMakers& pieces) {
  const auto block = [&study, &reader](const SampleEvents& events, std::size_t origin,
                                       std::size_t first, std::size_t count) {
    std::vector<std::uint8_t> flags(count);
    EventBlock own({.events = count},
                   truth_batch(reader, study.unfolder().value().draw(events, first, flags)));
    auto& columns = own.first.columns;
    columns["origin"].values.assign(count, static_cast<double>(origin));
    columns["row"].values.assign(&events.file_rows[first], &events.file_rows[first] + count);
    columns["flags"].values.assign(flags.begin(), flags.end());
    return pack(own);
  };
  const std::size_t layout_place = pieces.size(), stretch = 1 + rows_in_block / spec.samples;
  pieces.emplace_back();
  std::vector<std::string> names;
  for (const auto* group : {&study.samples().data, &study.samples().backgrounds}) {
    for (const auto& sample : *group) {
      for (std::size_t first = 0; first < sample.weights.size(); first += stretch) {
        pieces.emplace_back([block, &sample, origin = names.size(), first, stretch] {
          return block(*sample.events, origin, first,
                       std::min(stretch, sample.weights.size() - first));
        });
      }
      names.push_back(formatted("{}: {}", names.size(), sample.name));
    }
  }
  auto layout = layout_of(reader, seed);
  layout.per_event = {ColumnInfo{"origin", Storage::int32}, ColumnInfo{"row", Storage::int64},
                      ColumnInfo{"flags", Storage::int32}};
  layout.per_sample = truth_columns(reader, layout.per_event, "output.events = \"none\"");
  layout.samples = spec.samples;
  layout.provenance.insert({{"origin", join(names)}, {"flags", flag_meanings}});
  pieces[layout_place] = [layout] { return pack(layout); };
  return pieces.size() - layout_place - 1;
}

std::unique_ptr<Writer> write_weighted_events(const Pieces& pieces, std::size_t first,
                                              std::size_t blocks, const CrossSectionSpec& spec,
                                              const std::vector<bool>& has_weights,
                                              const std::filesystem::path& path,
                                              const Monitor& monitor) {
  const std::size_t end = first + 1 + blocks;
  require_intact(end <= pieces.size());
  OutputLayout layout;
  unpack(pieces[first], layout);
  const bool has_samples = !layout.per_sample.empty();
  const auto columns = weight_columns(spec, has_weights);
  std::size_t width = 0, row = 0;
  for (const auto& column : columns) {
    (has_samples ? layout.per_sample : layout.per_event).push_back(column.info);
    width += column.trials.size();
  }
  check_unpacked(layout);
  auto writer = create_writer(path, layout);
  for (std::size_t next = first + 1; next < end;) {
    monitor.stop_if_cancelled();
    std::vector<EventBlock> held;
    for (std::size_t rows = 0; next < end && rows * width < most_weights; ++next) {
      unpack(pieces[next], held.emplace_back());
      auto& [events, samples] = held.back();
      check_unpacked(events);
      check_unpacked(samples);
      if (!has_samples) samples.events = events.events;
      rows += samples.events;
    }
    std::vector<Batch*> weighted;
    weighted.reserve(held.size());
    for (auto& [events, samples] : held) weighted.push_back(has_samples ? &samples : &events);
    row = add_weights(pieces, columns,
                      has_samples ? &TrialResult::event_weights : &TrialResult::weights, row,
                      weighted);
    for (const auto& [events, samples] : held) writer->write(events, samples);
  }
  return writer;
}

}  // namespace unsmear
