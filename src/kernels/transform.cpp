#include "unsmear/kernels/transform.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "unsmear/kernels/transform.cpp"
#include <hwy/foreach_target.h>

#include "unsmear/kernels/transform-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {

void TransformValues(const Transform& t, Direction direction, const float* parameters,
                     std::size_t stride, float* values, float* log_slopes, std::size_t count) {
  apply_transform(t, direction, parameters, stride, values, log_slopes, count);
}

void TransformBackward(const Transform& t, float* parameters, std::size_t stride,
                       const float* inputs, float* gradients, const float* log_slope_gradients,
                       std::size_t count) {
  transform_gradient(t, parameters, stride, inputs, gradients, log_slope_gradients, count);
}

}  // namespace unsmear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace unsmear {

HWY_EXPORT(TransformValues);
HWY_EXPORT(TransformBackward);

void transform_values(const Transform& transform, Direction direction, const float* parameters,
                      std::size_t stride, float* values, float* log_slopes, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(TransformValues)(transform, direction, parameters, stride, values,
                                        log_slopes, count);
}

void transform_backward(const Transform& transform, float* parameters, std::size_t stride,
                        const float* inputs, float* gradients, const float* log_slope_gradients,
                        std::size_t count) {
  HWY_DYNAMIC_DISPATCH(TransformBackward)(transform, parameters, stride, inputs, gradients,
                                          log_slope_gradients, count);
}

}  // namespace unsmear
#endif
