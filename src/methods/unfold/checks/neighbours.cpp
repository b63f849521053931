#include "unsmear/unfold/checks/neighbours.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace unsmear {
namespace {

/// Returns each query's squared distance to its `rank`-th nearest row, counted from 0.
std::vector<float> nearest(std::span<const float> queries, std::span<const float> rows,
                           std::size_t width, std::size_t rank) {
  constexpr std::size_t block = 256;
  const std::size_t count = queries.size() / width, total = rows.size() / width;
  std::vector<float> best(count * (rank + 1), INFINITY), columns(width * block);
  for (std::size_t first = 0; first < total; first += block) {
    const std::size_t size = std::min(block, total - first);
    for (std::size_t i = 0; i < size * width; ++i)
      columns[i % width * block + i / width] = rows[first * width + i];
    for (std::size_t q = 0; q < count; ++q) {
      std::array<float, block> distances{};
      for (std::size_t d = 0; d < width; ++d) {
        const float value = queries[q * width + d];
        const float* column = &columns[d * block];
        for (std::size_t j = 0; j < block; ++j)
          distances[j] += (column[j] - value) * (column[j] - value);
      }
      const auto own = std::span(best).subspan(q * (rank + 1), rank + 1);
      for (const float distance : std::span(distances).first(size)) {
        if (!(distance < own[rank])) continue;
        own[rank] = distance;
        std::ranges::sort(own);
      }
    }
  }
  std::vector<float> result(count);
  for (std::size_t q = 0; q < count; ++q) result[q] = best[q * (rank + 1) + rank];
  return result;
}

/// Both samples fluctuate, which about doubles the binomial variance.
Estimate share(std::size_t hits, std::size_t count, double exact) {
  const auto n = static_cast<double>(count), value = static_cast<double>(hits) / n;
  return {value, std::sqrt(2 * std::max(value * (1 - value), exact * (1 - exact)) / n)};
}

}  // namespace

NeighbourTests neighbour_tests(std::span<const float> held_out, std::span<const float> generated,
                               std::span<const float> training, std::size_t width) {
  // An event is its own nearest neighbour.
  const auto radii = nearest(held_out, held_out, width, 5),
             reach = nearest(held_out, generated, width, 0);
  std::size_t covered = 0;
  for (std::size_t i = 0; i < radii.size(); ++i) covered += reach[i] <= radii[i] ? 1 : 0;
  NeighbourTests tests{share(covered, radii.size(), NeighbourTests::exact_coverage)};
  if (training.empty()) return tests;

  auto usual = nearest(held_out, training, width, 0);
  std::ranges::sort(usual);
  const float limit = usual[usual.size() / 100];
  tests.copies = share(std::ranges::count_if(nearest(generated, training, width, 0),
                                             [&](float d) { return d < limit; }),
                       usual.size(), NeighbourTests::exact_copies);
  return tests;
}

}  // namespace unsmear
