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
  Unfolder(const Frame& frame, const Model& flow, const Corrections& corrections,
           const Experiment& experiment, const Factors& factors, const Draw& draw,
           const Monitor& monitor);

  /// Of the first observed sample.
  [[nodiscard]] const FlagCounts& flags() const { return flags_; }

  /// The samples of some events as truth rows. They depend on an event's key, and not on its place.
  [[nodiscard]] std::vector<double> draw(const SampleEvents& events, std::size_t first,
                                         std::span<std::uint8_t> flags) const;

  /// For each sample, in the `unit` that an event has in `values`. Empty unless `experiment` has
  /// the nominal observed and background events.
  [[nodiscard]] std::vector<float> weights(const Experiment& experiment, const BinValues& values,
                                           double unit) const;

 private:
  [[nodiscard]] std::vector<double> event_weights(const Experiment& experiment) const;
  void add(const Frame& frame, const Corrections& corrections, const Experiment::Part& part,
           const Factors& factors, const Monitor& monitor);

  const Model& flow_;
  const Experiment& experiment_;
  Draw draw_;
  std::size_t spectra_;
  FlagCounts flags_;
  std::vector<double> nominal_;  ///< u.
  std::vector<float> shares_;    ///< b / u.
  Cells cells_;
  std::optional<Cholesky> overlaps_;  ///< Σ |b| over the samples that lie in two bins.
};

}  // namespace unsmear
