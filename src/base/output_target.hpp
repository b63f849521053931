#pragma once

#include <filesystem>
#include <memory>

namespace unsmear {

struct OutputArrays;

/// Where a job writes events: a file, or arrays in memory.
struct OutputTarget {
  OutputTarget() = default;
  OutputTarget(const std::convertible_to<std::filesystem::path> auto& path) : path(path) {}

  /// With `arrays` this file stays empty, and only gives the job's checkpoint its place.
  std::filesystem::path path;
  std::shared_ptr<OutputArrays> arrays;  ///< Unless it is null, a finished writer fills this.
};

}  // namespace unsmear
