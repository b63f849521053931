#include "unsmear/kernels/distance_correlation.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>
#include <vector>

#include "unsmear/base/errors.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "unsmear/kernels/distance_correlation.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// With the shares p = w / Σw, the distances b_kj = |y_k − y_j|, their row sums b_k = Σ_j p_j b_kj,
// the mean b = Σ p_k b_k, and the signs s_kj = sign(x_k − x_j):
//
//   ∂dCov²/∂x_k = 2 p_k Σ_j p_j s_kj (b_kj − b_k − b_j + b).
//
// dCov² is homogeneous of degree 1 in x, so by Euler's theorem it is Σ x_k ∂dCov²/∂x_k: the
// gradient gives the value. With the events in the order of x, all but T_k = Σ_j p_j s_kj b_kj are
// prefix sums.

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
                     std::span<const double> p, std::span<double> plain,
                     std::span<double> with_sign) {
  // A tile stays in the first-level cache while all later events meet it.
  constexpr std::size_t tile = 512;
  const Pairs all{x.data(),     y.data(),        p.data(), x.size(), y.size() / x.size(),
                  plain.data(), with_sign.data()};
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
namespace {

using Values = std::vector<double>;

/// For each event k, sums over all events j of the Euclidean distance b_kj between their y.
struct DistanceSums {
  Values plain;      ///< Σ p_j b_kj.
  Values with_sign;  ///< Σ p_j sign(x_k − x_j) b_kj.
};

HWY_EXPORT(AddDistanceSums);

/// `y` holds one column after the other. It takes O(n²) time and O(n) memory.
DistanceSums distance_sums(const Values& x, const Values& y, const Values& p) {
  DistanceSums sums{Values(x.size()), Values(x.size())};
  HWY_DYNAMIC_DISPATCH(AddDistanceSums)(x, y, p, sums.plain, sums.with_sign);
  return sums;
}

struct Keyed {
  double value;
  std::size_t index;

  bool operator<(const Keyed& other) const { return value < other.value; }
};

/// Calls `visit(first, last)` for each run of equal values.
template <class Visit>
void for_each_tie(const Values& sorted, const Visit& visit) {
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = last) {
    while (last < sorted.size() && sorted[last] == sorted[first]) ++last;
    visit(first, last);
  }
}

/// Σ_j sign(v_k − v_j) term(j), for rising v.
template <class Term>
Values signed_sums(const Values& sorted, const Term& term) {
  double total = 0, below = 0;
  for (std::size_t j = 0; j < sorted.size(); ++j) total += term(j);
  Values sums(sorted.size());
  for_each_tie(sorted, [&](std::size_t first, std::size_t last) {
    const double before = below;
    for (std::size_t j = first; j < last; ++j) below += term(j);
    std::fill_n(&sums[first], last - first, before - (total - below));
  });
  return sums;
}

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Σ_j p_j |v_k − v_j|, for rising v.
Values row_sums(const Values& sorted, const Values& p) {
  Values sums(sorted.size());
  const double mean = dot(p, sorted);
  double share = 0, moment = 0;
  for (std::size_t k = 0; k < sorted.size(); ++k) {
    sums[k] = sorted[k] * (2 * share - 1) - (2 * moment - mean);
    share += p[k];
    moment += p[k] * sorted[k];
  }
  return sums;
}

/// Moves the origin of each column to its mean, and divides all by a power of two near their
/// extent, so that no square overflows and no offset costs digits. Returns that divisor, or 0 where
/// all columns are constant.
double centre(Values& columns, const Values& p) {
  double extent = 0;
  for (std::size_t first = 0; first < columns.size(); first += p.size()) {
    const std::span column(&columns[first], p.size());
    const auto [low, high] = std::ranges::minmax(column);
    const double mean = std::clamp(dot(p, column), low, high);
    for (double& value : column) value -= mean;
    extent = std::max(extent, high - low);
  }
  if (extent == 0) return 0;
  const double divisor = std::ldexp(1.0, std::ilogb(extent));
  for (double& value : columns) value /= divisor;
  return divisor;
}

/// Sums of p and of p y over the events that were added, by their rank in y (Fenwick 1994).
class RankedSums {
 public:
  explicit RankedSums(std::size_t size) : nodes_(size + 1) {}

  void add(std::size_t rank, double p, double y) {
    for (std::size_t i = rank + 1; i < nodes_.size(); i += i & (~i + 1)) {
      nodes_[i].share += p;
      nodes_[i].moment += p * y;
    }
    all_.share += p;
    all_.moment += p * y;
  }

  /// Σ_j p_j |y − y_j| over them.
  [[nodiscard]] double distance(std::size_t rank, double y) const {
    Node below;
    for (std::size_t i = rank; i > 0; i &= i - 1) {
      below.share += nodes_[i].share;
      below.moment += nodes_[i].moment;
    }
    return y * (2 * below.share - all_.share) - (2 * below.moment - all_.moment);
  }

 private:
  struct Node {
    double share = 0;
    double moment = 0;
  };
  std::vector<Node> nodes_;
  Node all_;
};

/// Computes `distance_sums` for one column, in O(n log n) time. x rises.
DistanceSums sorted_distance_sums(const Values& x, const Values& y, const Values& p) {
  const std::size_t n = x.size();
  DistanceSums sums{Values(n), Values(n)};
  std::vector<std::size_t> ranks(n);
  {
    std::vector<Keyed> order(n);
    for (std::size_t k = 0; k < n; ++k) order[k] = {y[k], k};
    std::sort(order.begin(), order.end());
    Values sorted(n), shares(n);
    for (std::size_t rank = 0; rank < n; ++rank) {
      ranks[order[rank].index] = rank;
      sorted[rank] = order[rank].value;
      shares[rank] = p[order[rank].index];
    }
    const auto rows = row_sums(sorted, shares);
    for (std::size_t k = 0; k < n; ++k) sums.plain[k] = rows[ranks[k]];
  }
  // T_k is the sum over smaller x, less what remains of b_k after the sum over x up to x_k.
  RankedSums earlier(n);
  for_each_tie(x, [&](std::size_t first, std::size_t last) {
    for (auto k = first; k < last; ++k) sums.with_sign[k] = earlier.distance(ranks[k], y[k]);
    for (auto k = first; k < last; ++k) earlier.add(ranks[k], p[k], y[k]);
    for (auto k = first; k < last; ++k) {
      const double up_to = last - first == 1 ? sums.with_sign[k] : earlier.distance(ranks[k], y[k]);
      sums.with_sign[k] -= sums.plain[k] - up_to;
    }
  });
  return sums;
}

/// Returns dCov² of a variable with itself, from its centred columns and row sums: ⟨b²⟩ is twice
/// the variance.
double distance_variance(const Values& columns, const Values& rows, const Values& p) {
  const double mean = dot(p, rows);
  double sum = mean * mean;
  for (std::size_t k = 0; k < p.size(); ++k) sum -= 2 * p[k] * rows[k] * rows[k];
  for (std::size_t first = 0; first < columns.size(); first += p.size()) {
    const std::span column(&columns[first], p.size());
    const double offset = dot(p, column);
    for (std::size_t k = 0; k < p.size(); ++k) {
      sum += 2 * p[k] * (column[k] - offset) * (column[k] - offset);
    }
  }
  return sum;
}

/// Returns ∂dCov²/∂x_k at fixed y.
Values covariance_gradient(const Values& x, const Values& p, const Values& signs,
                           const DistanceSums& y) {
  const double mean = dot(p, y.plain);
  Values gradient = signed_sums(x, [&](std::size_t j) { return p[j] * y.plain[j]; });
  for (std::size_t k = 0; k < x.size(); ++k) {
    gradient[k] = 2 * p[k] * (y.with_sign[k] - (y.plain[k] - mean) * signs[k] - gradient[k]);
  }
  return gradient;
}

}  // namespace

double squared_distance_correlation(std::span<const double> x, std::span<const double> y,
                                    std::span<const double> weights, std::span<double> gradient) {
  if (x.empty()) return 0;
  const std::size_t width = y.size() / x.size();
  assert(width > 0 && y.size() == width * x.size());
  assert(weights.empty() || weights.size() == x.size());
  assert(gradient.empty() || gradient.size() == x.size());
  for (const auto values : {x, y, weights}) {
    if (std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) continue;
    std::ranges::fill(gradient, NAN);
    return NAN;
  }
  std::ranges::fill(gradient, 0.0);

  std::vector<Keyed> order;
  order.reserve(x.size());
  double total = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double weight = weights.empty() ? 1 : weights[i];
    if (weight != 0) order.push_back({x[i], i});
    total += weight;
  }
  if (!(total > 0)) {
    throw InputError("a distance correlation needs weights with a positive sum, not {}", total);
  }
  std::sort(order.begin(), order.end());
  const std::size_t n = order.size();
  Values xs(n), ys(n * width), p(n);
  for (std::size_t k = 0; k < n; ++k) {
    const std::size_t i = order[k].index;
    xs[k] = x[i];
    p[k] = (weights.empty() ? 1 : weights[i]) / total;
    for (std::size_t d = 0; d < width; ++d) ys[d * n + k] = y[i * width + d];
  }
  const double scale = centre(xs, p);
  if (scale == 0 || centre(ys, p) == 0) return 0;

  const auto of_y = width == 1 ? sorted_distance_sums(xs, ys, p) : distance_sums(xs, ys, p);
  DistanceSums of_x{row_sums(xs, p), xs};
  const double mean = dot(p, xs);
  for (double& value : of_x.with_sign) value -= mean;
  const double x_variance = distance_variance(xs, of_x.plain, p);
  const double y_variance = distance_variance(ys, of_y.plain, p);
  if (!(x_variance > 0 && y_variance > 0)) return 0;

  const auto signs = signed_sums(xs, [&](std::size_t j) { return p[j]; });
  const auto cross = covariance_gradient(xs, p, signs, of_y);
  const double norm = std::sqrt(x_variance * y_variance), value = dot(xs, cross) / norm;
  if (!gradient.empty()) {
    // Half the gradient of dCov²(x, x).
    const auto own = covariance_gradient(xs, p, signs, of_x);
    for (std::size_t k = 0; k < n; ++k) {
      gradient[order[k].index] = (cross[k] / norm - value * own[k] / x_variance) / scale;
    }
  }
  return std::clamp(value, 0.0, 1.0);
}

}  // namespace unsmear
#endif
