#pragma once

#include <filesystem>

namespace unsmear {

/// A second name for an existing file or folder, which holds none of the user's characters and is
/// valid while this object lives. It is for libraries that do not take a path literally: ROOT reads
/// one as a URL, in which `#` and `?` end the file's name, and expands `$NAME` and `~` in it.
class PlainPath {
 public:
  /// Throws std::system_error where there is no such file.
  explicit PlainPath(const std::filesystem::path& path);
  ~PlainPath();
  PlainPath(const PlainPath&) = delete;
  PlainPath& operator=(const PlainPath&) = delete;

  [[nodiscard]] std::filesystem::path path() const;

 private:
  int descriptor_;
};

}  // namespace unsmear
