#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "unsmear/base/monitor.hpp"
#include "unsmear/runtime/tensor_file.hpp"

namespace unsmear {

// What is said of a checkpoint of either kind, a training's or that of shared work.

void tell_of_missing_checkpoint(const std::filesystem::path& path, const Monitor& monitor);
void warn_of_unused_checkpoint(const std::filesystem::path& path, const Monitor& monitor);
/// `differing` is such as "seed".
[[noreturn]] void refuse_to_resume(const std::filesystem::path& path, const std::string& differing);

/// A training's saved state, beside its output.
class CheckpointFile {
 public:
  /// The fingerprints tell this job's events and settings from those of any other.
  CheckpointFile(const std::filesystem::path& output, const std::string& events,
                 const std::string& settings);

  void save(TensorFile state) const;

  /// With `resume`, the saved state if there is one. Throws InputError for that of another job.
  [[nodiscard]] std::optional<TensorFile> load(bool resume, const Monitor& monitor) const;

 private:
  std::filesystem::path path_;
  std::string description_;
};

}  // namespace unsmear
