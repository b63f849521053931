#include "unsmear/mem/scaler.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {

Scaler Scaler::fit(std::span<const float> rows, std::size_t width) {
  constexpr std::size_t most_rows = 20011;
  const std::size_t count = rows.size() / width, taken = std::min(count, most_rows);
  Scaler scaler{std::vector<float>(width), std::vector<float>(width)};
  std::vector<float> values(taken);
  for (std::size_t i = 0; i < width && taken > 0; ++i) {
    for (std::size_t row = 0; row < taken; ++row) {
      values[row] = rows[row * count / taken * width + i];
    }
    std::ranges::sort(values);
    scaler.centres[i] = values[taken / 2];
    float spread = (values[taken * 84 / 100] - values[taken * 16 / 100]) / 2;
    // A flag, or a column that is mostly padding.
    if (spread < 1e-4F) spread = (values.back() - values.front()) / 2;
    scaler.scales[i] = spread < 1e-4F ? 0 : 1 / spread;
  }
  return scaler;
}

void Scaler::apply(std::span<float> rows) const {
  const std::size_t width = centres.size();
  for (std::size_t first = 0; first < rows.size(); first += width) {
    float* row = &rows[first];
    for (std::size_t i = 0; i < width; ++i) {
      const float scaled = (row[i] - centres[i]) * scales[i];
      row[i] = scaled / (1 + std::abs(scaled) / 8);
    }
  }
}

}  // namespace unsmear
