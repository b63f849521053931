#include "unsmear/stats/band.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "unsmear/stats/ranked_samples.hpp"

namespace unsmear {

std::vector<double> network_band(std::span<const std::vector<float>> networks,
                                 std::size_t per_event, WeightedRows rows,
                                 std::span<const double> edges) {
  const auto count = static_cast<double>(networks.size());
  std::vector contents(edges.size() + 2, std::vector<double>(networks.size()));
  std::vector<double> noise(contents.size()), hits(contents.size());
  std::vector<std::size_t> bins(networks.size());
  for (const auto& [row, weight] : rows) {
    const double part = weight / static_cast<double>(per_event);
    for (std::size_t draw = row * per_event; draw < (row + 1) * per_event; ++draw) {
      for (std::size_t n = 0; n < networks.size(); ++n) {
        bins[n] = bin_of(networks[n][draw], edges);
        contents[bins[n]][n] += part;
        ++hits[bins[n]];
      }
      for (const std::size_t bin : bins) {
        const double own = std::exchange(hits[bin], 0);
        noise[bin] += part * part * own * (1 - own / count);
      }
    }
  }

  std::vector<double> band;
  for (std::size_t bin = 1; bin < edges.size(); ++bin) {
    const double mean = std::accumulate(contents[bin].begin(), contents[bin].end(), 0.0) / count;
    double squares = -noise[bin];
    for (const double content : contents[bin]) squares += (content - mean) * (content - mean);
    band.push_back(std::sqrt(std::max(squares, 0.0) / (count - 1)));
  }
  return band;
}

}  // namespace unsmear
