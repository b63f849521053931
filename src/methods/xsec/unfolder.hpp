#pragma once

#include <functional>
#include <optional>

#include "unsmear/unfold/sampling.hpp"
#include "unsmear/xsec/corrections.hpp"

namespace unsmear {

/// The observed events and then the backgrounds, unfolded by the flow, with weights that add up to
/// a result's bins.
///
/// An event's weight u, negative for a background, is shared among its samples in proportion to
/// w(truth), which gives the posterior under the data's prior. Fakes go with the samples that are
/// not fiducial and with the purity π, and dividing by the efficiency ε brings in the misses: b = u
/// π w / (ε Σ w). Each sample then gains |b| Σ λ over the total and its bins, with the λ that give
/// the result. So the networks' flaws do not reach the published bins.
class Unfolder {
 public:
  using Factors = std::function<std::vector<double>(const PlacedEvents&)>;

  /// `factors` gives w. The flow and the experiment must outlive this.
  Unfolder(const TruthBinning& binning, const Model& flow, const Corrections& corrections,
           const Experiment& experiment, const Factors& factors, const Draw& draw,
           const Monitor& monitor);

  /// Returns the flags that the first observed sample got.
  [[nodiscard]] const FlagCounts& flags() const { return flags_; }

  /// Returns the samples of some events as truth rows. They depend on an event's key, and not on
  /// its place.
  [[nodiscard]] std::vector<double> draw(const Dataset& events, std::size_t first,
                                         std::span<std::uint8_t> flags) const;

  /// Returns a weight for each sample, in the `unit` that an event has in `values`. There are none
  /// unless `experiment` has the nominal observed and background events.
  [[nodiscard]] std::vector<float> weights(const Experiment& experiment, const BinValues& values,
                                           double unit) const;

 private:
  [[nodiscard]] std::vector<double> event_weights(const Experiment& experiment) const;
  void add(const TruthBinning& binning, const Corrections& corrections,
           const Experiment::Part& part, const Factors& factors, const Monitor& monitor);

  const Model& flow_;
  const Experiment& experiment_;
  Draw draw_;
  std::size_t spectra_;
  FlagCounts flags_;
  std::vector<double> nominal_;  ///< Each event's u.
  std::vector<float> shares_;    ///< Each sample's b / u.
  BinIndices bin_indices_;
  std::optional<Cholesky> overlaps_;  ///< Σ |b| over the samples that lie in two bins.
};

}  // namespace unsmear
