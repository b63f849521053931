#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace unsmear {

/// Where a job reads a card: a file, or TOML text.
struct CardSource {
  CardSource() = default;
  CardSource(const std::convertible_to<std::filesystem::path> auto& name,
             std::optional<std::string> toml = {})
      : name(name), toml(std::move(toml)) {}

  /// The file, or what messages call the text. The files that a card names lie relative to this.
  std::filesystem::path name;
  std::optional<std::string> toml;  ///< Empty for a file.
};

}  // namespace unsmear
