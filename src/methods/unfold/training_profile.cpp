#include <cmath>

#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/matrix.hpp"
#include "unsmear/unfold/train_unfolding.hpp"

namespace unsmear {
namespace {

/// With the precision matrix P = C⁻¹, the residual of variable i to its linear prediction from the
/// others is Σⱼ Pᵢⱼ (zⱼ − μⱼ) / √Pᵢᵢ standard deviations. `values` has a column for each variable.
std::vector<double> residual_rows(DenseMatrix values, std::span<const double> shares) {
  // No residual is narrower than the root of this, so that rounding a file does not change it.
  constexpr double ridge = 1e-3;
  const std::size_t size = values.columns;
  std::vector<double> means(size);
  for (std::size_t i = 0; i < values.values.size(); ++i) {
    means[i % size] += shares[i / size] * values.values[i];
  }
  for (std::size_t i = 0; i < values.values.size(); ++i) {
    values.values[i] = std::sqrt(shares[i / size]) * (values.values[i] - means[i % size]);
  }
  DenseMatrix covariance = gram(values);
  for (std::size_t i = 0; i < size; ++i) covariance(i, i) += ridge;
  const DenseMatrix precision = Cholesky(covariance).inverse();

  std::vector<double> rows;
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      rows.push_back(precision(i, j) / std::sqrt(precision(i, i)));
    }
    rows.push_back(-dot(std::span(rows).last(size), means));
  }
  return rows;
}

std::shared_ptr<const JointView> fit_joint_view(const Coordinates& c,
                                                std::span<const float> conditions,
                                                std::span<const double> weights) {
  constexpr std::size_t max_events = 50000;
  JointView view;
  const std::size_t width = c.conditions.size();
  for (std::size_t i = 0; i < width && view.conditions.size() < JointView::max_conditions; ++i) {
    if (!c.conditions[i].feature.depends_on_precision()) view.conditions.push_back(i);
  }
  const std::size_t stride = weights.size() / max_events + 1;
  std::vector<double> shares;
  for (std::size_t e = 0; e < weights.size(); e += stride) shares.push_back(std::abs(weights[e]));
  const double total = sum_of(shares);
  if (view.conditions.size() < 2 || !(total > 0)) return nullptr;
  for (double& share : shares) share /= total;

  DenseMatrix values(shares.size(), view.conditions.size());
  std::vector<double> column(shares.size());
  const auto rows = all_rows(shares);
  for (std::size_t i = 0; i < values.columns; ++i) {
    for (std::size_t e = 0; e < values.rows; ++e) {
      values(e, i) = column[e] = conditions[e * stride * width + view.conditions[i]];
    }
    const EmpiricalDistribution distribution(column, rows);
    // The offset keeps a common value off the edge, where rounding would decide its cell.
    for (const double share : {0.25, 0.5, 0.75}) {
      view.quartiles.push_back(distribution.quantile(share) + 0.01);
    }
  }
  view.residuals = residual_rows(std::move(values), shares);
  return std::make_shared<const JointView>(std::move(view));
}

}  // namespace

RecoProfile training_profile(const Coordinates& coordinates, std::span<const float> conditions,
                             std::span<const double> weights) {
  const std::size_t width = coordinates.conditions.size();
  RecoProfile profile(width, fit_joint_view(coordinates, conditions, weights));
  for (std::size_t e = 0; e < weights.size(); ++e) {
    profile.add(conditions.subspan(e * width, width), weights[e]);
  }
  return profile;
}

}  // namespace unsmear
