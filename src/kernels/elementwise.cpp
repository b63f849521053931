#include "unsmear/kernels/elementwise.hpp"

#include <algorithm>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "unsmear/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "unsmear/kernels/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {

void Activate(Activation activation, float* values, std::size_t count, float* slopes) {
  if (activation == Activation::relu) {
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < count; i += width) {
      store(hn::Max(load(values + i), all(0)), values + i);
    }
  } else if (activation == Activation::silu) {
    HWY_UNROLL(2)
    for (std::size_t i = 0; i < count; i += width) {
      const V x = load(values + i);
      const V sigmoid = all(1) / (all(1) + bounded_exp(hn::Neg(x)));
      const V y = x * sigmoid;
      store(y, values + i);
      if (slopes != nullptr) store(hn::MulAdd(y, all(1) - sigmoid, sigmoid), slopes + i);
    }
  }
}

void ActivateBackward(Activation activation, const float* delta, const float* slopes, float* values,
                      std::size_t count) {
  if (activation == Activation::relu) {
    for (std::size_t i = 0; i < count; i += width) {
      store(hn::IfThenElseZero(load(values + i) > all(0), load(delta + i)), values + i);
    }
  } else if (activation == Activation::silu) {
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
