#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "unsmear/mapping/coordinates.hpp"

namespace unsmear {

/// Events as `fit_flow` takes them.
struct FlowRows {
  void resize(const Coordinates& c, std::size_t events) {
    points.resize(events * c.targets.size());
    conditions.resize(events * c.conditions.size());
  }

  /// `random` is as for `Coordinates::encode`, and hides some events' lepton flavours. Several
  /// threads may each set their own events.
  void set(const Coordinates& c, std::size_t event, const double* truth, const double* reco,
           Random* random = nullptr) {
    std::vector<double> origins(c.targets.size());
    c.condition(reco, &conditions[event * c.conditions.size()]);
    c.origins(reco, origins.data());
    const auto point = std::span(points).subspan(event * origins.size(), origins.size());
    c.encode(truth, reco, origins.data(), random, point.data());
    // An outlier that the quantile maps never saw must not dominate the loss.
    const float farthest = c.is_cartesian() ? 50 : 8;
    for (float& value : point)
      value = std::isnan(value) ? 0 : std::clamp(value, -farthest, farthest);
    // A rounded file hides the leptons' flavours, so the flow must learn to do without them too.
    constexpr double hidden_share = 0.2;
    if (random == nullptr || random->uniform() > hidden_share) return;
    for (std::size_t i = 0; i < c.conditions.size(); ++i) {
      if (c.conditions[i].feature.depends_on_precision()) {
        conditions[event * c.conditions.size() + i] = 0;
      }
    }
  }

  std::vector<float> points;
  std::vector<float> conditions;
};

}  // namespace unsmear
