#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

struct gzFile_s;

namespace unsmear::io {

/// The bytes of a file, unpacked if it is gzipped. A damaged or cut gzip stream throws.
class TextFile {
 public:
  /// No line, event or header of a valid file is longer. The limit bounds the memory for bad files.
  static constexpr std::size_t longest_record = std::size_t{64} << 20;

  explicit TextFile(const std::filesystem::path& path);

  [[nodiscard]] bool gzipped() const;

  /// Adds up to `count` bytes to `text`. Returns false at the end.
  bool append(std::string& text, std::size_t count);

  /// Returns the next line, without outer white space, valid until the next call. Returns false at
  /// the end. It reads ahead, so use either this or `append`.
  bool next_line(std::string_view& line);

  /// Returns the last line with its white space and its line break.
  [[nodiscard]] std::string_view whole_line() const { return whole_line_; }
  /// Returns the number of the last line, from 1.
  [[nodiscard]] std::int64_t line_number() const { return line_number_; }

 private:
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string ahead_;
  std::string_view whole_line_;
  std::size_t used_ = 0;
  std::int64_t line_number_ = 0;
};

}  // namespace unsmear::io
