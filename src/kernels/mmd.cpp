#include "unsmear/kernels/mmd.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "unsmear/kernels/mmd.cpp"
#include <hwy/foreach_target.h>

#include "unsmear/kernels/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {

/// Returns k, and sets dk / dr². `scales` holds each 1 / σ².
HWY_INLINE V kernel_at(MmdKernel shape, const std::vector<float>& scales, V distance2, V& slope) {
  V sum = all(0);
  slope = all(0);
  for (const float scale : scales) {
    const bool gaussian = shape == MmdKernel::gaussian;
    const V k = gaussian ? bounded_exp(distance2 * all(-scale / 2))
                         : all(1) / hn::MulAdd(distance2, all(scale), all(1));
    sum = sum + k;
    slope = hn::NegMulAdd(k * all(scale), gaussian ? all(0.5F) : k, slope);
  }
  return sum;
}

/// Returns the squared distances from one point to the points from `columns` on, which has a row of
/// `stride` for each dimension.
HWY_INLINE V distance2_to(std::span<const float> point, const float* columns, std::size_t stride) {
  V sum = all(0);
  for (std::size_t d = 0; d < point.size(); ++d) {
    const V difference = all(point[d]) - load(columns + d * stride);
    sum = hn::MulAdd(difference, difference, sum);
  }
  return sum;
}

double SquaredMmd(const SummedKernel& kernel, std::span<const float> x, std::span<const float> y,
                  std::size_t dimensions, std::span<float> gradient,
                  std::span<const float> pair_weights) {
  const std::size_t n = x.size() / dimensions, stride = round_up(n);
  std::vector<float> scales, xs(dimensions * stride), ys(xs.size());
  scales.reserve(kernel.widths.size());
  for (const double sigma : kernel.widths)
    scales.push_back(static_cast<float>(1 / (sigma * sigma)));
  for (std::size_t i = 0; i < x.size(); ++i) {
    xs[i % dimensions * stride + i / dimensions] = x[i];
    ys[i % dimensions * stride + i / dimensions] = y[i];
  }

  std::vector<float> a(stride), to_x(stride), to_y(stride);
  const auto plain =
      static_cast<float>(1 / static_cast<double>(std::max<std::size_t>(n * (n - 1), 1)));
  double total = 0;
  for (std::size_t i = 0; i < n; ++i) {
    if (pair_weights.empty()) {
      std::fill_n(a.begin(), n, plain);
    } else {
      std::copy_n(&pair_weights[i * n], n, a.begin());
    }
    a[i] = 0;
    const auto own_x = x.subspan(i * dimensions, dimensions),
               own_y = y.subspan(i * dimensions, dimensions);
    V sum = all(0), xx, xy, unused;
    for (std::size_t j = 0; j < stride; j += width) {
      const V weight = load(&a[j]);
      const V terms =
          kernel_at(kernel.shape, scales, distance2_to(own_x, &xs[j], stride), xx) -
          all(2) * kernel_at(kernel.shape, scales, distance2_to(own_x, &ys[j], stride), xy) +
          kernel_at(kernel.shape, scales, distance2_to(own_y, &ys[j], stride), unused);
      sum = hn::MulAdd(weight, terms, sum);
      store(weight * xx, &to_x[j]);
      store(weight * xy, &to_y[j]);
    }
    total += hn::ReduceSum(D(), sum);
    // x_i stands on both sides of k(x, x), and dr² / dx_i = 2 (x_i − the other).
    for (std::size_t d = 0; d < dimensions && !gradient.empty(); ++d) {
      V pull = all(0);
      for (std::size_t j = 0; j < stride; j += width) {
        pull = hn::MulAdd(load(&to_x[j]), all(own_x[d]) - load(&xs[d * stride + j]), pull);
        pull = hn::NegMulAdd(load(&to_y[j]), all(own_x[d]) - load(&ys[d * stride + j]), pull);
      }
      gradient[i * dimensions + d] = 4 * hn::ReduceSum(D(), pull);
    }
  }
  return total;
}

}  // namespace unsmear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace unsmear {

HWY_EXPORT(SquaredMmd);

double squared_mmd(const SummedKernel& kernel, std::span<const float> x, std::span<const float> y,
                   std::size_t dimensions, std::span<float> gradient,
                   std::span<const float> pair_weights) {
  return HWY_DYNAMIC_DISPATCH(SquaredMmd)(kernel, x, y, dimensions, gradient, pair_weights);
}

}  // namespace unsmear
#endif
