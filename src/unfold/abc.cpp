#include "unsmear/unfold/abc.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/unfold/fit_whitening.hpp"

namespace unsmear {
namespace {

/// With pT in place of the energy, and 0 for an absent particle.
double value_of(const Feature& feature, const double* reco) {
  const double value = feature.kind == Feature::Kind::energy ? sum_at(feature.first, reco).pt()
                                                             : feature.value(reco);
  return std::isfinite(value) ? value : 0;
}

}  // namespace

AbcPosterior::AbcPosterior(const PairedSample& events)
    : events_(events), features_(cartesian_features(events.reco_side)) {
  const std::size_t size = features_.size();
  std::vector<double> column(events.events()), rows(events.events() * size);
  for (const auto& feature : features_) {
    for (std::size_t e = 0; e < column.size(); ++e) column[e] = value_of(feature, events.reco(e));
    scales_.push_back(QuantileMap::standardising(column));
  }
  for (std::size_t e = 0; e < column.size(); ++e) standardise(events.reco(e), &rows[e * size]);
  // The ridge keeps a direction that a constraint fixes from being all rounding.
  whitening_ = fit_whitening(rows, size, WhiteningKind::zca, 1e-3);
  points_.resize(rows.size());
  for (std::size_t first = 0; first < rows.size(); first += size)
    whitening_.whiten(&rows[first], &points_[first]);
}

void AbcPosterior::standardise(const double* reco, double* values) const {
  for (std::size_t i = 0; i < features_.size(); ++i)
    values[i] = scales_[i].to_normal(value_of(features_[i], reco));
}

PairedSample AbcPosterior::neighbours(const double* reco) const {
  const std::size_t size = features_.size();
  std::vector<double> values(size);
  std::vector<float> point(size);
  standardise(reco, values.data());
  whitening_.whiten(values.data(), point.data());

  std::vector<std::pair<double, std::size_t>> distances(events_.events());
  for (std::size_t e = 0; e < distances.size(); ++e) {
    distances[e].second = e;
    for (std::size_t i = 0; i < size; ++i)
      distances[e].first += std::pow(points_[e * size + i] - point[i], 2);
  }
  std::ranges::sort(distances);
  const auto others = std::span(distances).subspan(distances[0].first == 0 ? 1 : 0);
  const std::size_t wanted = std::clamp<std::size_t>(distances.size() / 100, 20, 400);
  PairedSample nearest{events_.truth_side, events_.reco_side};
  for (const auto& [distance, e] : others.first(std::min(wanted, others.size()))) {
    nearest.add(events_.truth(e), events_.reco(e), events_.weights[e]);
  }
  return nearest;
}

}  // namespace unsmear
