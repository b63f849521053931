#pragma once

#include <functional>
#include <string>
#include <vector>

#include "unsmear/base/bytes.hpp"
#include "unsmear/exec/outputs.hpp"
#include "unsmear/exec/unit_files.hpp"

// Shares out numbered work units among ranks and shards, with a checkpoint. A command
//
//   1. has a member `Sharing sharing` in its options, and calls `add.sharing` for its arguments;
//   2. describes its `Work`, and calls `share_out` once;
//   3. lets `merge` finish its shards, by defining beside its job
//        const Merger merger("xsec", [](const WorkUnits& units, const MergeOptions& options,
//                                       const Monitor& monitor) { ... });
//
// Under mpirun every rank runs the whole job, but only the one that `sharing.writes()` is heard,
// and it alone may check or touch outputs. `merge` may run where neither the model nor the input
// is, so all that it needs must be in the work units or the context: `pack` and `unpack` make such
// bytes. For one result row for each input event, use dataset/event_stream.hpp instead.

namespace unsmear {

struct Work {
  std::string command;
  /// All that decides the work units, by the names that a refusal gives, as in {"seed", "1"} and
  /// {"model", model.fingerprint()}. Use content and not paths, which differ between machines.
  Identity identity;
  /// What `finish` needs beside the work units. Every shard holds it, and `merge` takes that of the
  /// first shard.
  std::string context;
  std::size_t count = 0;  ///< The number of work units.
  std::string stage;      ///< Names the progress over `count`. Without a name, none is shown.

  /// A work unit's result, below 2 GiB. It must not depend on which other work units this process
  /// makes. What the user has to hear of belongs in the result, and is for `finish` to tell.
  std::function<std::string(std::size_t number)> make;

  // The rest is optional.

  /// This replaces `count`. Every process calls it for 0, 1, 2, ... until it gives false, before it
  /// makes that work unit, and also for the work units that others make.
  std::function<bool(std::size_t number)> advance;
  /// A fingerprint of the input that `advance` has read so far.
  std::function<std::string()> input;
  /// The process that writes is given each work unit of its run or shard, in order, as it comes
  /// from the checkpoint, from `make` or from another rank.
  std::function<void(std::size_t number, std::string_view bytes)> take;
  /// Warnings that `merge` repeats. It is read after the last work unit.
  const std::vector<std::string>* warnings = nullptr;
};

/// Writes the output from all the work units, and returns the command's result as text.
using Finish = std::function<std::string(const WorkUnits&)>;

/// Makes this process's work units. Where `sharing.finishes()` it then returns what `finish` does,
/// and elsewhere "". A shard is written to the file `output`. The checkpoint lies beside `output`
/// until then, and `output` may be a folder that `finish` makes.
std::string share_out(const Work& work, const Sharing& sharing, const std::filesystem::path& output,
                      const Monitor& monitor, const Finish& finish);

/// Tells `merge` how to finish a command's shards. The shards have been checked by then.
class Merger {
 public:
  using Function =
      std::function<std::string(const WorkUnits&, const MergeOptions&, const Monitor&)>;
  /// The options of `merge` that the command takes. `merge` refuses the others, and checks the
  /// outputs unless they are a folder.
  struct Takes {
    bool json;
    bool plugin;
    bool folder;
  };

  Merger(const std::string& command, Function finish, Takes takes = {});
};

/// Checks the shards, and finishes them by their command's `Merger`.
std::string merge_shards(const MergeOptions& options, const Monitor& monitor);

}  // namespace unsmear
