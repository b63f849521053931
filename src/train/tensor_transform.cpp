#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>

#include <cmath>

#include "unsmear/train/tensor_flow.hpp"

namespace unsmear {
namespace {

using at::Tensor;

/// Each value's bin: its mean slope s, and the slopes d0 and d1 at its ends. The formulas of the
/// two curves are those in kernels/spline-inl.hpp and kernels/cubic_spline-inl.hpp.
struct Bin {
  Tensor s, d0, d1;
};

/// A point in a bin, in shares of the bin's width and height.
struct OnCurve {
  Tensor xi, eta;
  Tensor slope;  ///< dy/dx
};

/// `share` is η for the inverse, and otherwise ξ.
OnCurve on_rational_quadratic(const Bin& bin, bool inverse, const Tensor& share) {
  const auto& [s, d0, d1] = bin;
  const auto bend = (d0 + d1).sub(s, 2);
  Tensor xi = share;
  if (inverse) {
    const auto b = d0 - share * bend;
    const auto c = s * share;
    xi = 2 * c / (b + (b * b + 4 * (s - b) * c).clamp_min(1e-30).sqrt());
  }
  // M = d1 ξ² + 2 s q + d0 (1 − ξ)² is the line from d0 to d1, less the same bend that D has.
  const auto xi_squared = xi * xi, q = xi - xi_squared, bent = bend * q;
  const auto d = s + bent, ratio = s / d;
  return {xi, (s * xi_squared + d0 * q) / d, ratio * ratio * (d0 + xi * (d1 - d0) - bent)};
}

OnCurve on_cubic(const Bin& bin, bool inverse, const Tensor& share) {
  const auto a = bin.d0 / bin.s, b = 3 - (2 * bin.d0 + bin.d1) / bin.s, c = 1 - a - b;
  const auto point = [&](const Tensor& xi) {
    return OnCurve{xi, xi * (a + xi * (b + xi * c)), bin.s * (a + xi * (2 * b + 3 * xi * c))};
  };
  if (!inverse) return point(share);
  // Bisection, and then a step of Newton's method, which carries the gradient.
  auto xi = share.new_zeros(share.sizes());
  for (int bit = 1; bit <= 30; ++bit) {
    const auto trial = xi + std::ldexp(1.0, -bit);
    xi = trial.where(point(trial).eta <= share, xi);
  }
  const auto near = point(xi);
  return point(xi + (share - near.eta) * bin.s / near.slope);
}

/// `sizes` holds the widths' and the heights' parameters, and `inner` those of the slopes.
Transformed run_spline(const Transform& t, const Tensor& sizes, const Tensor& inner, bool inverse,
                       const Tensor& values) {
  const auto bins = static_cast<std::int64_t>(t.bins);
  const double least = 2.0 * t.bound * Transform::smallest_bin,
               spare = 2.0 * t.bound - least * static_cast<double>(bins);
  // The knots are (events, x or y or slope, knot, moved).
  const auto lengths = sizes.view({sizes.size(0), 2, bins, -1}).softmax(2) * spare + least;
  const auto edges = at::constant_pad_nd(lengths.cumsum(2), {0, 0, 1, 0}) - t.bound;
  const auto u = at::constant_pad_nd(inner, {0, 0, 1, 1});
  auto slopes = (u + (u * u + 4).sqrt()) * ((1.0 - Transform::smallest_slope) / 2) +
                Transform::smallest_slope;
  const bool cubic = t.spline == SplineKind::cubic;
  if (cubic) {
    const auto secants =
        at::constant_pad_nd(lengths.select(1, 1) / lengths.select(1, 0), {0, 0, 1, 1}, 1);
    slopes = slopes.minimum(Transform::steepest_cubic_knot *
                            secants.narrow(1, 0, bins + 1).minimum(secants.narrow(1, 1, bins + 1)));
  }
  const auto knots = at::cat({edges, slopes.unsqueeze(1)}, 1);

  const auto inside = values.abs() < t.bound, zero = values.new_zeros({});
  const auto v = values.where(inside, zero);
  const auto bin =
      (v.unsqueeze(1) >= edges.select(1, inverse ? 1 : 0).narrow(1, 1, bins - 1)).sum(1, true);
  const auto both = bin + at::arange(2, bin.options()).unsqueeze(1);
  const auto ends =
      knots.gather(2, both.unsqueeze(1).expand({-1, 3, -1, -1})).flatten(1, 2).unbind(1);
  const auto &x0 = ends[0], &y0 = ends[2];
  const auto w = ends[1] - x0, h = ends[3] - y0;
  const auto on = (cubic ? on_cubic : on_rational_quadratic)({h / w, ends[4], ends[5]}, inverse,
                                                             inverse ? (v - y0) / h : (v - x0) / w);
  return {(inverse ? x0 + on.xi * w : y0 + on.eta * h).where(inside, values),
          on.slope.log().where(inside, zero)};
}

}  // namespace

Transformed run_transform(const Transform& t, const Tensor& parameters, bool inverse,
                          Tensor values) {
  const auto bins = static_cast<std::int64_t>(t.bins);
  std::vector<std::int64_t> counts;
  if (t.has_affine()) counts = {1, 1};
  if (t.has_spline()) counts.insert(counts.end(), {2 * bins, bins - 1});
  const auto parts = parameters.split_with_sizes(counts, 1);
  const auto spline = [&](const Tensor& of) {
    return run_spline(t, parts[parts.size() - 2], parts.back(), inverse, of);
  };
  if (!t.has_affine()) return spline(values);

  const auto shift = parts[0].squeeze(1),
             log_scale = (parts[1].squeeze(1) / t.clamp).tanh() * t.clamp;
  auto log_dets = log_scale;
  if (!inverse) values = (values - shift) * log_scale.exp();
  if (t.has_spline()) {
    const auto bent = spline(values);
    values = bent.values;
    log_dets = log_dets + bent.log_dets;
  }
  return {inverse ? values * (-log_scale).exp() + shift : values, log_dets};
}

}  // namespace unsmear
