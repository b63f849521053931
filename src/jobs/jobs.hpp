#pragma once

// Every command. Those that are declared here serve several methods, or none.

#include "unsmear/common/options.hpp"
#include "unsmear/dataset/commands.hpp"
#include "unsmear/measure/commands.hpp"
#include "unsmear/tag/commands.hpp"
#include "unsmear/unfold/commands.hpp"
#include "unsmear/xsec/commands.hpp"

namespace unsmear {

/// Trains a model, and meanwhile keeps a checkpoint under the output's name plus ".checkpoint".
void train(const TrainOptions& options, const Monitor& monitor);

struct PluginOptions {
  std::filesystem::path folder;
  std::filesystem::path output;
};

/// Compiles MadGraph's standalone C++ output into a matrix element plug-in.
void plugin(const PluginOptions& options, const Monitor& monitor);

/// Returns the verdict, in one line for each model.
std::string report(const ReportOptions& options, const Monitor& monitor);

struct InspectOptions {
  EventSources data;                 ///< Event files, or one model.
  std::vector<std::string> columns;  ///< Expressions to summarise; all columns if there are none.
  bool json = false;
};

/// Describes event files or a model.
std::string inspect(const InspectOptions& options, const Monitor& monitor);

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

/// Writes and returns what the shards' command would have, had it run as one process.
std::string merge(const MergeOptions& options, const Monitor& monitor);

}  // namespace unsmear
