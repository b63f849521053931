#pragma once

#include <span>
#include <vector>

#include "unsmear/measure/scan.hpp"
#include "unsmear/physics/hard_process.hpp"
#include "unsmear/stats/matrix.hpp"

namespace unsmear {

/// dσ at every point of a scan, from the matrix element at only a few.
///
/// |M|² is usually a short sum Σ f_k(parameters) g_k(momenta): at most five terms for a CP angle,
/// and a quadratic form in an effective theory. Its values at as many parameter points then give
/// all others exactly. Where there is no such sum, every point is evaluated.
class ScannedProcess {
 public:
  /// `examples` are truth rows, a few hundred, from which the sum is found. The process must
  /// outlive this.
  ScannedProcess(const HardProcess& process, const Scan& scan, std::span<const double> examples);

  /// Returns dσ as a row for each truth row, with a column for each point of the scan [fb]. The
  /// particles are first put on the matrix element's mass shells.
  [[nodiscard]] std::vector<double> differential(std::span<const double> truth_rows) const;

  [[nodiscard]] std::size_t terms() const { return values_.size() / parameters_; }

 private:
  const HardProcess& process_;
  std::size_t parameters_, points_;
  std::vector<double> values_;  ///< The parameter points that are evaluated.
  DenseMatrix coefficients_;    ///< (terms, points). Empty where all are evaluated.
};

}  // namespace unsmear
