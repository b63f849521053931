#include "unsmear/unfold/abc.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Returns the feature, with pT in place of the energy, and 0 for an absent particle.
double value_of(const Feature& feature, const double* reco) {
  const double value = feature.kind == Feature::Kind::energy ? sum_at(feature.first, reco).pt()
                                                             : feature.value(reco);
  return std::isfinite(value) ? value : 0;
}

}  // namespace

AbcPosterior::AbcPosterior(const Dataset& events)
    : events_(events),
      features_(cartesian_features(events.given().schema)),
      values_(events.size(), features_.size()) {
  const std::size_t size = features_.size();
  const auto count = static_cast<double>(events.size());
  std::vector<double> column(events.size());
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t e = 0; e < events.size(); ++e)
      column[e] = value_of(features_[i], events.given()[e]);
    const auto& scale = scales_.emplace_back(QuantileMap::standardising(column));
    for (double& value : column) value = scale.to_normal(value);
    const double mean = means_.emplace_back(sum_of(column) / count);
    for (std::size_t e = 0; e < events.size(); ++e) values_(e, i) = column[e] - mean;
  }
  DenseMatrix covariance = gram(values_);
  for (double& value : covariance.values) value /= std::max(count - 1, 1.0);
  // The ridge keeps a direction that a constraint fixes from being all rounding.
  for (std::size_t i = 0; i < size; ++i) covariance(i, i) += 1e-3;
  whitening_ = transposed(Cholesky(std::move(covariance)).whitening());
}

Dataset AbcPosterior::neighbours(const double* reco) const {
  DenseMatrix offsets = values_;
  for (std::size_t i = 0; i < offsets.columns; ++i) {
    const double own = scales_[i].to_normal(value_of(features_[i], reco)) - means_[i];
    for (std::size_t e = 0; e < offsets.rows; ++e) offsets(e, i) -= own;
  }
  offsets = product(offsets, whitening_);
  std::vector<std::pair<double, std::size_t>> distances(offsets.rows);
  for (std::size_t e = 0; e < offsets.rows; ++e)
    distances[e] = {dot(offsets.row(e), offsets.row(e)), e};
  std::ranges::sort(distances);
  const auto others = std::span(distances).subspan(distances[0].first == 0 ? 1 : 0);
  const std::size_t wanted = std::clamp<std::size_t>(distances.size() / 100, 20, 400);
  Dataset nearest = events_.blank();
  for (const auto& [distance, e] : others.first(std::min(wanted, others.size()))) {
    nearest.add(events_.sampled()[e], events_.given()[e], events_.weights[e]);
  }
  return nearest;
}

}  // namespace unsmear
