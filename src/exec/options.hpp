#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>
#include "unsmear/base/card_source.hpp"
#include "unsmear/base/event_source.hpp"
#include "unsmear/base/monitor.hpp"
#include "unsmear/base/output_target.hpp"

namespace unsmear {

// Each command is one function of its options. It throws InputError for bad input and Cancelled
// when the monitor asks, and then has changed no earlier file. Sources of events are FILE,
// FILE:TREE or globs.

struct RunOptions {
  std::optional<std::uint64_t> seed;
  int threads = 0;  ///< 0 for `default_threads`.
  std::string device = "cpu";
  /// Events in memory that the card or the overrides name, since their text cannot hold them.
  EventSources arrays;
  std::vector<std::string> overrides;  ///< Changes to the card, as "table.key=value".
};

/// One of the parts of a run that separate jobs make, and that `merge` joins.
struct Shard {
  std::size_t index = 0;  ///< Counted from 0.
  std::size_t count = 1;

  [[nodiscard]] std::string text() const { return formatted("{}/{}", index, count); }
};

class Ranks;

/// How a command's work is shared out; see shared_work.hpp. While such a command runs, it keeps a
/// checkpoint under the output's name with ".checkpoint" added.
struct Sharing {
  std::optional<Shard> shard;  ///< If it is set, the output is that shard and not the result.
  bool resume = false;
  Ranks* ranks = nullptr;  ///< The MPI ranks that share the run or the shard, if any.

  /// Returns whether this is the one process of its ranks that may touch outputs.
  [[nodiscard]] bool writes() const;
  /// Returns whether this process writes the result.
  [[nodiscard]] bool finishes() const { return writes() && !shard; }
  /// Returns the step between the numbers of the work units that this process makes.
  [[nodiscard]] std::size_t stride() const;
};

struct MergeOptions {
  std::vector<std::string> shards;  ///< Files or globs, in any order.
  std::filesystem::path output;
  // These two mean what they do for the command that made the shards, if its result needs them.
  std::filesystem::path json;
  std::filesystem::path plugin;
  RunOptions run;
};

}  // namespace unsmear
