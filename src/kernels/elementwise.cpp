#include "unsmear/kernels/elementwise.hpp"

#include <algorithm>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "unsmear/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "unsmear/kernels/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {

/// `function` returns the value, and sets the derivative.
template <class Function>
HWY_INLINE void activate_by(const Function& function, float* values, std::size_t count,
                            float* slopes) {
  HWY_UNROLL(2)
  for (std::size_t i = 0; i < count; i += width) {
    V slope;
    store(function(load(values + i), slope), values + i);
    if (slopes != nullptr) store(slope, slopes + i);
  }
}

HWY_INLINE V sigmoid(V x) { return all(1) / (all(1) + bounded_exp(hn::Neg(x))); }

void Activate(Activation activation, float* values, std::size_t count, float* slopes) {
  if (activation == Activation::relu) {
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < count; i += width) {
      store(hn::Max(load(values + i), all(0)), values + i);
    }
  } else if (activation == Activation::silu) {
    activate_by(
        [](V x, V& slope) HWY_ATTR {
          const V gate = sigmoid(x), y = x * gate;
          slope = hn::MulAdd(y, all(1) - gate, gate);
          return y;
        },
        values, count, slopes);
  } else if (activation == Activation::leaky_relu) {
    activate_by(
        [](V x, V& slope) HWY_ATTR {
          slope = hn::IfThenElse(x > all(0), all(1), all(leak));
          return x * slope;
        },
        values, count, slopes);
  } else if (activation == Activation::sigmoid) {
    activate_by(
        [](V x, V& slope) HWY_ATTR {
          const V y = sigmoid(x);
          slope = y * (all(1) - y);
          return y;
        },
        values, count, slopes);
  } else if (activation == Activation::softplus) {
    activate_by(
        [](V x, V& slope) HWY_ATTR {
          slope = sigmoid(x);
          return hn::Max(x, all(0)) + hn::Log(D(), all(1) + bounded_exp(hn::Neg(hn::Abs(x))));
        },
        values, count, slopes);
  }
}

void ActivateBackward(Activation activation, const float* delta, const float* slopes, float* values,
                      std::size_t count) {
  if (activation == Activation::relu) {
    for (std::size_t i = 0; i < count; i += width) {
      store(hn::IfThenElseZero(load(values + i) > all(0), load(delta + i)), values + i);
    }
  } else if (activation != Activation::none) {
    for (std::size_t i = 0; i < count; i += width) {
      store(load(delta + i) * load(slopes + i), values + i);
    }
  } else {
    std::copy_n(delta, count, values);
  }
}

void BoxMuller(float* first, float* second, std::size_t count) {
  for (std::size_t i = 0; i < count; i += width) {
    const V radius = hn::Sqrt(hn::Abs(all(2) * hn::Log(D(), load(first + i))));
    V sine, cosine;
    hn::SinCos(D(), all(2 * std::numbers::pi_v<float>) * load(second + i), sine, cosine);
    store(radius * cosine, first + i);
    store(radius * sine, second + i);
  }
}

const char* SimdTarget() { return hwy::TargetName(HWY_TARGET); }

}  // namespace unsmear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace unsmear {

HWY_EXPORT(Activate);
HWY_EXPORT(ActivateBackward);
HWY_EXPORT(BoxMuller);
HWY_EXPORT(SimdTarget);

void activate(Activation activation, float* values, std::size_t count, float* slopes) {
  HWY_DYNAMIC_DISPATCH(Activate)(activation, values, count, slopes);
}

void activate_backward(Activation activation, const float* delta, const float* slopes,
                       float* values, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(ActivateBackward)(activation, delta, slopes, values, count);
}

void box_muller(float* first, float* second, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(BoxMuller)(first, second, count);
}

const char* simd_target() { return HWY_DYNAMIC_DISPATCH(SimdTarget)(); }

}  // namespace unsmear
#endif
