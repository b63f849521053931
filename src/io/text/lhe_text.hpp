#pragma once

#include <optional>

#include "unsmear/io/text/text_file.hpp"

namespace unsmear::io {

/// Cuts an LHE file, gzipped or not, into the texts of its elements. A truncated file throws.
class LheText {
 public:
  /// Reads up to the end of the <init> block. `preamble`, unless null, receives what precedes it.
  explicit LheText(const std::filesystem::path& path, std::string* preamble = nullptr);

  [[nodiscard]] const std::string& init() const { return init_; }
  /// Returns the header's <initrwgt>, which is empty if there is none.
  [[nodiscard]] const std::string& declared_weights() const { return declared_weights_; }
  /// Returns nothing after the last event.
  std::optional<std::string> next_event();
  /// Returns the line in which the last element began.
  [[nodiscard]] std::int64_t element_line() const { return element_line_; }

 private:
  /// Returns the text from `line` to the line that holds `closing`.
  std::string element(std::string_view line, std::string_view closing);

  TextFile file_;
  std::string init_, declared_weights_;
  std::int64_t element_line_ = 0;
  bool closed_ = false;
};

}  // namespace unsmear::io
