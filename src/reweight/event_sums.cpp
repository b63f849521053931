#include "unsmear/reweight/event_sums.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/parallel.hpp"
#include "unsmear/kernels/dense.hpp"

namespace unsmear {
namespace {

/// A product takes a block of SIMD batches at once, and a run of blocks is added in single
/// precision.
constexpr std::size_t block_batches = 4, run_batches = 64, max_strands = 16;

using Lanes = std::array<float, lanes>;

void scale_lanes(const float* in, std::size_t rows, const Lanes& factors, float* out) {
  for (std::size_t row = 0; row < rows; ++row, in += lanes, out += lanes) {
#pragma omp simd
    for (std::size_t lane = 0; lane < lanes; ++lane) out[lane] = factors[lane] * in[lane];
  }
}

/// One thread's room for a block's two factors, and for the sums of its run.
struct Block {
  Floats a, b, scratch, sums;
};

/// Returns the sum of what `add(first batch, batches, block)` adds to `block.sums`.
DenseMatrix sum_of_blocks(std::size_t batches, std::size_t a_size, std::size_t b_size,
                          const std::function<void(std::size_t, std::size_t, Block&)>& add) {
  const std::size_t runs = (batches + run_batches - 1) / run_batches;
  const std::size_t strands = std::clamp<std::size_t>(runs / 2, 1, max_strands);
  std::vector<DenseMatrix> parts(strands, DenseMatrix(a_size, b_size));
  parallel_for(strands, [&](std::size_t strand) {
    Block block{Floats(block_batches * a_size * lanes), Floats(block_batches * b_size * lanes),
                Floats(block_batches * lanes * lanes), Floats(a_size * (b_size + 1) + lanes)};
    for (std::size_t run = strand; run < runs; run += strands) {
      const std::size_t end = std::min(batches, (run + 1) * run_batches);
      for (std::size_t first = run * run_batches; first < end; first += block_batches)
        add(first, std::min(block_batches, end - first), block);
      auto& total = parts[strand].values;
      std::transform(total.begin(), total.end(), block.sums.begin(), total.begin(), std::plus());
      std::ranges::fill(block.sums, 0.0F);
    }
  });
  for (const auto& part : std::span(parts).subspan(1)) parts[0] += part;
  return std::move(parts[0]);
}

}  // namespace

void Functions::fill(std::size_t batch, float* out) const {
  std::array<std::size_t, lanes> rows{};
  std::iota(rows.begin(), rows.end(), batch * lanes);
  basis.fill(events, std::span(rows).first(std::min(lanes, events.events - batch * lanes)), at,
             out);
}

DenseMatrix sum_of_products(std::size_t batches, std::size_t a_size, std::size_t b_size,
                            const std::function<void(std::size_t, float*, float*)>& fill) {
  return sum_of_blocks(batches, a_size, b_size,
                       [&](std::size_t first, std::size_t count, Block& own) {
                         for (std::size_t i = 0; i < count; ++i)
                           fill(first + i, &own.a[i * a_size * lanes], &own.b[i * b_size * lanes]);
                         accumulate_gradient(own.a.data(), a_size, own.b.data(), b_size, count,
                                             own.scratch.data(), own.sums.data());
                       });
}

DenseMatrix sum_of_squares(std::size_t batches, std::size_t size,
                           const std::function<void(std::size_t, float*)>& fill) {
  auto sums =
      sum_of_blocks(batches, size, size, [&](std::size_t first, std::size_t count, Block& own) {
        for (std::size_t i = 0; i < count; ++i) fill(first + i, &own.a[i * size * lanes]);
        accumulate_squares(own.a.data(), size, count, own.scratch.data(), own.sums.data());
      });
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < i; ++j) sums(j, i) = sums(i, j);
  }
  return sums;
}

DenseMatrix sum_of_squares(const Functions& f, std::span<const double> weights) {
  std::vector<double> roots(weights.size());
  std::ranges::transform(weights, roots.begin(), [](double weight) { return std::sqrt(weight); });
  return sum_of_squares(simd_batches_of(roots.size()), f.size(),
                        [&](std::size_t batch, float* out) {
                          f.fill(batch, out);
                          weigh_simd_batch(out, f.size(), roots, batch, out);
                        });
}

std::vector<double> sums_of(const Functions& f, std::span<const double> weights) {
  return sums_of(f, 1, [&](std::size_t event, std::size_t) { return weights[event]; }).values;
}

DenseMatrix sums_of(const Functions& f, std::size_t count,
                    const std::function<double(std::size_t, std::size_t)>& weight) {
  const std::size_t events = f.events.events;
  return sum_of_products(simd_batches_of(events), count, f.size(),
                         [&](std::size_t batch, float* weights, float* values) {
                           f.fill(batch, values);
                           for (std::size_t i = 0; i < count * lanes; ++i) {
                             const std::size_t event = batch * lanes + i % lanes;
                             weights[i] =
                                 event < events ? static_cast<float>(weight(event, i / lanes)) : 0;
                           }
                         });
}

void weigh_simd_batch(const float* in, std::size_t rows, std::span<const double> weights,
                      std::size_t batch, float* out) {
  Lanes own{};
  const auto left = weights.subspan(batch * lanes);
  std::ranges::copy(left.first(std::min(lanes, left.size())), own.begin());
  scale_lanes(in, rows, own, out);
}

std::vector<float> values_of(const Functions& f, const DenseMatrix& coefficients) {
  const std::size_t events = f.events.events, count = coefficients.rows;
  const std::vector<float> matrix(coefficients.values.begin(), coefficients.values.end());
  std::vector<float> values(count * events);
  parallel_ranges(simd_batches_of(events), run_batches,
                  [&](std::size_t first, std::size_t batches) {
                    Floats in(f.size() * lanes), out(count * lanes);
                    for (std::size_t batch = first; batch < first + batches; ++batch) {
                      f.fill(batch, in.data());
                      multiply_simd_batch({matrix.data(), count, f.size(), coefficients.columns},
                                          in.data(), {}, out.data());
                      for (std::size_t k = 0; k < count; ++k) {
                        std::copy_n(&out[k * lanes], std::min(lanes, events - batch * lanes),
                                    &values[k * events + batch * lanes]);
                      }
                    }
                  });
  return values;
}

std::vector<double> weight_factors(const Basis& basis, const PlacedEvents& events,
                                   std::span<const double> coefficients) {
  // The rate may be far from 0, and is added in double precision.
  DenseMatrix linear(1, basis.size());
  for (std::size_t k = basis.first_linear(); k < basis.size(); ++k) linear(0, k) = coefficients[k];
  const auto logs = values_of({basis, events}, linear);
  std::vector<double> factors(events.events);
  parallel_for(events.events, 1 << 14, [&](std::size_t e) {
    factors[e] = std::exp(coefficients[0] + logs[e]) * basis.peak_factor(events, e, coefficients);
  });
  return factors;
}

EventGroups::EventGroups(std::size_t rows, std::span<const std::uint64_t> keys) : order_(rows) {
  std::iota(order_.begin(), order_.end(), 0);
  if (!keys.empty())
    std::ranges::stable_sort(order_, {}, [&](std::size_t row) { return keys[row]; });
  for (std::size_t i = 0; i < rows; ++i) {
    if (i == 0 || keys.empty() || keys[order_[i]] != keys[order_[i - 1]]) starts_.push_back(i);
  }
  starts_.push_back(rows);
}

std::size_t EventGroups::simd_batches() const { return simd_batches_of(starts_.size() - 1); }

std::span<const std::size_t> EventGroups::rows(std::size_t batch, std::size_t lane) const {
  const std::size_t event = batch * lanes + lane;
  if (event + 1 >= starts_.size()) return {};
  return std::span(order_).subspan(starts_[event], starts_[event + 1] - starts_[event]);
}

// The events' first rows make one SIMD batch, their second rows the next, and so on.
void EventGroups::fill(const Functions& f, std::span<const double> weights, std::size_t batch,
                       float* out, std::size_t first) const {
  const std::size_t size = f.size();
  thread_local Floats buffer;
  float* const values = at_least(buffer, size * lanes);
  std::fill_n(out, size * lanes, 0.0F);
  for (std::size_t layer = 0;; ++layer) {
    std::array<std::size_t, lanes> taken{}, lane_of{};
    Lanes own{};
    std::size_t count = 0;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      auto all = rows(batch, lane);
      all = {std::ranges::lower_bound(all, first), all.end()};
      if (layer >= all.size() || all[layer] - first >= f.events.events) continue;
      taken[count] = all[layer] - first;
      own[count] = static_cast<float>(weights[taken[count]]);
      lane_of[count++] = lane;
    }
    if (count == 0) return;
    f.basis.fill(f.events, {taken.data(), count}, f.at, values);
    if (layer == 0 && count == lanes) {
      scale_lanes(values, size, own, out);
      continue;
    }
    for (std::size_t k = 0; k < size; ++k) {
      for (std::size_t i = 0; i < count; ++i)
        out[k * lanes + lane_of[i]] += own[i] * values[k * lanes + i];
    }
  }
}

}  // namespace unsmear
