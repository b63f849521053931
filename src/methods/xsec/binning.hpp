#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "unsmear/reweight/basis.hpp"
#include "unsmear/xsec/card/cross_section.hpp"
#include "unsmear/xsec/checks/cross_sections.hpp"

namespace unsmear {

/// The bins of a card's spectra. Index 0 is the fiducial region, and the spectra follow in the
/// card's order, a double-differential one slice after slice. A bin holds its lower edge.
class Binning {
 public:
  /// Returns what an event must supply: each spectrum's own variable, in the order of the spectra,
  /// and then the second variable of each double-differential one.
  static std::vector<NamedExpression> variables_of(std::span<const BinnedObservable> spectra);

  /// `units` are those of the variables, for where the card names none. They may be left out.
  explicit Binning(std::span<const BinnedObservable> spectra,
                   std::span<const std::string> units = {});

  /// Returns the fiducial region, and then the spectra.
  [[nodiscard]] const std::vector<CrossSections::Observable>& observables() const {
    return observables_;
  }
  [[nodiscard]] std::size_t spectra() const { return observables_.size() - 1; }
  /// Returns the length of `BinValues`.
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Returns each event's bin in each spectrum, or 0 for none. `values` starts with a column for
  /// each of `variables_of`. NaN lies in no bin, and neither does any event where a column is
  /// empty.
  [[nodiscard]] BinIndices bin_indices(std::span<const std::vector<double>> values) const;

  /// Returns Σ w in each bin, over the fiducial events. An empty `is_fiducial` says that all are.
  [[nodiscard]] BinValues histogram(const BinIndices& indices,
                                    std::span<const std::uint8_t> is_fiducial,
                                    std::span<const double> weights) const;

  /// Returns the Poisson covariance of that histogram: Σ w² over the events that lie in both bins.
  [[nodiscard]] DenseMatrix covariance(const BinIndices& indices,
                                       std::span<const std::uint8_t> is_fiducial,
                                       std::span<const double> weights) const;

 private:
  std::vector<CrossSections::Observable> observables_;
  std::size_t size_ = 1;
};

}  // namespace unsmear
