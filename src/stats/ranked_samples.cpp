#include "unsmear/stats/ranked_samples.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace unsmear {

RankedSamples::RankedSamples(std::span<const double> truth, std::span<const double> samples,
                             std::size_t per_event)
    : per_event_(per_event),
      truth_(truth.begin(), truth.end()),
      samples_(samples.begin(), samples.end()),
      defined_(truth.size()) {
  double low = std::numeric_limits<double>::max();
  double high = -low;
  for (const auto values : {truth, samples}) {
    for (const double value : values) {
      if (!std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  if (high > low && high - low < 1e-6 * std::abs(high)) {
    for (auto* values : {&truth_, &samples_}) {
      for (double& value : *values) value = std::isfinite(value) ? high : value;
    }
  }
  for (std::size_t row = 0; row < truth.size(); ++row) {
    double* first = samples_.data() + row * per_event;
    double* last =
        std::partition(first, first + per_event, [](double x) { return std::isfinite(x); });
    std::sort(first, last);
    defined_[row] = last - first;
  }
}

void RankedSamples::bin_shares(std::size_t row, std::span<const double> cuts,
                               std::span<double> shares) const {
  std::fill(shares.begin(), shares.end(), 0);
  std::size_t bin = 0;
  for (const double value : samples(row)) {
    while (bin < cuts.size() && value >= cuts[bin]) ++bin;
    shares[bin] += 1;
  }
  shares.back() = static_cast<double>(per_event_ - defined_[row]);
  // Dividing whole counts makes a share of 1 exact, so that it cancels against the truth's.
  for (double& share : shares) share /= static_cast<double>(per_event_);
}

std::size_t bin_of(double value, std::span<const double> cuts) {
  if (!std::isfinite(value)) return cuts.size() + 1;
  return std::upper_bound(cuts.begin(), cuts.end(), value) - cuts.begin();
}

}  // namespace unsmear
