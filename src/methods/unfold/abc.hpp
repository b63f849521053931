#pragma once

#include <vector>

#include "unsmear/event/dataset.hpp"
#include "unsmear/mapping/features.hpp"
#include "unsmear/mapping/quantile_map.hpp"
#include "unsmear/stats/matrix.hpp"

namespace unsmear {

/// Approximate Bayesian computation: an event's posterior is the truths of the simulated events
/// that are nearest at reco level. It needs no network, but is only a rough guide where events are
/// sparse.
///
/// The distance is the Mahalanobis one in the plain numbers and in (pT, px, py, pz) of each reco
/// particle.
class AbcPosterior {
 public:
  /// The events must outlive this.
  explicit AbcPosterior(const Dataset& events);

  /// Returns the nearest 400 events, or the nearest hundredth if that is fewer but at least 20. The
  /// event itself, if it is among them, does not count.
  [[nodiscard]] Dataset neighbours(const double* reco) const;

 private:
  const Dataset& events_;
  std::vector<Feature> features_;
  std::vector<QuantileMap> scales_;
  std::vector<double> means_;
  DenseMatrix values_;     ///< A standardised and centred row for each event.
  DenseMatrix whitening_;  ///< It multiplies such rows from the right.
};

}  // namespace unsmear
