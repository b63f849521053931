#include "unsmear/exec/checkpoint.hpp"

#include <algorithm>

#include "unsmear/exec/outputs.hpp"

namespace unsmear {
namespace fs = std::filesystem;

std::vector<fs::path> checkpoints_beside(const fs::path& output) {
  const fs::path first = checkpoint_of(output);
  const std::string stem = first.filename().string() + ".";
  std::vector<fs::path> found;
  std::error_code told_by_the_output;
  if (exists(symlink_status(first, told_by_the_output))) found.push_back(first);
  for (const auto& entry :
       fs::directory_iterator(absolute(first).parent_path(), told_by_the_output)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(stem) && name != stem &&
        name.find_first_not_of("0123456789", stem.size()) == std::string::npos) {
      found.push_back(first.parent_path() / name);
    }
  }
  std::ranges::sort(found);
  return found;
}

CheckpointPlace place_checkpoint(const fs::path& output, bool resume,
                                 const ExamineCheckpoint& examine, const Monitor& monitor) {
  const auto files = checkpoints_beside(output);
  std::optional<std::pair<fs::path, double>> furthest;
  std::string differing;
  for (const auto& file : files) {
    const auto saved = examine(file).value_or(SavedWork{0, "command or release, or it is damaged"});
    if (differing.empty()) differing = saved.differing;
    if (saved.differing.empty() && (!furthest || saved.amount > furthest->second)) {
      furthest = {file, saved.amount};
    }
  }
  if (resume && furthest) return {furthest->first, true};
  if (resume && !files.empty()) refuse_to_resume(files.front(), differing);

  fs::path free = checkpoint_of(output);
  for (int number = 2; std::ranges::count(files, free) > 0; ++number) {
    free = formatted("{}.{}", checkpoint_of(output).string(), number);
  }
  if (resume) {
    monitor.note(formatted("there is no checkpoint '{}', so the work starts anew", free.string()));
  } else if (furthest) {
    monitor.warn(
        formatted("starting anew, although --resume could go on from '{}'; that is kept until the "
                  "output is whole",
                  furthest->first.string()));
  }
  return {free};
}

void remove_checkpoints(const fs::path& output, const ExamineCheckpoint& examine) {
  for (const auto& file : checkpoints_beside(output)) {
    std::error_code ignored;
    if (examine(file)) fs::remove(file, ignored);
  }
}

void refuse_to_resume(const fs::path& path, const std::string& differing) {
  throw InputError(
      "cannot resume from '{}': this run differs from that one in {}; repeat the first command, "
      "delete that file, or leave out --resume",
      path.string(), differing);
}

}  // namespace unsmear
