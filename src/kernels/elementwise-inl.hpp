// Activations and normal numbers on SIMD vectors.
// Included once for each SIMD target, so it has Highway's toggling guard.
#if defined(UNSMEAR_KERNELS_ELEMENTWISE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef UNSMEAR_KERNELS_ELEMENTWISE_INL
#undef UNSMEAR_KERNELS_ELEMENTWISE_INL
#else
#define UNSMEAR_KERNELS_ELEMENTWISE_INL
#endif

#include <numbers>

#include "unsmear/kernels/math-inl.hpp"
#include "unsmear/spec/network.hpp"

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {

HWY_INLINE V sigmoid(V x) { return all(1) / (all(1) + bounded_exp(hn::Neg(x))); }

/// Returns the activation of x, and sets its derivative. A PReLU has parameters, and is left to the
/// caller.
HWY_INLINE V activated(Activation activation, V x, V& slope) {
  if (activation == Activation::silu) {
    const V gate = sigmoid(x), y = x * gate;
    slope = hn::MulAdd(y, all(1) - gate, gate);
    return y;
  }
  if (activation == Activation::relu) {
    slope = hn::IfThenElseZero(x > all(0), all(1));
    return hn::Max(x, all(0));
  }
  if (activation == Activation::leaky_relu) {
    slope = hn::IfThenElse(x > all(0), all(1), all(leak));
    return x * slope;
  }
  if (activation == Activation::sigmoid) {
    const V y = sigmoid(x);
    slope = y * (all(1) - y);
    return y;
  }
  if (activation == Activation::softplus) {
    slope = sigmoid(x);
    return hn::Max(x, all(0)) + hn::Log(D(), all(1) + bounded_exp(hn::Neg(hn::Abs(x))));
  }
  slope = all(1);
  return x;
}

/// Turns two uniform numbers in (0, 1] into two standard normal ones, by Box and Muller's method.
HWY_INLINE void to_normals(float* first, float* second) {
  const V radius = hn::Sqrt(hn::Abs(all(2) * hn::Log(D(), load(first))));
  V sine, cosine;
  hn::SinCos(D(), all(2 * std::numbers::pi_v<float>) * load(second), sine, cosine);
  store(radius * cosine, first);
  store(radius * sine, second);
}

}  // namespace unsmear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
