#include "unsmear/kernels/transform.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "unsmear/kernels/transform.cpp"
#include <hwy/foreach_target.h>

#include "unsmear/kernels/transform-inl.hpp"

#if HWY_ONCE
namespace unsmear {

HWY_EXPORT(apply_transform);
HWY_EXPORT(transform_gradient);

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

}  // namespace unsmear
#endif
