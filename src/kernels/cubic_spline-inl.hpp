// The monotone cubic spline (Durkan et al. 2019, arXiv:1906.02145) on SIMD vectors.
// Included once for each SIMD target, so it has Highway's toggling guard.
#if defined(UNSMEAR_KERNELS_CUBIC_SPLINE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef UNSMEAR_KERNELS_CUBIC_SPLINE_INL
#undef UNSMEAR_KERNELS_CUBIC_SPLINE_INL
#else
#define UNSMEAR_KERNELS_CUBIC_SPLINE_INL
#endif

#include "unsmear/kernels/spline-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {

/// The bin that holds a value. With ξ = (x − x0) / w, q = ξ (1 − ξ) and s = h / w,
///   y = y0 + w N,  N = s ξ² (3 − 2 ξ) + q (d0 (1 − ξ) − d1 ξ),
///   dy/dx = M = d0 (1 − ξ)² + 2 (3 s − d0 − d1) q + d1 ξ².
/// The parameters are those of the rational-quadratic spline. So the knots' slopes are learned,
/// where the paper derives them from the bins, and are only cut down to keep the curve monotone.
struct CubicSpline {
  /// A bin's size. Beyond the outer knots lies the identity, with w = h.
  struct Bin {
    V w, h;
  };

  /// One end of the bin.
  struct Knot {
    Slope wanted;
    V beyond;  ///< The mean slope of the bin on its other side.
    V slope;

    HWY_INLINE static Knot of(V u, const Bin& neighbour, V s) {
      const Slope wanted = Slope::of(u);
      const V beyond = neighbour.h / neighbour.w;
      return {wanted, beyond,
              hn::Min(wanted.value, all(Transform::steepest_cubic_knot) * hn::Min(s, beyond))};
    }

    /// Passes ∂L/∂slope to what set the slope: adds to ∂L/∂s, writes ∂L/∂(the neighbour's size),
    /// and returns ∂L/∂u.
    HWY_INLINE V backward(V d_slope, V s, const Bin& neighbour, V& d_s, Bin& d_neighbour) const {
      const Mask cut = slope < wanted.value;
      const V d_limit = hn::IfThenElseZero(cut, d_slope * all(Transform::steepest_cubic_knot));
      d_s = d_s + hn::IfThenElseZero(s < beyond, d_limit);
      d_neighbour.h = hn::IfThenZeroElse(s < beyond, d_limit) / neighbour.w;
      d_neighbour.w = hn::Neg(d_neighbour.h * beyond);
      return hn::IfThenZeroElse(cut, d_slope * wanted.derivative());
    }
  };

  Sizes widths, heights;
  Mask inside;
  V bin, x0, y0, s;
  Bin before, own, after;
  Knot k0, k1;
  V xi;

  HWY_INLINE CubicSpline(const Transform& t, const float* parameters, std::size_t stride, V value,
                         bool inverse)
      : widths(t, parameters, stride), heights(t, parameters + t.bins * stride, stride) {
    // Values outside are the identity's, but the untaken branch must stay finite too.
    inside = hn::Abs(value) < all(t.bound);
    const V clamped = hn::IfThenElseZero(inside, value);

    const float* slopes = parameters + 2 * t.bins * stride;
    const V least = all(widths.least);
    const auto size = [&](std::size_t j) HWY_ATTR {
      if (j == t.bins) return Bin{all(1), all(1)};
      return Bin{widths.excess[j] + least, heights.excess[j] + least};
    };
    V x = all(-t.bound), y = x, u0 = all(0), u1 = load(slopes), next = u1;
    bin = all(0), x0 = x, y0 = y, before = size(t.bins), own = size(0), after = size(1);
    for (std::size_t j = 1; j < t.bins; ++j) {
      x = x + size(j - 1).w;
      y = y + size(j - 1).h;
      const Mask reached = clamped >= (inverse ? y : x);
      const auto move = [&](Bin& to, const Bin& from) HWY_ATTR {
        to = {hn::IfThenElse(reached, from.w, to.w), hn::IfThenElse(reached, from.h, to.h)};
      };
      bin = bin + hn::IfThenElseZero(reached, all(1));
      x0 = hn::IfThenElse(reached, x, x0);
      y0 = hn::IfThenElse(reached, y, y0);
      move(before, own);
      move(own, after);
      move(after, size(j + 1));
      u0 = hn::IfThenElse(reached, next, u0);
      next = j + 1 < t.bins ? load(slopes + j * stride) : all(0);
      u1 = hn::IfThenElse(reached, next, u1);
    }
    s = own.h / own.w;
    k0 = Knot::of(u0, before, s);
    k1 = Knot::of(u1, after, s);
    xi =
        inverse ? solve((clamped - y0) / own.w) : hn::Clamp((clamped - x0) / own.w, all(0), all(1));
  }

  [[nodiscard]] HWY_INLINE V n(V at) const {
    const V rest = all(1) - at;
    return at * (s * at * (all(1) + rest + rest) + rest * (k0.slope * rest - k1.slope * at));
  }
  [[nodiscard]] HWY_INLINE V m(V at) const {
    const V rest = all(1) - at, middle = all(3) * s - k0.slope - k1.slope;
    return k0.slope * rest * rest + (middle + middle) * at * rest + k1.slope * at * at;
  }

  /// Returns the ξ where N = `rise`, by bisection and then Newton's method within the bracket. The
  /// closed form cancels badly where the cubic is nearly straight, as it is at the start of a
  /// training. The steps are as many for every value, so that a result does not depend on the other
  /// lanes.
  [[nodiscard]] HWY_INLINE V solve(V rise) const {
    V low = all(0), span = all(1);
    for (int i = 0; i < 10; ++i) {
      span = span * all(0.5F);
      low = hn::IfThenElse(n(low + span) <= rise, low + span, low);
    }
    V root = hn::MulAdd(span, all(0.5F), low);
    for (int i = 0; i < 3; ++i)
      root = hn::Clamp(root + (rise - n(root)) / m(root), low, low + span);
    return root;
  }

  [[nodiscard]] HWY_INLINE V data() const { return hn::MulAdd(xi, own.w, x0); }
  [[nodiscard]] HWY_INLINE V latent() const { return hn::MulAdd(n(xi), own.w, y0); }
  [[nodiscard]] HWY_INLINE V log_det() const {
    return hn::IfThenElseZero(inside, hn::Log(D(), m(xi)));
  }

  /// Given ∂L/∂y and ∂L/∂ log slope, replaces the parameters by their gradients and returns ∂L/∂x.
  HWY_INLINE V backward(const Transform& t, float* parameters, std::size_t stride, V d_out,
                        V d_log) const {
    const V d_y = hn::IfThenElseZero(inside, d_out);
    const V two = all(2), rest = all(1) - xi, q = xi * rest, slope = m(xi);
    const V d_n = d_y * own.w, d_m = hn::IfThenElseZero(inside, d_log) / slope;
    const V middle = all(3) * s - k0.slope - k1.slope;
    const V d_xi =
        d_n * slope + d_m * two * (middle * (rest - xi) + k1.slope * xi - k0.slope * rest);
    const V d_x = d_xi / own.w;

    V d_s = d_n * xi * xi * (all(3) - two * xi) + d_m * all(6) * q;
    Bin d_before{}, d_after{};
    const V d_u0 =
        k0.backward(d_n * q * rest + d_m * (rest * rest - two * q), s, before, d_s, d_before);
    const V d_u1 = k1.backward(d_m * (xi * xi - two * q) - d_n * q * xi, s, after, d_s, d_after);
    const V d_h = d_s / own.w, d_w = d_y * n(xi) - d_x * xi - d_h * s;

    through_softmax(t, widths, hn::Neg(d_x), d_before.w, d_w, d_after.w, parameters, stride);
    through_softmax(t, heights, d_y, d_before.h, d_h, d_after.h, parameters + t.bins * stride,
                    stride);
    store_slope_gradients(t, bin, d_u0, d_u1, parameters, stride);
    return hn::IfThenElse(inside, d_x, d_out);
  }

  /// Writes ∂L/∂parameter for one axis, given ∂L/∂(the bin's lower edge) and ∂L/∂size for the bin
  /// and its neighbours.
  HWY_INLINE void through_softmax(const Transform& t, const Sizes& sizes, V d_edge, V d_before,
                                  V d_own, V d_after, float* parameters, std::size_t stride) const {
    V direct[Transform::max_bins];
    V offset = hn::Neg(bin), mean = all(0);
    for (std::size_t j = 0; j < t.bins; ++j, offset = offset + all(1)) {
      direct[j] = hn::IfThenElseZero(offset < all(0), d_edge) +
                  hn::IfThenElseZero(offset == all(-1), d_before) +
                  hn::IfThenElseZero(offset == all(0), d_own) +
                  hn::IfThenElseZero(offset == all(1), d_after);
      mean = hn::MulAdd(sizes.excess[j], direct[j], mean);
    }
    mean = mean * all(1 / sizes.spare);
    for (std::size_t j = 0; j < t.bins; ++j) {
      store(sizes.excess[j] * (direct[j] - mean), parameters + j * stride);
    }
  }
};

}  // namespace unsmear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
