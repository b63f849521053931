// Included once for each SIMD target, so it has Highway's toggling guard. A GPU's kernels bring
// their own vectors, of one lane, and with them use the same formulas as the CPU's.
#if defined(UNSMEAR_KERNELS_MATH_INL) == defined(HWY_TARGET_TOGGLE) && !defined(UNSMEAR_ONE_LANE)
#ifdef UNSMEAR_KERNELS_MATH_INL
#undef UNSMEAR_KERNELS_MATH_INL
#else
#define UNSMEAR_KERNELS_MATH_INL
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "unsmear/kernels/simd_batch.hpp"

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using D = hn::CappedTag<float, lanes / 2>;
using V = hn::Vec<D>;
using Mask = hn::Mask<D>;
inline constexpr std::size_t width = hn::MaxLanes(D());

HWY_INLINE V all(float value) { return hn::Set(D(), value); }
HWY_INLINE V load(const float* from) { return hn::LoadU(D(), from); }
HWY_INLINE void store(V value, float* to) { hn::StoreU(value, D(), to); }

/// eˣ with x limited to ±40, in half the instructions of Highway's, which also handles overflow.
/// It is 2ⁿ eʳ with |r| ≤ ln 2 / 2, where the Taylor series to r⁶ is good to 2e-7. The limit keeps
/// results and their squares clear of the slow subnormal numbers.
HWY_INLINE V bounded_exp(V x) {
  const hn::RebindToSigned<D> di;
  x = hn::Clamp(x, all(-40), all(40));
  const V rounder = all(0x1.8p23F);  // Adding it leaves the nearest integer in the lowest bits.
  const V shifted = hn::MulAdd(x, all(1.44269504F), rounder);
  const V r = hn::NegMulAdd(shifted - rounder, all(0.693147181F), x);
  V series = hn::MulAdd(r, all(1.0F / 720), all(1.0F / 120));
  series = hn::MulAdd(series, r, all(1.0F / 24));
  series = hn::MulAdd(series, r, all(1.0F / 6));
  series = hn::MulAdd(series, r, all(0.5F));
  series = hn::MulAdd(series, r, all(1));
  series = hn::MulAdd(series, r, all(1));
  return hn::BitCast(D(), hn::BitCast(di, series) + hn::ShiftLeft<23>(hn::BitCast(di, shifted)));
}

}  // namespace unsmear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
