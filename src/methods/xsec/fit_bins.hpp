#pragma once

#include <optional>

#include "unsmear/xsec/binning.hpp"
#include "unsmear/xsec/variables.hpp"

namespace unsmear {

/// The bins in which the fit has terms and sums, so that each published number is free to follow a
/// narrow feature, and does not take up one from next door. They are:
///
/// - the card's bins, with three more of growing width beyond each end;
/// - the fiducial region, unless it holds nearly all selected events;
/// - where that is as tight as a mass window, all those bins once more inside it.
class FitBins {
 public:
  /// `truth` is that of the selected, simulated events.
  FitBins(std::span<const BinnedObservable> spectra, const Variables::Values& truth,
          std::span<const double> weights);

  [[nodiscard]] std::size_t size() const { return terms_.size(); }

  /// A bin's `scale` is by how much it would change if a peak in or beside it had another width. No
  /// smooth weight can do that, so the bin's own prior must allow for it. It is 0 where the
  /// spectrum is smooth.
  [[nodiscard]] const std::vector<BinTerm>& terms() const { return terms_; }

  /// Returns each event's bins. `values` are as for `Binning`.
  [[nodiscard]] BinIndices bin_indices(const Table& values,
                                       std::span<const std::uint8_t> is_fiducial) const;

  /// Returns where in `BinValues` the bin with this number, from 0, is published.
  [[nodiscard]] std::optional<std::size_t> published(std::size_t bin) const;

 private:
  std::vector<std::optional<std::size_t>> published_;
  Binning widened_;
  std::vector<BinTerm> terms_;
  bool has_region_, has_copies_;
};

}  // namespace unsmear
