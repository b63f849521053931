#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "unsmear/simulate/chunk.hpp"

namespace unsmear {

/// What the <init> block of an LHE file says about its normalisation.
struct LheInit {
  int strategy = 3;                     ///< IDWTUP.
  std::vector<CrossSection> processes;  ///< XSECUP and XERRUP.

  /// Returns the sum over the processes, or nothing where the block holds a placeholder. Generators
  /// that write it before they know the cross section put 1 ± 1 there (Sherpa), −1 (Powheg) or 0.
  [[nodiscard]] std::optional<CrossSection> stated_cross_section() const;
};

/// Returns the cross section of the whole file, whose value is NaN if the file does not determine
/// it. Returns nothing where it is the mean weight of the events that are used (IDWTUP = ±4).
std::optional<CrossSection> cross_section_of_file(const std::filesystem::path& path,
                                                  const LheInit& init);

}  // namespace unsmear
