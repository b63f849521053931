#include "unsmear/kernels/elementwise.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "unsmear/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "unsmear/kernels/elementwise-inl.hpp"
#include "unsmear/kernels/transform-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {

template <Activation Kind>
HWY_INLINE void activate_by(float* values, std::size_t count, float* slopes) {
  HWY_UNROLL(2)
  for (std::size_t i = 0; i < count; i += width) {
    V slope;
    store(activated(Kind, load(values + i), slope), values + i);
    if (slopes != nullptr) store(slope, slopes + i);
  }
}

void Activate(Activation activation, float* values, std::size_t count, float* slopes) {
  using enum Activation;
  if (activation == relu) activate_by<relu>(values, count, nullptr);
  if (activation == silu) activate_by<silu>(values, count, slopes);
  if (activation == leaky_relu) activate_by<leaky_relu>(values, count, slopes);
  if (activation == sigmoid) activate_by<sigmoid>(values, count, slopes);
  if (activation == softplus) activate_by<softplus>(values, count, slopes);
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
  for (std::size_t i = 0; i < count; i += width) to_normals(first + i, second + i);
}

const char* SimdTarget() { return hwy::TargetName(HWY_TARGET); }

}  // namespace unsmear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace unsmear {

HWY_EXPORT(Activate);
HWY_EXPORT(ActivateBackward);
HWY_EXPORT(BoxMuller);
HWY_EXPORT(apply_transform);
HWY_EXPORT(transform_gradient);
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

void transform_values(const Transform& transform, Direction direction, const float* parameters,
                      std::size_t stride, float* values, float* log_dets, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(apply_transform)(transform, direction, parameters, stride, values, log_dets,
                                        count);
}

void transform_backward(const Transform& transform, float* parameters, std::size_t stride,
                        const float* inputs, float* gradients, const float* log_det_gradients,
                        std::size_t count) {
  HWY_DYNAMIC_DISPATCH(transform_gradient)(transform, parameters, stride, inputs, gradients,
                                           log_det_gradients, count);
}

const char* simd_target() { return HWY_DYNAMIC_DISPATCH(SimdTarget)(); }

}  // namespace unsmear
#endif
