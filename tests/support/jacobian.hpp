#pragma once

#include <cmath>
#include <functional>
#include <vector>

namespace unsmear::test {

using Point = std::vector<double>;

/// log |det ∂map/∂x| by central differences and Gaussian elimination.
inline double numerical_log_det(const std::function<Point(const Point&)>& map, const Point& x,
                                double step) {
  const std::size_t n = x.size();
  std::vector<Point> rows;
  for (std::size_t i = 0; i < n; ++i) {
    Point up = x, down = x;
    up[i] += step;
    down[i] -= step;
    Point row = map(up);
    const Point below = map(down);
    for (std::size_t j = 0; j < n; ++j) row[j] = (row.at(j) - below[j]) / (2 * step);
    rows.push_back(row);
  }
  double log_det = 0;
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t i = j + 1; i < n; ++i) {
      if (std::abs(rows[i][j]) > std::abs(rows[j][j])) std::swap(rows[i], rows[j]);
    }
    log_det += std::log(std::abs(rows[j][j]));
    for (std::size_t i = j + 1; i < n; ++i) {
      const double factor = rows[i][j] / rows[j][j];
      for (std::size_t k = j; k < n; ++k) rows[i][k] -= factor * rows[j][k];
    }
  }
  return log_det;
}

}  // namespace unsmear::test
