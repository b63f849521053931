#include "unsmear/xsec/commands/xsec_events.hpp"

#include <algorithm>

#include "unsmear/base/bytes.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/io/provenance.hpp"
#include "unsmear/io/writer.hpp"
#include "unsmear/xsec/analysis.hpp"
#include "unsmear/xsec/commands/sample_reader.hpp"
#include "unsmear/xsec/commands/xsec_record.hpp"
#include "unsmear/xsec/sources.hpp"

namespace unsmear {
namespace {

constexpr std::size_t rows_in_block = 1 << 15;
/// The weights that are held at once. Each such stretch reads all the variations again.
constexpr std::size_t max_weights = 1 << 26;

/// Events, and their samples if they have any, without weights.
using EventBlock = std::pair<Batch, Batch>;

OutputLayout layout_of(const SampleReader& reader, std::uint64_t seed) {
  return {.provenance = {{"unsmear_version", version()},
                         {"command", "xsec"},
                         {"seed", std::to_string(seed)},
                         {"unit", spelling(reader.data_unit())},
                         {"weight_unit", "pb"}}};
}

ColumnSchema truth_columns(const SampleReader& reader, const ColumnSchema& taken,
                           const char* way_out) {
  ColumnSchema columns;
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
  return fill_output_columns(reader.output_columns(), reader.truth_schema(), rows,
                             in_gev(reader.data_unit()));
}

/// A column of a file, and the variations whose weights it holds.
struct WeightColumn {
  ColumnInfo info;
  std::vector<std::size_t> variations;
};

std::vector<WeightColumn> weight_columns(const CrossSectionSpec& spec,
                                         const std::vector<bool>& has_weights) {
  using enum Variation::Kind;
  const std::map<Variation::Kind, std::string> replicated{{data_replica, "data"},
                                                          {simulation_replica, "simulation"},
                                                          {training, "training"},
                                                          {prior, "prior"}};
  const auto variations = planned_variations(spec);
  std::vector<WeightColumn> columns;
  for (std::size_t i = 0; i < variations.size(); ++i) {
    if (!has_weights[i]) continue;
    const auto [kind, index] = variations[i];
    const bool is_replica = replicated.contains(kind);
    if (!is_replica || index == 0) {
      auto& column = columns.emplace_back(ColumnInfo{"weight", Storage::float32});
      if (is_replica) column.info.name = weight_name(replicated.at(kind), "replicas");
      if (kind == luminosity)
        column.info.name = weight_name("luminosity", index == 0 ? "up" : "down");
      if (kind == systematic) column.info.name += "_" + spec.variations[index].name();
      // The nominal training is one of the trainings.
      if (kind == training) column.variations = {0};
    }
    columns.back().variations.push_back(i);
    if (is_replica) columns.back().info.shape = {columns.back().variations.size()};
  }
  return columns;
}

/// Adds the columns to batches that start at the row `first`, and returns the row after them.
std::size_t add_weights(const WorkUnits& work_units, const std::vector<WeightColumn>& columns,
                        std::vector<float> VariationResult::* kind, std::size_t first,
                        std::span<Batch* const> batches) {
  std::size_t rows = 0;
  for (const Batch* batch : batches) rows += batch->events;
  for (const auto& [info, variations] : columns) {
    std::vector<float> by_variation;
    by_variation.reserve(variations.size() * rows);
    for (const auto variation : variations) {
      VariationResult result;
      unpack(work_units[variation], result);
      require_intact(first + rows <= (result.*kind).size());
      std::copy_n((result.*kind).data() + first, rows, std::back_inserter(by_variation));
    }
    for (std::size_t row = 0; Batch* batch : batches) {
      Column& column = batch->columns[info.name];
      column.width = variations.size();
      column.values.reserve(batch->events * column.width);
      for (const std::size_t end = row + batch->events; row < end; ++row) {
        for (std::size_t k = 0; k < variations.size(); ++k)
          column.values.push_back(by_variation[k * rows + row]);
      }
    }
  }
  return first + rows;
}

}  // namespace

std::size_t add_fiducial_events(const XsecAnalysis& analysis, const SampleReader& reader,
                                UnitMakers& work_units) {
  auto layout = layout_of(reader, analysis.seed());
  layout.per_event = truth_columns(reader, {}, "output.weights = false");
  layout.provenance["sources"] = sources_attribute(analysis.spec());
  work_units.emplace_back([layout] { return pack(layout); });
  const std::size_t before = work_units.size(), events = analysis.fiducial_events();
  for (std::size_t first = 0; first < events; first += rows_in_block) {
    work_units.emplace_back(
        [&analysis, &reader, first, count = std::min(rows_in_block, events - first)] {
          return pack(EventBlock(truth_batch(reader, analysis.fiducial_rows(first, count)), {}));
        });
  }
  return work_units.size() - before;
}

std::size_t add_unfolded_events(const XsecAnalysis& analysis, const SampleReader& reader,
                                UnitMakers& work_units) {
  const auto block = [&analysis, &reader](const Dataset& events, std::size_t origin,
                                          std::size_t first, std::size_t count) {
    std::vector<std::uint8_t> flags(count);
    EventBlock own({.events = count},
                   truth_batch(reader, analysis.unfolder().value().draw(events, first, flags)));
    auto& columns = own.first.columns;
    columns["origin"].values.assign(count, static_cast<double>(origin));
    columns["row"].values.assign(&events.file_rows[first], &events.file_rows[first] + count);
    columns["flags"].values.assign(flags.begin(), flags.end());
    return pack(own);
  };
  const std::size_t layout_unit = work_units.size(),
                    stretch = 1 + rows_in_block / analysis.spec().samples;
  work_units.emplace_back();
  std::vector<std::string> names;
  for (const auto* group : {&analysis.samples().data, &analysis.samples().backgrounds}) {
    for (const auto& sample : *group) {
      for (std::size_t first = 0; first < sample.weights.size(); first += stretch) {
        work_units.emplace_back([block, &sample, origin = names.size(), first, stretch] {
          return block(*sample.events, origin, first,
                       std::min(stretch, sample.weights.size() - first));
        });
      }
      names.push_back(formatted("{}: {}", names.size(), sample.name));
    }
  }
  auto layout = layout_of(reader, analysis.seed());
  layout.per_event = {ColumnInfo{"origin", Storage::int32}, ColumnInfo{"row", Storage::int64},
                      ColumnInfo{"flags", Storage::int32}};
  layout.per_sample = truth_columns(reader, layout.per_event, "output.events = \"none\"");
  layout.samples = analysis.spec().samples;
  layout.provenance.insert({{"origin", join(names)}, {"flags", flag_meanings}});
  work_units[layout_unit] = [layout] { return pack(layout); };
  return work_units.size() - layout_unit - 1;
}

std::unique_ptr<Writer> write_weighted_events(const WorkUnits& work_units, std::size_t first,
                                              std::size_t blocks, const CrossSectionSpec& spec,
                                              const std::vector<bool>& has_weights,
                                              const std::filesystem::path& path,
                                              const Monitor& monitor) {
  const std::size_t end = first + 1 + blocks;
  require_intact(end <= work_units.size());
  OutputLayout layout;
  unpack(work_units[first], layout);
  const bool has_samples = !layout.per_sample.empty();
  const auto columns = weight_columns(spec, has_weights);
  std::size_t width = 0, row = 0;
  for (const auto& column : columns) {
    (has_samples ? layout.per_sample : layout.per_event).push_back(column.info);
    width += column.variations.size();
  }
  check_unpacked(layout);
  auto writer = create_writer(path, layout);
  for (std::size_t next = first + 1; next < end;) {
    monitor.stop_if_cancelled();
    std::vector<EventBlock> held;
    for (std::size_t rows = 0; next < end && rows * width < max_weights; ++next) {
      unpack(work_units[next], held.emplace_back());
      auto& [events, samples] = held.back();
      check_unpacked(events);
      check_unpacked(samples);
      if (!has_samples) samples.events = events.events;
      rows += samples.events;
    }
    std::vector<Batch*> weighted;
    weighted.reserve(held.size());
    for (auto& [events, samples] : held) weighted.push_back(has_samples ? &samples : &events);
    row = add_weights(work_units, columns,
                      has_samples ? &VariationResult::event_weights : &VariationResult::weights,
                      row, weighted);
    for (const auto& [events, samples] : held) writer->write(events, samples);
  }
  return writer;
}

}  // namespace unsmear
