#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/base/monitor.hpp"

// One function for each command. Each throws InputError for bad input and Cancelled when the
// monitor asks, and then has changed no earlier file. Sources of events are FILE, FILE:TREE or
// globs.

namespace unsmear {

struct RunOptions {
  std::optional<std::uint64_t> seed;
  int threads = 0;  ///< 0 for `default_threads`.
  std::string device = "cpu";
  std::vector<std::string> overrides;  ///< Of the card, as "table.key=value".
};

/// One of the parts of a run that separate jobs make, and that `merge` joins.
struct Shard {
  std::size_t index = 0;  ///< From 0.
  std::size_t count = 1;

  [[nodiscard]] std::string text() const { return formatted("{}/{}", index, count); }
};

class Ranks;

/// How a command's work is shared out; see shared_work.hpp. While such a command runs, it keeps a
/// checkpoint under the output's name with ".checkpoint" added.
struct Sharing {
  std::optional<Shard> shard;  ///< With one, the output is that shard and not the result.
  bool resume = false;
  Ranks* ranks = nullptr;  ///< Those of mpirun, which share the run or the shard.

  /// Whether this is the one process of its ranks that may touch outputs.
  [[nodiscard]] bool writes() const;
  /// Whether this process writes the result.
  [[nodiscard]] bool finishes() const { return writes() && !shard; }
  /// The step between the numbers of the pieces that this process makes.
  [[nodiscard]] std::size_t stride() const;
};

struct TrainOptions {
  std::filesystem::path card;
  std::vector<std::string> data;   ///< In place of the card's files.
  std::vector<std::string> truth;  ///< In place of the card's truth files.
  std::filesystem::path output;
  bool resume = false;
  RunOptions run;
};

/// While it runs, it keeps a checkpoint under the output's name with ".checkpoint" added.
void train(const TrainOptions& options, const Monitor& monitor);

struct UnfoldOptions {
  std::filesystem::path model;
  std::vector<std::string> data;
  std::size_t samples = 20;
  /// The number of a Bayesian model's sampled network. Without one, its mean network is used.
  std::optional<std::uint64_t> network;
  std::filesystem::path output;
  Sharing sharing;
  RunOptions run;
};

void unfold(const UnfoldOptions& options, const Monitor& monitor);

struct FoldOptions : UnfoldOptions {};

/// Samples the reco objects of each truth event.
void fold(const FoldOptions& options, const Monitor& monitor);

struct GenerateOptions {
  std::filesystem::path model;
  std::size_t events = 0;
  std::optional<std::uint64_t> network;  ///< A sampled one, of a Bayesian model.
  std::filesystem::path output;
  Sharing sharing;
  RunOptions run;
};

void generate(const GenerateOptions& options, const Monitor& monitor);

struct MeasureOptions {
  std::filesystem::path model;
  std::vector<std::string> data;
  std::filesystem::path plugin;          ///< A matrix element, in place of the built-in one.
  std::vector<std::string> calibration;  ///< Simulated events, for pseudo-experiments.
  std::filesystem::path output;
  std::filesystem::path json;  ///< The fit. Empty for none.
  Sharing sharing;
  RunOptions run;
};

/// Writes each event's likelihood, and returns the fit to all of them as text.
std::string measure(const MeasureOptions& options, const Monitor& monitor);

struct PluginOptions {
  std::filesystem::path folder;
  std::filesystem::path output;
};

/// Compiles MadGraph's standalone C++ output into a matrix element plug-in.
void plugin(const PluginOptions& options, const Monitor& monitor);

struct ReportOptions {
  std::filesystem::path model;
  std::vector<std::filesystem::path> others;  ///< Models to compare it with.
  std::vector<std::string> data;              ///< Models at its start count among the `others`.
  std::vector<std::string> truth;
  std::vector<std::string> training;  ///< For a generator's test for copies, or the ABC posterior.
  bool fold = false;  ///< For an INN: judge its detector simulation, not its unfolding.
  // For a measurement: its matrix element, the most events to integrate, and the events of each
  // pseudo-experiment.
  std::filesystem::path plugin;
  std::size_t integrals = 2000;
  std::size_t experiment = 100;
  std::size_t samples = 40;
  std::optional<std::size_t> events;  ///< The most to use. By default a tagger takes all.
  std::filesystem::path output;
  std::filesystem::path json;  ///< Empty for none.
  std::filesystem::path pdf;   ///< A folder; empty for none.
  RunOptions run;

  /// A model that draws samples is judged on the first so many usable events.
  [[nodiscard]] std::size_t sampled_events() const { return events.value_or(50000); }
};

/// Returns the verdict, in one line for each model.
std::string report(const ReportOptions& options, const Monitor& monitor);

struct InspectOptions {
  std::vector<std::string> data;     ///< Event files, or one model.
  std::vector<std::string> columns;  ///< Expressions to summarise; all columns if there are none.
  bool json = false;
};

/// Describes event files or a model.
std::string inspect(const InspectOptions& options, const Monitor& monitor);

struct InitOptions {
  std::vector<std::string> data;
};

/// Drafts a commented card for the files.
std::string init(const InitOptions& options, const Monitor& monitor);

struct ConvertOptions {
  std::vector<std::string> data;
  std::vector<std::string> columns;  ///< Columns, or "name=expression"; all if there are none.
  std::filesystem::path output;
};

void convert(const ConvertOptions& options, const Monitor& monitor);

struct SimulateOptions {
  std::filesystem::path card;
  std::size_t events = 0;
  std::filesystem::path plugin;  ///< A matrix element, in place of the built-in one.
  std::filesystem::path output;
  Sharing sharing;
  RunOptions run;  ///< `threads` is the number of worker processes.
};

/// Runs Pythia 8 and Delphes, and writes truth and reco paired.
void simulate(const SimulateOptions& options, const Monitor& monitor);

struct MergeOptions {
  std::vector<std::string> shards;  ///< Files or globs, in any order.
  std::filesystem::path output;
  // As the command that made the shards takes them, where its result needs them.
  std::filesystem::path json;
  std::filesystem::path plugin;
  RunOptions run;
};

/// Writes and returns what the shards' command would have, had it run as one process.
std::string merge(const MergeOptions& options, const Monitor& monitor);

}  // namespace unsmear
