#include "fma_peak.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fma_peak.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {

double RunFmaLoop() {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr int chains = 12, rounds = 2'000'000;
  const hn::ScalableTag<float> d;
  volatile float opaque = 0.5F;
  const auto factor = hn::Set(d, opaque);
  hn::Vec<decltype(d)> sums[chains];
  for (auto& sum : sums) sum = hn::Set(d, opaque);
  for (int i = 0; i < rounds; ++i) {
    HWY_UNROLL(12)
    for (auto& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  for (const auto& sum : sums) opaque = hn::ReduceSum(d, sum);
  return 2.0 * chains * rounds * static_cast<double>(hn::Lanes(d));
}

}  // namespace unsmear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace unsmear {

HWY_EXPORT(RunFmaLoop);

double run_fma_loop() { return HWY_DYNAMIC_DISPATCH(RunFmaLoop)(); }

}  // namespace unsmear
#endif
