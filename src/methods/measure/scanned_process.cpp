#include "unsmear/measure/scanned_process.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {

ScannedProcess::ScannedProcess(const HardProcess& process, const Scan& scan,
                               std::span<const double> examples)
    : process_(process),
      parameters_(scan.parameters().size()),
      points_(scan.size()),
      values_(scan.values()) {
  // Gaussian elimination with full pivoting, on a matrix whose rows are scaled to a largest entry
  // of 1. What is left after each step is the error of the sum so far.
  constexpr double tolerance = 1e-8;
  auto left = differential(examples);
  const std::size_t rows = left.size() / points_;
  const auto row_of = [&](std::vector<double>& matrix, std::size_t row) {
    return std::span(matrix).subspan(row * points_, points_);
  };
  std::size_t nonzero = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const double largest = std::ranges::max(row_of(left, row));
    if (largest <= 0) continue;
    ++nonzero;
    for (double& value : row_of(left, row)) value /= largest;
  }

  std::vector<double> values, coefficients;
  while (true) {
    const std::size_t pivot =
        std::ranges::max_element(left, {}, [](double v) { return std::abs(v); }) - left.begin();
    if (std::abs(left[pivot]) < tolerance) break;
    if (2 * values.size() / parameters_ >= std::min(nonzero, points_)) return;
    const std::size_t point = pivot % points_;
    const auto own = row_of(left, pivot / points_);
    std::vector<double> term(own.begin(), own.end());
    for (double& value : term) value /= left[pivot];
    for (auto* matrix : {&left, &coefficients}) {
      for (std::size_t row = 0; row < matrix->size() / points_; ++row) {
        const auto entries = row_of(*matrix, row);
        const double factor = entries[point];
        for (std::size_t i = 0; i < points_; ++i) entries[i] -= factor * term[i];
      }
    }
    coefficients.insert(coefficients.end(), term.begin(), term.end());
    values.insert(values.end(), scan.point(point).begin(), scan.point(point).end());
  }
  if (values.empty()) return;
  values_ = std::move(values);
  coefficients_ = DenseMatrix(terms(), points_, std::move(coefficients));
}

std::vector<double> ScannedProcess::differential(std::span<const double> truth_rows) const {
  const auto& masses = process_.masses();
  std::vector<double> momenta(truth_rows.size());
  for (std::size_t i = 0; i < momenta.size() / 4; ++i) {
    FourVector::on_shell(FourVector::load(&truth_rows[4 * i]).momentum(), masses[i % masses.size()])
        .store(&momenta[4 * i]);
  }
  DenseMatrix evaluated(momenta.size() / 4 / masses.size(), terms());
  process_.differential(momenta, values_, evaluated.values);
  if (coefficients_.rows == 0) return std::move(evaluated.values);
  auto result = product(evaluated, coefficients_).values;
  for (double& value : result) value = std::max(value, 0.0);
  return result;
}

}  // namespace unsmear
