#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/base/monitor.hpp"

// Where a run keeps its checkpoint, be it a training's or that of shared work. A run never writes
// over a checkpoint that it does not resume. It takes the first free name of OUT.checkpoint,
// OUT.checkpoint.2, OUT.checkpoint.3, ..., and all are removed once the output is whole.

namespace unsmear {

/// How much work an earlier run's checkpoint holds, and whether this run can resume it.
struct SavedWork {
  double amount = 0;      ///< In any unit, the same for all checkpoints of one kind.
  std::string differing;  ///< What differs, such as "seed". It is empty if this run can resume.
};

/// Gives nothing for a file that is no checkpoint of the kind. Such a file is never touched.
using ExamineCheckpoint = std::function<std::optional<SavedWork>(const std::filesystem::path&)>;

struct CheckpointPlace {
  std::filesystem::path path;
  bool resumes = false;
};

/// Returns the files beside `output` that have the name of one of its checkpoints.
std::vector<std::filesystem::path> checkpoints_beside(const std::filesystem::path& output);

/// Returns a free name or, with `resume`, the checkpoint of this job that holds the most work.
/// Throws InputError where there are only those of other jobs.
CheckpointPlace place_checkpoint(const std::filesystem::path& output, bool resume,
                                 const ExamineCheckpoint& examine, const Monitor& monitor);

void remove_checkpoints(const std::filesystem::path& output, const ExamineCheckpoint& examine);

/// Throws InputError. `differing` names what has changed, such as "seed".
[[noreturn]] void refuse_to_resume(const std::filesystem::path& path, const std::string& differing);

}  // namespace unsmear
