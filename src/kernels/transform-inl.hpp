// `transform_values` and `transform_backward` on SIMD vectors.
// Included once for each SIMD target, so it has Highway's toggling guard.
#if defined(UNSMEAR_KERNELS_TRANSFORM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef UNSMEAR_KERNELS_TRANSFORM_INL
#undef UNSMEAR_KERNELS_TRANSFORM_INL
#else
#define UNSMEAR_KERNELS_TRANSFORM_INL
#endif

#include "unsmear/kernels/cubic_spline-inl.hpp"
#include "unsmear/kernels/spline-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {

struct Affine {
  V shift, tanh, log_scale;

  HWY_INLINE Affine(const Transform& t, const float* parameters, std::size_t stride)
      : shift(load(parameters)),
        tanh(all(1) -
             all(2) / (bounded_exp(load(parameters + stride) * all(2 / t.clamp)) + all(1))),
        log_scale(tanh * all(t.clamp)) {}
};

template <class Curve, bool ToData>
HWY_INLINE void transform_all(const Transform& t, const float* parameters, std::size_t stride,
                              float* values, float* log_dets, std::size_t count) {
  for (std::size_t i = 0; i < count; i += width) {
    V value = load(values + i);
    V log_det = all(0);
    if (!ToData && t.has_affine()) {
      const Affine affine(t, parameters + i, stride);
      value = (value - affine.shift) * bounded_exp(affine.log_scale);
      log_det = affine.log_scale;
    }
    if (t.has_spline()) {
      const Curve spline(t, parameters + t.affine_parameters() * stride + i, stride, value, ToData);
      value = hn::IfThenElse(spline.inside, ToData ? spline.data() : spline.latent(), value);
      if (log_dets != nullptr) log_det = log_det + spline.log_det();
    }
    if (ToData && t.has_affine()) {
      const Affine affine(t, parameters + i, stride);
      value = hn::MulAdd(value, bounded_exp(hn::Neg(affine.log_scale)), affine.shift);
      log_det = log_det + affine.log_scale;
    }
    store(value, values + i);
    if (log_dets != nullptr) store(log_det, log_dets + i);
  }
}

template <class Curve>
HWY_INLINE void backward_all(const Transform& t, float* parameters, std::size_t stride,
                             const float* inputs, float* gradients, const float* log_det_gradients,
                             std::size_t count) {
  for (std::size_t i = 0; i < count; i += width) {
    V value = load(inputs + i);
    V gradient = load(gradients + i);
    const V d_log = load(log_det_gradients + i);
    V scale = all(1), tanh = all(0);
    if (t.has_affine()) {
      const Affine affine(t, parameters + i, stride);
      scale = bounded_exp(affine.log_scale);
      tanh = affine.tanh;
      value = (value - affine.shift) * scale;
    }
    if (t.has_spline()) {
      float* own = parameters + t.affine_parameters() * stride + i;
      gradient = Curve(t, own, stride, value, false).backward(t, own, stride, gradient, d_log);
    }
    if (t.has_affine()) {
      store(hn::MulAdd(gradient, value, d_log) * hn::NegMulAdd(tanh, tanh, all(1)),
            parameters + stride + i);
      gradient = gradient * scale;
      store(hn::Neg(gradient), parameters + i);
    }
    store(gradient, gradients + i);
  }
}

HWY_INLINE void apply_transform(const Transform& t, Direction direction, const float* parameters,
                                std::size_t stride, float* values, float* log_dets,
                                std::size_t count) {
  const bool to_data = direction == Direction::to_data;
  if (t.spline == SplineKind::cubic && to_data) {
    transform_all<CubicSpline, true>(t, parameters, stride, values, log_dets, count);
  } else if (t.spline == SplineKind::cubic) {
    transform_all<CubicSpline, false>(t, parameters, stride, values, log_dets, count);
  } else if (to_data) {
    transform_all<Spline, true>(t, parameters, stride, values, log_dets, count);
  } else {
    transform_all<Spline, false>(t, parameters, stride, values, log_dets, count);
  }
}

HWY_INLINE void transform_gradient(const Transform& t, float* parameters, std::size_t stride,
                                   const float* inputs, float* gradients,
                                   const float* log_det_gradients, std::size_t count) {
  if (t.spline == SplineKind::cubic) {
    backward_all<CubicSpline>(t, parameters, stride, inputs, gradients, log_det_gradients, count);
  } else {
    backward_all<Spline>(t, parameters, stride, inputs, gradients, log_det_gradients, count);
  }
}

}  // namespace unsmear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
