#pragma once

#include <vector>

#include "unsmear/events/features.hpp"
#include "unsmear/events/paired_sample.hpp"
#include "unsmear/events/quantile_map.hpp"
#include "unsmear/events/whitening.hpp"

namespace unsmear {

/// Approximate Bayesian computation: an event's posterior is the truths of the simulated events
/// that are nearest at reco level. It needs no network, but is only a rough guide where events are
/// sparse.
///
/// The distance is Euclidean in the standardised and whitened plain numbers and (pT, px, py, pz) of
/// each reco particle.
class AbcPosterior {
 public:
  /// The events must outlive this.
  explicit AbcPosterior(const PairedSample& events);

  /// The nearest 400 events, or the nearest hundredth if that is fewer but at least 20. The event
  /// itself, if it is among them, does not count.
  [[nodiscard]] PairedSample neighbours(const double* reco) const;

 private:
  void standardise(const double* reco, double* values) const;

  const PairedSample& events_;
  std::vector<Feature> features_;
  std::vector<QuantileMap> scales_;
  Whitening whitening_;
  std::vector<float> points_;
};

}  // namespace unsmear
