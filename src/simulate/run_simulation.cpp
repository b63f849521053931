#include "unsmear/simulate/run_simulation.hpp"

#include <algorithm>

#include "unsmear/base/json.hpp"
#include "unsmear/base/threads.hpp"
#include "unsmear/dataset/fingerprints.hpp"
#include "unsmear/io/reader.hpp"
#include "unsmear/io/writer.hpp"
#include "unsmear/simulate/simulation.hpp"
#include "unsmear/simulate/simulation_result.hpp"
#include "unsmear/simulate/workers.hpp"

namespace unsmear {
namespace {

/// Reads the whole file first, since Pythia takes a damaged event for the file's end. Returns its
/// fingerprint.
std::string survey_lhe(SimulationPlan& plan, const Monitor& monitor) {
  const std::array source{plan.lhe};
  const std::array<std::string, 2> columns{"weight", "particles"};
  const auto reader = open_events(source);
  if (reader->find("scale") == nullptr ||
      files_of(source) != std::vector<std::filesystem::path>{plan.lhe}) {
    throw InputError("lhe is '{}'; give one LHE file", plan.lhe);
  }
  Fingerprint content;
  plan.max_events = 0;
  for (Batch batch; (batch = reader->read(columns, 1 << 12)).events > 0;) {
    monitor.stop_if_cancelled();
    plan.max_events += batch.events;
    for (const auto& [name, column] : batch.columns) content.add(column.values);
  }
  if (plan.max_events == 0) throw InputError("'{}' holds no events", plan.lhe);
  return content.text();
}

/// The files that a card names count by their content, as their paths differ between machines.
std::string card_fingerprint(const std::string& text) {
  Json card = parse_json(text);
  for (const auto& key : file_keys(card)) {
    const Json::json_pointer place(key);
    card[place.parent_pointer()].erase(place.back());
  }
  return Fingerprint().add(json_text(card)).text();
}

/// Makes one process's chunks. Its workers run ahead, and chunks are counted in order, so that
/// their number and speed do not matter.
class ChunkMaker {
 public:
  ChunkMaker(const SimulationPlan& plan, const std::filesystem::path& plugin,
             const Sharing& sharing, const RunOptions& run)
      : plan_(plan),
        processes_(run.threads > 0 ? run.threads : default_threads()),
        stride_(sharing.stride()),
        workers_(plan.card, plugin.string()) {}

  /// `before` counts some or all of the chunks before that one.
  std::string make(std::size_t index, const Tally& before, const Monitor& monitor) {
    next_ = std::max(next_, index);
    // Where every event gives a row, the chunks under way may already be enough.
    const std::size_t end = plan_.keep_failed ? plan_.rows + before.abandoned : plan_.max_events;
    while (true) {
      for (; running_ < processes_ &&
             (next_ == index || next_ * events_in_chunk < std::min(end, plan_.max_events));
           next_ += stride_, ++running_) {
        workers_.start({plan_.seed, next_,
                        std::min(events_in_chunk, plan_.max_events - next_ * events_in_chunk),
                        plan_.rows - before.rows});
      }
      if (ahead_.contains(index)) return ahead_.extract(index).mapped().bytes();
      auto finished = in_context(plan_.name, [&] { return workers_.finished(monitor); });
      ahead_[finished.index] = std::move(finished);
      --running_;
    }
  }

 private:
  const SimulationPlan& plan_;
  std::size_t processes_;
  std::size_t stride_;
  Workers workers_;
  std::size_t next_ = 0;  ///< The chunk to start.
  std::size_t running_ = 0;
  std::map<std::size_t, SimulatedChunk> ahead_;
};

}  // namespace

void run_simulation(const std::filesystem::path& card, std::size_t events,
                    const std::filesystem::path& plugin, const std::filesystem::path& output,
                    const Sharing& sharing, const RunOptions& run, const Monitor& monitor) {
  if (events == 0) throw InputError("no events were asked for");
  auto simulation = read_simulation(card, run.overrides);
  SimulationPlan plan{.name = card.string(),
                      .card = simulation.text,
                      .lhe = simulation.lhe.string(),
                      .seed = run.seed.value_or(1),
                      .rows = events,
                      .keep_failed = simulation.keep_failed,
                      .is_drawn = simulation.drawn.has_value(),
                      .parameters_vary = simulation.drawn && simulation.drawn->has_a_range()};
  Work work{.command = "simulate"};
  if (!plugin.empty()) {
    if (!plan.is_drawn)
      throw InputError("--plugin needs a card with [theory], but '{}' has none", plan.name);
    simulation.inputs.push_back(plugin);
    const auto fingerprint = work.identity["plug-in"] = file_fingerprint(plugin, "plug-in");
    plan.plugin = plugin.filename().string() + " " + fingerprint;
  }
  check_shared_outputs(sharing, output, simulation.inputs);
  if (sharing.finishes()) create_writer(output, {{{"trial"}}});
  work.identity["card"] = card_fingerprint(plan.card);
  work.identity["Delphes card"] = file_fingerprint(simulation.delphes_card, "Delphes card");
  if (!simulation.slha.empty()) {
    work.identity["SLHA file"] = file_fingerprint(simulation.slha, "SLHA file");
  }
  work.identity["seed"] = std::to_string(plan.seed);
  work.identity["number of events"] = std::to_string(plan.rows);
  if (!plan.lhe.empty()) work.identity["LHE file"] = survey_lhe(plan, monitor);
  work.context = pack(plan);

  // Only the process that writes counts chunks. The other ranks go on until it dismisses them.
  SimulationResult result;
  const Tally& tally = result.tally;
  std::optional<ChunkMaker> maker;
  work.advance = [&](std::size_t index) {
    if (index * events_in_chunk < plan.max_events && tally.min_rows_before(index) < plan.rows)
      return true;
    maker.reset();
    return false;
  };
  work.make = [&](std::size_t index) {
    if (!maker) maker.emplace(plan, plugin, sharing, run);
    return maker->make(index, tally, monitor);
  };
  work.take = [&](std::size_t, std::string_view chunk) {
    result.add(plan, chunk);
    // Not every format holds every column.
    if (tally.chunks == 1 && sharing.finishes()) create_writer(output, {result.schema});
    // The time left is known only from the chunks that this process has had to wait for.
    if (!maker) return;
    const std::size_t rows = plan.rows / sharing.shard.value_or(Shard()).count;
    monitor.progress({"simulating", static_cast<std::int64_t>(tally.rows),
                      static_cast<std::int64_t>(std::max(rows, tally.rows)),
                      formatted("{} generated", tally.generated)});
  };
  share_out(work, sharing, output, monitor, [&](const WorkUnits& chunks) {
    conclude(plan, result, chunks, output, monitor);
    return "";
  });
}

}  // namespace unsmear
