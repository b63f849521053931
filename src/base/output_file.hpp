#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace unsmear {

/// A file that appears whole or not at all. Write to `temporary()`, close it, then `commit()`.
/// Without a commit the temporary file is removed, and an earlier file of that name is untouched.
class OutputFile {
 public:
  /// Throws InputError where `path` cannot be written, before any work is spent.
  explicit OutputFile(const std::filesystem::path& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const std::filesystem::path& temporary() const { return temporary_; }

  /// Removes this process's temporary files from `folder`, for when it has been killed.
  static void sweep(const std::filesystem::path& folder);

  /// Replaces the temporary file's content.
  void write(std::string_view bytes) const;

  /// Flushes the temporary file to the disk and gives it its name.
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
};

/// Writes `bytes` through an OutputFile.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Throws InputError where `output` is one of `inputs`, under whatever name or link.
void refuse_to_replace(const std::filesystem::path& output,
                       std::span<const std::filesystem::path> inputs);

}  // namespace unsmear
