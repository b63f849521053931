#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

// Dense linear algebra. Eigen does the work, and stays in one source file as it compiles slowly.

namespace unsmear {

struct DenseMatrix {
  DenseMatrix() = default;
  /// Creates a matrix that starts with `first`, row after row, and is filled up with zeros.
  DenseMatrix(std::size_t height, std::size_t width, std::vector<double> first = {})
      : rows(height), columns(width), values(std::move(first)) {
    values.resize(height * width);
  }

  double& operator()(std::size_t row, std::size_t column) { return values[row * columns + column]; }
  double operator()(std::size_t row, std::size_t column) const {
    return values[row * columns + column];
  }

  [[nodiscard]] std::span<const double> row(std::size_t i) const {
    return std::span(values).subspan(i * columns, columns);
  }

  DenseMatrix& operator+=(const DenseMatrix& other);
  /// Returns the square matrix of these rows and the same columns.
  [[nodiscard]] DenseMatrix part(std::span<const std::size_t> indices) const;

  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values;  ///< Row after row.
};

double dot(std::span<const double> a, std::span<const double> b);

/// Returns A v.
std::vector<double> product(const DenseMatrix& a, std::span<const double> v);

/// Returns A B.
DenseMatrix product(const DenseMatrix& a, const DenseMatrix& b);

DenseMatrix transposed(const DenseMatrix& a);

/// Returns Aᵀ A.
DenseMatrix gram(const DenseMatrix& a);

/// The decomposition A = L Lᵀ, with L lower triangular.
class Cholesky {
 public:
  /// Reads the lower triangle. Throws std::domain_error unless it is positive definite.
  explicit Cholesky(DenseMatrix a);

  /// Returns L, with zeros above the diagonal.
  [[nodiscard]] const DenseMatrix& factor() const { return factor_; }
  [[nodiscard]] double log_determinant() const;  ///< Returns log det A.

  /// Returns L⁻¹ B. Where A is the covariance of B's columns, theirs becomes the identity.
  [[nodiscard]] DenseMatrix whiten(DenseMatrix b) const;
  [[nodiscard]] std::vector<double> whiten(std::vector<double> b) const;
  /// Returns L⁻¹.
  [[nodiscard]] DenseMatrix whitening() const;
  /// Returns A⁻¹ b.
  [[nodiscard]] std::vector<double> solve(std::vector<double> b) const;
  [[nodiscard]] DenseMatrix inverse() const;

 private:
  DenseMatrix factor_;
};

/// The decomposition A = U Λ Uᵀ, for a symmetric A.
struct Eigensystem {
  explicit Eigensystem(const DenseMatrix& a);

  std::vector<double> values;  ///< The diagonal of Λ, rising.
  DenseMatrix vectors;         ///< U, with an eigenvector in each column.
};

}  // namespace unsmear
