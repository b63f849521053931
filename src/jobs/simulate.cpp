#include "unsmear/jobs/jobs.hpp"

#ifdef UNSMEAR_SIMULATE

#include <sched.h>

#include <algorithm>
#include <limits>
#include <thread>

#include "unsmear/base/fingerprint.hpp"
#include "unsmear/base/input_file.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/io/reader.hpp"
#include "unsmear/io/writer.hpp"
#include "unsmear/jobs/cut_flow.hpp"
#include "unsmear/simulate/checkpoint.hpp"
#include "unsmear/simulate/simulation.hpp"
#include "unsmear/simulate/tally.hpp"
#include "unsmear/simulate/workers.hpp"

namespace unsmear {
namespace {

/// A selection that leaves none of so many events is taken for a mistake.
constexpr std::size_t hopeless_after = 20'000;
constexpr std::size_t rows_in_batch = 1024;
/// More of the cross section above the unweighting bound earns a warning.
constexpr double most_lost_weight = 0.01;

/// All that decides a run's events.
struct Run {
  Simulation simulation;
  std::uint64_t seed = 1;
  std::size_t rows = 0;
  std::size_t most_events = std::numeric_limits<std::size_t>::max();  ///< Those of the LHE file.
  Fingerprint identity;
  std::string plugin_fingerprint;

  /// Then each parameter point has as many events, whatever its cross section, so that the selected
  /// part of the events is not that of the cross section.
  [[nodiscard]] bool parameters_vary() const {
    return simulation.drawn && simulation.drawn->has_a_range();
  }
};

struct Result {
  Tally tally;
  CutFlow cut_flow;
  Schema schema;

  void add(const SimulatedChunk& chunk) {
    tally.add(chunk);
    schema = chunk.schema;
    std::vector<std::uint8_t> flags(chunk.events.size());
    for (std::size_t step = 0; step < chunk.steps.size(); ++step) {
      cut_flow.apply(chunk.steps[step], 1, flags,
                     [&](std::size_t event) { return chunk.events[event].steps_passed > step; });
    }
  }
};

std::size_t available_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1U, std::thread::hardware_concurrency());
}

/// Reads the whole file first, since Pythia takes a damaged event for the file's end.
void survey_lhe(Run& run, const Monitor& monitor) {
  const std::array source{run.simulation.lhe.string()};
  const std::array<std::string, 2> columns{"weight", "particles"};
  const auto reader = open_events(source);
  if (reader->find("scale") == nullptr || files_of(source) != std::vector{run.simulation.lhe}) {
    throw InputError("lhe is '{}'; give one LHE file", source[0]);
  }
  run.most_events = 0;
  for (Batch batch; (batch = reader->read(columns, 1 << 12)).events > 0;) {
    monitor.stop_if_cancelled();
    run.most_events += batch.events;
    for (const auto& [name, column] : batch.columns) run.identity.add(column.values);
  }
  if (run.most_events == 0) throw InputError("'{}' holds no events", source[0]);
}

void take_plugin(Run& run, const SimulateOptions& options) {
  if (!run.simulation.drawn) {
    throw InputError("--plugin needs a card with [theory], but '{}' has none",
                     options.card.string());
  }
  run.simulation.inputs.push_back(options.plugin);
  run.plugin_fingerprint = Fingerprint().add(read_file(options.plugin, "plug-in", 1U << 31)).text();
  run.identity.add(run.plugin_fingerprint);
}

/// Chunks are added in order, so the workers' number and speed do not matter.
void run_chunks(const Run& run, std::size_t processes, Checkpoint& checkpoint, Result& result,
                const SimulateOptions& options, const Monitor& monitor) {
  const Tally& tally = result.tally;
  const auto is_done = [&] { return tally.rows == run.rows || tally.generated == run.most_events; };
  if (is_done()) return;
  Workers workers(run.simulation.text, options.plugin.string());
  std::map<std::size_t, SimulatedChunk> ahead;
  std::size_t started = tally.chunks;
  monitor.progress({"simulating", static_cast<std::int64_t>(tally.rows)});
  while (!is_done()) {
    while (started - tally.chunks - ahead.size() < processes &&
           started * events_in_chunk < run.most_events) {
      const std::size_t wanted = run.rows - tally.rows;
      // Where every event gives a row, the chunks under way may already be enough.
      if (run.simulation.keep_failed && (started - tally.chunks) * events_in_chunk >= wanted) break;
      workers.start({run.seed, started,
                     std::min(events_in_chunk, run.most_events - started * events_in_chunk),
                     wanted});
      ++started;
    }
    auto finished = in_context(options.card.string(), [&] { return workers.finished(monitor); });
    ahead[finished.index] = std::move(finished);
    while (!is_done() && ahead.contains(tally.chunks)) {
      auto chunk = std::move(ahead.extract(tally.chunks).mapped());
      // Not every format holds every column.
      if (tally.chunks == 0) create_writer(options.output, {chunk.schema});
      chunk.truncate(run.rows - tally.rows);
      checkpoint.append(chunk);
      result.add(chunk);
      if (tally.rows == 0 && tally.generated >= hopeless_after) return;
    }
    monitor.progress({"simulating", static_cast<std::int64_t>(tally.rows),
                      static_cast<std::int64_t>(run.rows),
                      std::format("{} generated", tally.generated)});
  }
}

void write_output(const Run& run, const Result& result, Checkpoint& checkpoint,
                  const SimulateOptions& options, const Monitor& monitor) {
  const Tally& tally = result.tally;
  const auto text = [](auto number) { return std::format("{}", number); };
  OutputLayout layout{
      .per_event = result.schema,
      .provenance = {
          {"unsmear_version", version()},
          {"command", "simulate"},
          {"card", run.simulation.text},
          {"seed", text(run.seed)},
          {"unit", "GeV"},
          {"generated_events", text(tally.generated)},
          {"selected_events", text(tally.selected)},
          {"sum_of_weights", text(tally.sum_of_weights)},
          {"cross_section_pb", text(tally.cross_section().value)},
          {"cross_section_error_pb", text(tally.cross_section().error)},
          {"selected_cross_section_pb", text(tally.selected_cross_section().value)},
          {"selected_cross_section_error_pb", text(tally.selected_cross_section().error)},
          {"cut_flow", result.cut_flow.table("generated")}}};
  if (run.parameters_vary()) {
    layout.provenance.erase("selected_cross_section_pb");
    layout.provenance.erase("selected_cross_section_error_pb");
  }
  if (run.simulation.drawn) layout.provenance["lost_weight"] = text(tally.lost_weight());
  if (!options.plugin.empty()) {
    layout.provenance["plugin"] = options.plugin.filename().string() + " " + run.plugin_fingerprint;
  }
  if (run.simulation.keep_failed) layout.provenance["flags"] = "2: unselected";
  std::erase_if(layout.per_event, [&](const ColumnInfo& info) {
    return (info.name == "flags" && !run.simulation.keep_failed) ||
           (info.name == "weight" && !tally.is_weighted);
  });

  const auto writer = create_writer(options.output, std::move(layout));
  Batch rows;
  std::size_t written = 0;
  checkpoint.replay([&](const SimulatedChunk& chunk) {
    monitor.stop_if_cancelled();
    rows.append(chunk.rows);
    written += chunk.rows.events;
    if (rows.events >= rows_in_batch) writer->write(std::exchange(rows, {}), {});
  });
  if (written != tally.rows) throw std::runtime_error("the checkpoint was damaged during the run");
  writer->write(rows, {});
  writer->finish();
}

void summarise(const Run& run, const Result& result, const SimulateOptions& options,
               const Monitor& monitor) {
  const Tally& tally = result.tally;
  monitor.note(result.cut_flow.table("generated"));
  const auto all = tally.cross_section(), selected = tally.selected_cross_section();
  monitor.note(std::format("cross section: {:.4g} ± {:.2g} pb generated, {}", all.value, all.error,
                           run.parameters_vary() ? "averaged over the parameters"
                                                 : std::format("{:.4g} ± {:.2g} pb selected",
                                                               selected.value, selected.error)));
  if (run.simulation.drawn) {
    const auto lost =
        std::format("{:.2g}% of the weight lay above the unweighting bound, and is lost",
                    100 * tally.lost_weight());
    (tally.lost_weight() > most_lost_weight ? monitor.warn : monitor.note)(lost);
  }
  if (100 * tally.abandoned > tally.generated) {
    monitor.warn(std::format("Pythia could not complete {} of {} events; they are not written",
                             tally.abandoned, tally.generated));
  }
  if (tally.selected == 0) monitor.warn("no event passes the selection");
  if (tally.rows < run.rows) {
    monitor.warn(std::format("the {} events of '{}' give only {} of the {} rows asked for",
                             run.most_events, run.simulation.lhe.string(), tally.rows, run.rows));
  }
  monitor.note(std::format("wrote {} rows to '{}'", tally.rows, options.output.string()));
}

}  // namespace

void simulate(const SimulateOptions& options, const Monitor& monitor) {
  if (options.events == 0) throw InputError("no events were asked for");
  Run run{read_simulation(options.card, options.run.overrides), options.run.seed.value_or(1),
          options.events};
  if (!options.plugin.empty()) take_plugin(run, options);
  const auto checkpoint_path = options.output.string() + ".checkpoint";
  refuse_to_replace(options.output, run.simulation.inputs);
  refuse_to_replace(checkpoint_path, run.simulation.inputs);
  create_writer(options.output, {{{"trial"}}});
  run.identity.add(std::format("{} {} {} {}", version(), run.seed, run.rows, run.simulation.text))
      .add(read_file(run.simulation.delphes_card, "Delphes card", 16 << 20));
  if (!run.simulation.lhe.empty()) survey_lhe(run, monitor);

  const bool has_checkpoint = std::filesystem::exists(checkpoint_path);
  Checkpoint checkpoint(checkpoint_path, run.identity.text(), options.sharing.resume);
  Result result;
  checkpoint.replay([&](const SimulatedChunk& chunk) { result.add(chunk); });
  if (options.sharing.resume) {
    monitor.note(result.tally.chunks > 0
                     ? std::format("resuming after {} rows", result.tally.rows)
                     : std::format("there is no checkpoint '{}', so the simulation starts anew",
                                   checkpoint_path));
  } else if (has_checkpoint) {
    monitor.warn(std::format("starting anew; stop now and add --resume to go on from '{}' instead",
                             checkpoint_path));
  }

  try {
    run_chunks(run, options.run.threads > 0 ? options.run.threads : available_cores(), checkpoint,
               result, options, monitor);
    if (result.tally.rows == 0) {
      checkpoint.remove();
      result.cut_flow.require_events(options.card.string());
    }
    write_output(run, result, checkpoint, options, monitor);
  } catch (const Cancelled&) {
    if (result.tally.chunks == 0) throw;
    throw Cancelled(std::format("interrupted after {} of {} rows; add --resume to go on",
                                result.tally.rows, run.rows));
  }
  checkpoint.remove();
  summarise(run, result, options, monitor);
}

}  // namespace unsmear

#else

void unsmear::simulate(const SimulateOptions&, const Monitor&) {
  throw InputError(
      "this build of unsmear has no Pythia and Delphes; configure it with -DUNSMEAR_SIMULATE=ON");
}

#endif
