#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace unsmear {

/// The kernel of the MMD in a distance r: σ² / (σ² + r²), or exp(−r² / 2σ²).
enum class MmdKernel { breit_wigner, gaussian };
constexpr const char* spelled(MmdKernel) { return "breit_wigner gaussian"; }

/// The sum over the widths σ of σ² / (σ² + r²), or of exp(−r² / 2σ²), for the distance r.
struct SummedKernel {
  MmdKernel shape = MmdKernel::breit_wigner;
  std::vector<double> widths;
};

/// Returns the squared maximum mean discrepancy between two samples of n rows each, in O(n) memory:
///   Σ_{i≠j} a_ij [k(x_i, x_j) − 2 k(x_i, y_j) + k(y_i, y_j)].
/// Without the pairs i = j it is unbiased, also where x_i and y_i belong to one event. With them it
/// would reward samples that crowd around their truth.
///
/// `pair_weights` is the symmetric n × n matrix a, or empty for 1 / n(n − 1). Unless it is empty,
/// `gradient` receives the derivative by x.
double squared_mmd(const SummedKernel& kernel, std::span<const float> x, std::span<const float> y,
                   std::size_t dimensions, std::span<float> gradient = {},
                   std::span<const float> pair_weights = {});

}  // namespace unsmear
