// The rational-quadratic spline (Gregory and Delbourgo 1982; Durkan et al. 2019) on SIMD vectors.
// Included once for each SIMD target, so it has Highway's toggling guard.
#if defined(UNSMEAR_KERNELS_SPLINE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef UNSMEAR_KERNELS_SPLINE_INL
#undef UNSMEAR_KERNELS_SPLINE_INL
#else
#define UNSMEAR_KERNELS_SPLINE_INL
#endif

#include "unsmear/kernels/layers.hpp"
#include "unsmear/kernels/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {

/// The bins' sizes along one axis: least + spare × softmax(parameters).
struct Sizes {
  float least;
  float spare;
  V excess[Transform::max_bins];  ///< Size less `least`.

  HWY_INLINE Sizes(const Transform& t, const float* parameters, std::size_t stride)
      : least(2 * t.bound * Transform::smallest_bin),
        spare(2 * t.bound - static_cast<float>(t.bins) * least) {
    HWY_ASSUME(t.bins >= 2);
    V largest = load(parameters);
    for (std::size_t j = 1; j < t.bins; ++j) {
      largest = hn::Max(largest, load(parameters + j * stride));
    }
    V total = all(0);
    for (std::size_t j = 0; j < t.bins; ++j) {
      excess[j] = bounded_exp(load(parameters + j * stride) - largest);
      total = total + excess[j];
    }
    const V scale = all(spare) / total;
    for (std::size_t j = 0; j < t.bins; ++j) excess[j] = excess[j] * scale;
  }

  /// Writes ∂L/∂parameter, given ∂L/∂(the bin's lower edge) and ∂L/∂(its size). `below` is the
  /// distance of that edge from the interval's.
  HWY_INLINE void backward(std::size_t bins, V bin, V below, V size, V d_edge, V d_size,
                           float* parameters, std::size_t stride) const {
    const V mean =
        (d_edge * (below - bin * all(least)) + d_size * (size - all(least))) * all(1 / spare);
    V index = all(0);
    for (std::size_t j = 0; j < bins; ++j, index = index + all(1)) {
      const V direct =
          hn::IfThenElse(index < bin, d_edge, hn::IfThenElseZero(index == bin, d_size));
      store(excess[j] * (direct - mean), parameters + j * stride);
    }
  }
};

/// Replaces the inner slopes' parameters by their gradients, which are 0 but at the ends of `bin`.
HWY_INLINE void store_slope_gradients(const Transform& t, V bin, V d_u0, V d_u1, float* parameters,
                                      std::size_t stride) {
  V index = all(0);
  for (std::size_t j = 0; j + 1 < t.bins; ++j) {
    const V upper = hn::IfThenElseZero(index == bin, d_u1);
    index = index + all(1);
    store(hn::IfThenElse(index == bin, d_u0, upper), parameters + (2 * t.bins + j) * stride);
  }
}

/// A knot's slope, ε + (1 − ε) (u + √(u² + 4)) / 2. It is 1 at u = 0, and cheaper than softplus.
struct Slope {
  V value;
  V root;

  HWY_INLINE static Slope of(V u) {
    const V root = hn::Sqrt(hn::MulAdd(u, u, all(4)));
    return {hn::MulAdd(u + root, all((1 - Transform::smallest_slope) / 2),
                       all(Transform::smallest_slope)),
            root};
  }
  [[nodiscard]] HWY_INLINE V derivative() const {
    return (value - all(Transform::smallest_slope)) / root;
  }
};

/// The bin that holds a value. With ξ = (x − x0) / w, q = ξ (1 − ξ) and s = h / w,
///   y = y0 + h N / D,  dy/dx = s² M / D²,
///   N = s ξ² + d0 q,  D = s + (d0 + d1 − 2 s) q,  M = d1 ξ² + 2 s q + d0 (1 − ξ)².
struct Spline {
  Sizes widths, heights;
  Mask inside;
  V clamped, bin, x0, y0, w, h, s, bend;
  Slope d0, d1;
  V xi, q, n, d, m;

  HWY_INLINE Spline(const Transform& t, const float* parameters, std::size_t stride, V value,
                    bool inverse)
      : widths(t, parameters, stride), heights(t, parameters + t.bins * stride, stride) {
    // Values outside are the identity's, but the untaken branch must stay finite too.
    inside = hn::Abs(value) < all(t.bound);
    clamped = hn::IfThenElseZero(inside, value);

    const float* slopes = parameters + 2 * t.bins * stride;
    const V least = all(widths.least);
    V x = all(-t.bound), y = x, u0 = all(0), u1 = load(slopes), next = u1;
    bin = all(0), x0 = x, y0 = y, w = widths.excess[0], h = heights.excess[0];
    for (std::size_t j = 1; j < t.bins; ++j) {
      x = x + (widths.excess[j - 1] + least);
      y = y + (heights.excess[j - 1] + least);
      const Mask reached = clamped >= (inverse ? y : x);
      bin = bin + hn::IfThenElseZero(reached, all(1));
      x0 = hn::IfThenElse(reached, x, x0);
      y0 = hn::IfThenElse(reached, y, y0);
      w = hn::IfThenElse(reached, widths.excess[j], w);
      h = hn::IfThenElse(reached, heights.excess[j], h);
      u0 = hn::IfThenElse(reached, next, u0);
      next = j + 1 < t.bins ? load(slopes + j * stride) : all(0);
      u1 = hn::IfThenElse(reached, next, u1);
    }
    w = w + least;
    h = h + least;
    s = h / w;
    d0 = Slope::of(u0);
    d1 = Slope::of(u1);
    bend = d0.value + d1.value - s - s;

    xi = hn::Clamp(inverse ? solve(clamped - y0) : (clamped - x0) / w, all(0), all(1));
    const V rest = all(1) - xi;
    q = xi * rest;
    n = s * xi * xi + d0.value * q;
    d = s + bend * q;
    m = d1.value * xi * xi + (s + s) * q + d0.value * rest * rest;
  }

  /// Returns the root of a ξ² + b ξ − c = 0 in the bin, in the form that does not cancel. Rounding
  /// can make the discriminant slightly negative.
  [[nodiscard]] HWY_INLINE V solve(V rise) const {
    const V b = h * d0.value - rise * bend;
    const V a = h * s - b;
    const V c = s * rise;
    const V sum = hn::Abs(b) + hn::Sqrt(hn::Max(b * b + all(4) * a * c, all(0)));
    const Mask positive = b >= all(0);
    return hn::IfThenElse(positive, c + c, sum) / hn::IfThenElse(positive, sum, a + a);
  }

  [[nodiscard]] HWY_INLINE V data() const { return hn::MulAdd(xi, w, x0); }
  [[nodiscard]] HWY_INLINE V latent() const { return y0 + h * n / d; }
  [[nodiscard]] HWY_INLINE V log_det() const {
    const V ratio = s / d;
    return hn::IfThenElseZero(inside, hn::Log(D(), ratio * ratio * m));
  }

  /// Given ∂L/∂y and ∂L/∂ log slope, replaces the parameters by their gradients and returns ∂L/∂x.
  HWY_INLINE V backward(const Transform& t, float* parameters, std::size_t stride, V d_out,
                        V d_log) const {
    const V d_y = hn::IfThenElseZero(inside, d_out);
    d_log = hn::IfThenElseZero(inside, d_log);
    const V two = all(2), rest = all(1) - xi, over_d = all(1) / d, over_w = all(1) / w;

    const V d_n = d_y * h * over_d;
    const V d_d = hn::Neg(d_n * n + two * d_log) * over_d;
    const V d_m = d_log / m;
    const V d_s = d_n * xi * xi + d_d * (all(1) - two * q) + two * (d_m * q + d_log / s);
    const V d_q = d_n * d0.value + d_d * bend + two * d_m * s;
    const V d_xi =
        two * (d_n * s * xi + d_m * (d1.value * xi - d0.value * rest)) + d_q * (rest - xi);
    const V d_x = d_xi * over_w;
    const V d_w = hn::Neg(d_x * xi + d_s * s * over_w);
    const V d_h = d_y * n * over_d + d_s * over_w;
    const V d_u0 = ((d_n + d_d) * q + d_m * rest * rest) * d0.derivative();
    const V d_u1 = (d_d * q + d_m * xi * xi) * d1.derivative();

    widths.backward(t.bins, bin, x0 + all(t.bound), w, hn::Neg(d_x), d_w, parameters, stride);
    heights.backward(t.bins, bin, y0 + all(t.bound), h, d_y, d_h, parameters + t.bins * stride,
                     stride);
    store_slope_gradients(t, bin, d_u0, d_u1, parameters, stride);
    return hn::IfThenElse(inside, d_x, d_out);
  }
};

}  // namespace unsmear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
