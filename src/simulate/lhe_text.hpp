#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct gzFile_s;

namespace unsmear {

/// Cuts an LHE file, gzipped or not, into the texts that Pythia parses. Workers get their events in
/// memory, since forked processes would share one position in an open file.
class LheText {
 public:
  explicit LheText(const std::filesystem::path& path);

  /// All up to the end of the <init> block.
  [[nodiscard]] const std::string& header() const { return header_; }

  /// Returns nothing after the last event.
  std::optional<std::string> next_event();

  /// Reads only forwards. Throws InputError where the file ends too soon.
  std::vector<std::string> events(std::size_t first, std::size_t count);

 private:
  /// Empty at the end of the file, where `line` throws InputError.
  std::string line_or_end();
  std::string line();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string header_;
  std::size_t events_read_ = 0;
};

}  // namespace unsmear
