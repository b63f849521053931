#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/baselines/baselines.hpp"

namespace unsmear::test {
namespace {

/// Σₖ a(i, k) b(k, j) of 3 × 3 matrices, or with `transposed` Σₖ a(i, k) b(j, k).
double product_at(const std::vector<double>& a, const std::vector<double>& b, int i, int j,
                  bool transposed = false) {
  double sum = 0;
  for (int k = 0; k < 3; ++k) sum += a[3 * i + k] * b[transposed ? 3 * j + k : 3 * k + j];
  return sum;
}

TEST(Whitening, GivesUnitCovarianceAndInverts) {
  constexpr int count = 2000;
  Random random(1);
  std::vector<double> rows;
  for (int e = 0; e < count; ++e) {
    const double a = random.normal(), b = random.normal(), c = random.normal();
    rows.insert(rows.end(), {100 + 30 * a + 5 * b, 100 - 20 * a + 40 * c, 9 * a + 3 * b - 7 * c});
  }
  for (const auto kind : {WhiteningKind::zca, WhiteningKind::pca, WhiteningKind::none}) {
    const auto whitening = fit_whitening(rows, 3, kind);
    const auto& w = whitening.matrix;
    std::vector<double> covariance(9);
    for (int e = 0; e < count; ++e) {
      std::array<double, 3> z{};
      for (int i = 0; i < 9; ++i) z[i / 3] += w[i] * (rows[3 * e + i % 3] - whitening.mean[i % 3]);
      for (int i = 0; i < 9; ++i) covariance[i] += z[i / 3] * z[i % 3] / (count - 1);
    }
    double determinant = 0;
    for (int i = 0; i < 3; ++i) {
      const int j = (i + 1) % 3, k = (i + 2) % 3;
      determinant += w[i] * (w[3 + j] * w[6 + k] - w[3 + k] * w[6 + j]);
      EXPECT_NEAR(covariance[4 * i], 1, 1e-9);
      EXPECT_EQ(std::abs(covariance[3 * i + j]) < 1e-9, kind != WhiteningKind::none);
      for (int l = 0; l < 3; ++l) EXPECT_NEAR(product_at(w, whitening.inverse, i, l), i == l, 1e-9);
      // ZCA is the symmetric one, and PCA's rows are orthogonal.
      EXPECT_EQ(std::abs(w[3 * i + j] - w[3 * j + i]) < 1e-12, kind != WhiteningKind::pca);
      EXPECT_EQ(std::abs(product_at(w, w, i, j, true)) < 1e-12, kind != WhiteningKind::zca);
    }
    EXPECT_NEAR(whitening.log_determinant, std::log(std::abs(determinant)), 1e-9);
    if (kind == WhiteningKind::pca) {
      EXPECT_LT(product_at(w, w, 0, 0, true), product_at(w, w, 2, 2, true));
    }
  }
  for (int e = 0; e < count; ++e) rows[3 * e + 2] = rows[3 * e] - rows[3 * e + 1];
  EXPECT_THROW(fit_whitening(rows, 3, WhiteningKind::zca), InputError);
}

}  // namespace
}  // namespace unsmear::test
