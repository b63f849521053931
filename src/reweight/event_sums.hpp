#pragma once

#include <functional>
#include <span>
#include <vector>

#include "unsmear/kernels/simd_batch.hpp"
#include "unsmear/reweight/basis.hpp"

// Sums over events, in single precision on SIMD batches and in double precision across them. They
// do not depend on the number of threads.

namespace unsmear {

/// A basis's functions of some events.
struct Functions {
  const Basis& basis;
  const PlacedEvents& events;
  std::span<const double> at = {};  ///< The coefficients at which the peaks are differentiated.

  [[nodiscard]] std::size_t size() const { return basis.size(); }
  /// Writes the SIMD batch of the events from `batch` × `lanes` on.
  void fill(std::size_t batch, float* out) const;
};

constexpr std::size_t simd_batches_of(std::size_t events) { return round_up(events) / lanes; }

/// Returns Σ a bᵀ over the lanes of so many SIMD batches. `fill(batch, a, b)` writes them, on any
/// thread.
DenseMatrix sum_of_products(std::size_t batches, std::size_t a_size, std::size_t b_size,
                            const std::function<void(std::size_t, float*, float*)>& fill);

/// Returns Σ a aᵀ, at half the cost.
DenseMatrix sum_of_squares(std::size_t batches, std::size_t size,
                           const std::function<void(std::size_t, float*)>& fill);

/// Returns Σ weight × f fᵀ, for weights that are not negative.
DenseMatrix sum_of_squares(const Functions& f, std::span<const double> weights);

/// Returns Σ weight × f.
std::vector<double> sums_of(const Functions& f, std::span<const double> weights);

/// Returns Σ weight(event, k) × f, in row k of `count`.
DenseMatrix sums_of(const Functions& f, std::size_t count,
                    const std::function<double(std::size_t, std::size_t)>& weight);

/// Multiplies a SIMD batch of so many `rows` by its events' weights. `out` may be `in`.
void weigh_simd_batch(const float* in, std::size_t rows, std::span<const double> weights,
                      std::size_t batch, float* out);

/// Returns each row of `coefficients` times f, for every event: the first row's values, then the
/// second's.
std::vector<float> values_of(const Functions& f, const DenseMatrix& coefficients);

/// Returns w = exp(coefficients · f) of each event, with the peaks' own factors. Further
/// coefficients are ignored.
std::vector<double> weight_factors(const Basis& basis, const PlacedEvents& events,
                                   std::span<const double> coefficients);

/// Rows that share a key are one event, and fluctuate together.
class EventGroups {
 public:
  /// Without keys, each of the `rows` is an event.
  EventGroups(std::size_t rows, std::span<const std::uint64_t> keys);

  [[nodiscard]] std::size_t simd_batches() const;
  /// Returns the rows of the event in this lane of this SIMD batch, rising. There are none beyond
  /// the last event.
  [[nodiscard]] std::span<const std::size_t> rows(std::size_t batch, std::size_t lane) const;

  /// Writes the SIMD batch of each event's Σ weight × f, over the rows from `first` on that f has.
  void fill(const Functions& f, std::span<const double> weights, std::size_t batch, float* out,
            std::size_t first = 0) const;

 private:
  std::vector<std::size_t> order_, starts_;
};

}  // namespace unsmear
