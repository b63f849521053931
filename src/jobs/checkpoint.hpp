#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "unsmear/base/monitor.hpp"
#include "unsmear/runtime/tensor_file.hpp"

namespace unsmear {

/// A training's saved state, beside its output.
class CheckpointFile {
 public:
  static std::filesystem::path path_for(const std::filesystem::path& output);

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
