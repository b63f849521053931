#pragma once

// A GPU's thread works on one value. These names stand for Highway's, as vectors of one lane, so
// that the CPU's splines and activations compile for the GPU as they are.

#include <cuda_runtime.h>

#include <cmath>
#include <cstddef>

#define UNSMEAR_ONE_LANE
#define HWY_NAMESPACE gpu
#define HWY_INLINE __device__ __forceinline__
#define HWY_ATTR
#define HWY_ASSUME(condition)
#define HWY_BEFORE_NAMESPACE() static_assert(true)
#define HWY_AFTER_NAMESPACE() static_assert(true)

namespace unsmear::gpu {

struct D {};
using V = float;
using Mask = bool;
inline constexpr std::size_t width = 1;

namespace hn {
HWY_INLINE V Abs(V x) { return fabsf(x); }
HWY_INLINE V Neg(V x) { return -x; }
HWY_INLINE V Min(V a, V b) { return fminf(a, b); }
HWY_INLINE V Max(V a, V b) { return fmaxf(a, b); }
HWY_INLINE V Clamp(V x, V low, V high) { return fminf(fmaxf(x, low), high); }
HWY_INLINE V Sqrt(V x) { return sqrtf(x); }
HWY_INLINE V Log(D, V x) { return logf(x); }
HWY_INLINE void SinCos(D, V x, V& sine, V& cosine) { sincosf(x, &sine, &cosine); }
HWY_INLINE V MulAdd(V a, V b, V c) { return fmaf(a, b, c); }
HWY_INLINE V NegMulAdd(V a, V b, V c) { return fmaf(-a, b, c); }
HWY_INLINE V IfThenElse(Mask mask, V yes, V no) { return mask ? yes : no; }
HWY_INLINE V IfThenElseZero(Mask mask, V yes) { return mask ? yes : 0; }
HWY_INLINE V IfThenZeroElse(Mask mask, V no) { return mask ? 0 : no; }
}  // namespace hn

HWY_INLINE V all(float value) { return value; }
HWY_INLINE V load(const float* from) { return *from; }
HWY_INLINE void store(V value, float* to) { *to = value; }
HWY_INLINE V bounded_exp(V x) { return expf(hn::Clamp(x, -40, 40)); }

}  // namespace unsmear::gpu

#include "unsmear/kernels/elementwise-inl.hpp"
#include "unsmear/kernels/transform-inl.hpp"
