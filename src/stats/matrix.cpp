#include "unsmear/stats/matrix.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace unsmear {
namespace {

using Dense = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<Dense> view(DenseMatrix& a) {
  return {a.values.data(), static_cast<Eigen::Index>(a.rows), static_cast<Eigen::Index>(a.columns)};
}

Eigen::Map<const Dense> view(const DenseMatrix& a) {
  return {a.values.data(), static_cast<Eigen::Index>(a.rows), static_cast<Eigen::Index>(a.columns)};
}

}  // namespace

DenseMatrix& DenseMatrix::operator+=(const DenseMatrix& other) {
  std::ranges::transform(values, other.values, values.begin(), std::plus());
  return *this;
}

DenseMatrix DenseMatrix::part(std::span<const std::size_t> indices) const {
  DenseMatrix result(indices.size(), indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    for (std::size_t j = 0; j < indices.size(); ++j) result(i, j) = (*this)(indices[i], indices[j]);
  }
  return result;
}

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

std::vector<double> product(const DenseMatrix& a, std::span<const double> v) {
  std::vector<double> result(a.rows);
  for (std::size_t i = 0; i < a.rows; ++i) {
    result[i] = dot(std::span(a.values).subspan(i * a.columns, a.columns), v);
  }
  return result;
}

DenseMatrix product(const DenseMatrix& a, const DenseMatrix& b) {
  DenseMatrix result(a.rows, b.columns);
  view(result).noalias() = view(a) * view(b);
  return result;
}

DenseMatrix transposed(const DenseMatrix& a) {
  DenseMatrix result(a.columns, a.rows);
  view(result) = view(a).transpose();
  return result;
}

DenseMatrix gram(const DenseMatrix& a) {
  DenseMatrix result(a.columns, a.columns);
  view(result).noalias() = view(a).transpose() * view(a);
  return result;
}

Cholesky::Cholesky(DenseMatrix a) : factor_(std::move(a)) {
  const Eigen::LLT<Dense> decomposition(view(factor_));
  view(factor_) = decomposition.matrixL();
  if (decomposition.info() != Eigen::Success || !std::isfinite(log_determinant())) {
    throw std::domain_error("a matrix is not positive definite");
  }
}

double Cholesky::log_determinant() const {
  double sum = 0;
  for (std::size_t i = 0; i < factor_.rows; ++i) sum += 2 * std::log(factor_(i, i));
  return sum;
}

DenseMatrix Cholesky::whiten(DenseMatrix b) const {
  view(factor_).triangularView<Eigen::Lower>().solveInPlace(view(b));
  return b;
}

std::vector<double> Cholesky::whiten(std::vector<double> b) const {
  for (std::size_t i = 0; i < b.size(); ++i) {
    b[i] = (b[i] - dot({&factor_.values[i * b.size()], i}, b)) / factor_(i, i);
  }
  return b;
}

std::vector<double> Cholesky::solve(std::vector<double> b) const {
  b = whiten(std::move(b));
  for (std::size_t i = b.size(); i-- > 0;) {
    b[i] /= factor_(i, i);
    for (std::size_t j = 0; j < i; ++j) b[j] -= factor_(i, j) * b[i];
  }
  return b;
}

DenseMatrix Cholesky::whitening() const {
  DenseMatrix identity(factor_.rows, factor_.rows);
  for (std::size_t i = 0; i < identity.rows; ++i) identity(i, i) = 1;
  return whiten(std::move(identity));
}

DenseMatrix Cholesky::inverse() const { return gram(whitening()); }

Eigensystem::Eigensystem(const DenseMatrix& a) : vectors(a.rows, a.rows) {
  const Eigen::SelfAdjointEigenSolver<Dense> solver(view(a));
  values.assign(solver.eigenvalues().begin(), solver.eigenvalues().end());
  view(vectors) = solver.eigenvectors();
}

}  // namespace unsmear
