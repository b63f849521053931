#include "unsmear/simulate/simulation_result.hpp"

#include <algorithm>

#include "unsmear/base/version.hpp"
#include "unsmear/dataset/generator_record.hpp"
#include "unsmear/io/writer.hpp"

namespace unsmear {
namespace {

/// A selection that leaves none of so many events is taken for a mistake.
constexpr std::size_t hopeless_after = 20'000;
constexpr std::size_t rows_in_batch = 1024;
/// More of the cross section above the unweighting bound earns a warning.
constexpr double max_lost_weight = 0.01;

void write_output(const SimulationPlan& plan, const SimulationResult& result,
                  const WorkUnits& chunks, const std::filesystem::path& output,
                  const Monitor& monitor) {
  const Tally& tally = result.tally;
  const auto text = [](auto number) { return formatted("{}", number); };
  OutputLayout layout{.per_event = result.schema,
                      .provenance = {{"unsmear_version", version()},
                                     {"command", "simulate"},
                                     {"card", plan.card},
                                     {"seed", text(plan.seed)},
                                     {"unit", "GeV"},
                                     {"generated_events", text(tally.generated)},
                                     {"selected_events", text(tally.selected)},
                                     {"sum_of_weights", text(tally.sum_of_weights)},
                                     {"cut_flow", result.cut_flow.table("generated")}}};
  const auto record = [&](const std::string& name, const CrossSection& own) {
    layout.provenance[name + "_pb"] = text(own.value);
    layout.provenance[name + "_error_pb"] = text(own.error);
  };
  if (!std::isnan(tally.cross_section().value)) {
    record("cross_section", tally.cross_section());
    if (!plan.parameters_vary) record("selected_cross_section", tally.selected_cross_section());
  }
  if (plan.is_drawn) layout.provenance["lost_weight"] = text(tally.lost_weight());
  if (!plan.plugin.empty()) layout.provenance["plugin"] = plan.plugin;
  if (plan.keep_failed) layout.provenance["flags"] = simulated_flags;
  std::erase_if(layout.per_event, [&](const ColumnInfo& info) {
    return (info.name == "flags" && !plan.keep_failed) ||
           (info.name == "weight" && !tally.is_weighted);
  });

  check_unpacked(layout);
  const auto writer = create_writer(output, std::move(layout));
  Batch rows;
  for (std::size_t number = 0, written = 0; number < tally.chunks; ++number) {
    monitor.stop_if_cancelled();
    auto chunk = SimulatedChunk::parse(chunks[number]);
    chunk.truncate(plan.rows - written);
    rows.append(chunk.rows);
    written += chunk.rows.events;
    if (rows.events >= rows_in_batch) writer->write(std::exchange(rows, {}), {});
  }
  writer->write(rows, {});
  writer->finish();
}

void summarise_simulation(const SimulationPlan& plan, const SimulationResult& result,
                          const std::filesystem::path& output, const Monitor& monitor) {
  const Tally& tally = result.tally;
  monitor.note(result.cut_flow.table("generated"));
  const auto all = tally.cross_section(), selected = tally.selected_cross_section();
  if (std::isnan(all.value)) {
    monitor.warn(formatted(
        "'{}' states no cross section and its weights are all ±1, so none is stored", plan.lhe));
  } else {
    monitor.note(formatted("cross section: {:.4g} ± {:.2g} pb generated, {}", all.value, all.error,
                           plan.parameters_vary ? "averaged over the parameters"
                                                : formatted("{:.4g} ± {:.2g} pb selected",
                                                            selected.value, selected.error)));
  }
  if (plan.is_drawn) {
    const auto lost =
        formatted("{:.2g}% of the weight lay above the unweighting bound, and is lost",
                  100 * tally.lost_weight());
    (tally.lost_weight() > max_lost_weight ? monitor.warn : monitor.note)(lost);
  }
  if (100 * tally.abandoned > tally.generated) {
    monitor.warn(formatted("Pythia could not complete {} of {} events; they are not written",
                           tally.abandoned, tally.generated));
  }
  if (tally.selected == 0) monitor.warn("no event passes the selection");
  if (tally.rows < plan.rows && tally.generated < plan.max_events) {
    monitor.warn(
        formatted("the shards ended too early, and give only the first {} of the {} rows asked for",
                  tally.rows, plan.rows));
  } else if (tally.rows < plan.rows) {
    monitor.warn(formatted("the {} events of '{}' give only {} of the {} rows asked for",
                           plan.max_events, plan.lhe, tally.rows, plan.rows));
  }
  monitor.wrote(output, formatted("wrote {} rows to '{}'", tally.rows, output.string()));
}

std::string merge_chunks(const WorkUnits& chunks, const MergeOptions& options,
                         const Monitor& monitor) {
  SimulationPlan plan;
  unpack(chunks.context(), plan);
  SimulationResult result;
  for (std::size_t number = 0; number < chunks.size() && result.tally.rows < plan.rows; ++number) {
    monitor.stop_if_cancelled();
    result.add(plan, chunks[number]);
  }
  conclude(plan, result, chunks, options.output, monitor);
  return "";
}

const Merger simulate_merger("simulate", merge_chunks);

}  // namespace

void Tally::add(const SimulatedChunk& chunk) {
  ++chunks;
  rows += chunk.rows.events;
  generated += chunk.events.size();
  for (const auto& event : chunk.events) {
    sum_of_weights += event.weight;
    excess += event.excess;
    squared_rows_ += static_cast<double>(event.rows) * event.rows;
    squared_weights_ += event.weight * event.weight;
    is_weighted = is_weighted || (event.rows > 0 && event.weight != 1);
    if (event.steps_passed < chunk.steps.size()) {
      abandoned += chunk.steps[event.steps_passed] == completed_step ? 1 : 0;
      continue;
    }
    ++selected;
    selected_weights_ += event.weight;
    selected_squared_weights_ += event.weight * event.weight;
  }
  if (chunk.events.empty() || std::isnan(chunk.events.back().so_far.value)) return;
  const auto [value, error] = chunk.events.back().so_far;
  const auto count = static_cast<double>(chunk.events.size());
  estimated_events_ += count;
  sum_of_estimates_ += count * value;
  variance_of_sum_ += count * count * error * error;
  stated_error_ = chunk.stated_error;
}

std::size_t Tally::min_rows_before(std::size_t index) const {
  if (generated == 0 || index <= chunks) return rows;
  // The others' rows for each event, at five standard deviations below ours. The term in z² covers
  // losses so rare that none has been seen here.
  constexpr double z = 5;
  const auto own = static_cast<double>(generated),
             others = static_cast<double>((index - chunks) * events_in_chunk);
  const double mean = static_cast<double>(rows) / own, inverse_count = 1 / own + 1 / others;
  const double variance = std::max(0.0, squared_rows_ / own - mean * mean);
  const double least = mean - z * std::sqrt(variance * inverse_count) - z * z * inverse_count;
  return rows + static_cast<std::size_t>(others * std::max(0.0, least));
}

CrossSection Tally::cross_section() const {
  return {sum_of_estimates_ / estimated_events_,
          std::max(stated_error_, std::sqrt(variance_of_sum_) / estimated_events_)};
}

CrossSection Tally::selected_cross_section() const {
  // ε = Σ_pass w / Σ w has the variance ((1 − ε)² Σ_pass w² + ε² Σ_fail w²) / (Σ w)².
  const double share = selected_weights_ / sum_of_weights;
  const double failed = std::max(0.0, squared_weights_ - selected_squared_weights_);
  const double share_error =
      std::sqrt((1 - share) * (1 - share) * selected_squared_weights_ + share * share * failed) /
      sum_of_weights;
  const auto [value, error] = cross_section();
  return {value * share, std::hypot(error * share, value * share_error)};
}

void SimulationResult::add(const SimulationPlan& plan, std::string_view bytes) {
  auto chunk = SimulatedChunk::parse(bytes);
  chunk.truncate(plan.rows - tally.rows);
  tally.add(chunk);
  schema = chunk.schema;
  std::vector<std::uint8_t> flags(chunk.events.size());
  for (std::size_t step = 0; step < chunk.steps.size(); ++step) {
    cut_flow.apply(chunk.steps[step], 1, flags,
                   [&](std::size_t event) { return chunk.events[event].steps_passed > step; });
  }
  if (tally.rows == 0 && tally.generated >= hopeless_after) cut_flow.require_events(plan.name);
}

void conclude(const SimulationPlan& plan, const SimulationResult& result, const WorkUnits& chunks,
              const std::filesystem::path& output, const Monitor& monitor) {
  if (result.tally.rows == 0) result.cut_flow.require_events(plan.name);
  write_output(plan, result, chunks, output, monitor);
  summarise_simulation(plan, result, output, monitor);
}

}  // namespace unsmear
