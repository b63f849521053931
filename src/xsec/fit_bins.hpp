#pragma once

#include <optional>

#include "unsmear/xsec/binning.hpp"
#include "unsmear/xsec/variables.hpp"

namespace unsmear {

/// The bins in which the fit has terms and sums, so that each published number is free to follow a
/// narrow feature, and does not take up one from next door. They are:
///
/// - the card's bins, with two more of the same width beyond each end;
/// - the fiducial region, unless it holds nearly all selected events;
/// - where that is as tight as a mass window, all those bins once more inside it.
class FitBins {
 public:
  /// `truth` is that of the selected, simulated events.
  FitBins(std::span<const BinnedObservable> spectra, const Variables::Values& truth,
          std::span<const double> weights);

  [[nodiscard]] std::size_t size() const;

  /// `values` are as for `Binning`.
  [[nodiscard]] Cells cells(const Table& values, std::span<const std::uint8_t> is_fiducial) const;

  /// Where in `BinValues` the bin with this number, from 0, is published.
  [[nodiscard]] std::optional<std::size_t> published(std::size_t bin) const;

 private:
  /// Fills `published_`.
  [[nodiscard]] Binning widened(std::span<const BinnedObservable> spectra, const Table& values);

  std::vector<std::optional<std::size_t>> published_;
  Binning widened_;
  bool has_region_, has_copies_;
};

}  // namespace unsmear
