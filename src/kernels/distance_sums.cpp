#include "unsmear/kernels/distance_sums.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "unsmear/kernels/distance_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace unsmear::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

struct Pairs {
  const double* x;
  const double* y;
  const double* p;
  std::size_t events, columns;
  double* plain;
  double* with_sign;
};

/// Adds the pairs of event k with events from j on to the sums of both, for as long as whole
/// vectors fit before `end`. Returns the first event that is left.
template <class Tag>
HWY_INLINE std::size_t add_pairs(Tag d, const Pairs all, std::size_t k, std::size_t j,
                                 std::size_t end) {
  const auto x = hn::Set(d, all.x[k]), share = hn::Set(d, all.p[k]);
  auto plain = hn::Zero(d), with_sign = hn::Zero(d);
  for (; j + hn::Lanes(d) <= end; j += hn::Lanes(d)) {
    auto square = hn::Zero(d);
    for (std::size_t c = 0; c < all.columns; ++c) {
      const double* column = all.y + c * all.events;
      const auto step = hn::Sub(hn::Set(d, column[k]), hn::LoadU(d, column + j));
      square = hn::MulAdd(step, step, square);
    }
    const auto distance = hn::Sqrt(square), gap = hn::Sub(x, hn::LoadU(d, all.x + j));
    const auto directed =
        hn::IfThenZeroElse(hn::Eq(gap, hn::Zero(d)), hn::CopySignToAbs(distance, gap));
    const auto others = hn::LoadU(d, all.p + j);
    plain = hn::MulAdd(others, distance, plain);
    with_sign = hn::MulAdd(others, directed, with_sign);
    hn::StoreU(hn::MulAdd(share, distance, hn::LoadU(d, all.plain + j)), d, all.plain + j);
    hn::StoreU(hn::NegMulAdd(share, directed, hn::LoadU(d, all.with_sign + j)), d,
               all.with_sign + j);
  }
  all.plain[k] += hn::ReduceSum(d, plain);
  all.with_sign[k] += hn::ReduceSum(d, with_sign);
  return j;
}

void AddDistanceSums(std::span<const double> x, std::span<const double> y,
                     std::span<const double> p, DistanceSums& sums) {
  // A tile stays in the first-level cache while all later events meet it.
  constexpr std::size_t tile = 512;
  const Pairs all{x.data(),
                  y.data(),
                  p.data(),
                  x.size(),
                  y.size() / x.size(),
                  sums.plain.data(),
                  sums.with_sign.data()};
  for (std::size_t first = 0; first < all.events; first += tile) {
    for (std::size_t k = first + 1; k < all.events; ++k) {
      const std::size_t end = std::min(first + tile, k);
      const std::size_t left = add_pairs(hn::ScalableTag<double>(), all, k, first, end);
      if (left < end) add_pairs(hn::CappedTag<double, 1>(), all, k, left, end);
    }
  }
}

}  // namespace unsmear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace unsmear {

HWY_EXPORT(AddDistanceSums);

DistanceSums distance_sums(std::span<const double> x, std::span<const double> y,
                           std::span<const double> p) {
  DistanceSums sums{std::vector<double>(x.size()), std::vector<double>(x.size())};
  if (!x.empty()) HWY_DYNAMIC_DISPATCH(AddDistanceSums)(x, y, p, sums);
  return sums;
}

}  // namespace unsmear
#endif
