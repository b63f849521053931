#pragma once

#include <span>
#include <vector>

#include "unsmear/reweight/weight_fit.hpp"

// From the fit's uncertainties to those of sums over true events, to first order. The sums are the
// total and then the bins.

namespace unsmear {

/// True events that count towards the sums.
struct CountedEvents {
  const PlacedEvents* truth = nullptr;
  std::span<const double> weights;
  std::span<const std::uint64_t> keys;
  std::span<const BinIndices::value_type> bin_indices;  ///< For the summed bins, not the basis's.
  std::size_t sums = 1;
};

class Propagation {
 public:
  /// `events` have their fitted weights. The fit must outlive this.
  Propagation(const WeightFit& fit, const CountedEvents& events);

  /// Returns the covariance from one sample's own fluctuation, of the fitted sums less those of
  /// `truth`. Each event's influence is what it adds at reco level, carried through the fit, less
  /// what it adds to `truth`. For the simulation, with the fitted weights, this is its part in the
  /// result's covariance; for data and backgrounds that is the one without a truth.
  [[nodiscard]] DenseMatrix of_sample(const SelectedEvents& selected,
                                      const CountedEvents& truth = {}) const;

  /// Returns the covariance of what the data leave open.
  [[nodiscard]] DenseMatrix of_prior() const;

 private:
  const WeightFit& fit_;
  DenseMatrix gradients_;    ///< ∂sums / ∂c.
  std::vector<float> gain_;  ///< ∂sums / ∂r.
};

/// Random changes of single events' weights that leave the sums of a basis's functions as they are.
class FineNoise {
 public:
  /// `variances` are those of each event's change before that. The functions must outlive this.
  FineNoise(const Functions& functions, std::vector<double> variances);

  /// Returns the changes of all events with these `keys`, for one of the `streams` after the other.
  [[nodiscard]] std::vector<float> operator()(std::span<const Random> streams,
                                              std::span<const std::uint64_t> keys) const;

 private:
  Functions functions_;
  std::vector<double> variances_;
  DenseMatrix inverse_;  ///< The inverse of Σ variance × f fᵀ.
};

/// Changes some events' weights as little as possible, so that they have other sums of a basis's
/// functions. A result on other simulated events is carried over to the nominal ones in this way.
class SumMatcher {
 public:
  /// The arguments must outlive this.
  SumMatcher(const Functions& functions, std::span<const double> weights);

  [[nodiscard]] std::vector<double> operator()(std::span<const double> sums) const;

 private:
  Functions functions_;
  std::span<const double> weights_;
  std::vector<double> sizes_, sums_;
  Cholesky products_;
};

}  // namespace unsmear
