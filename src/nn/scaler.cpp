#include "unsmear/nn/scaler.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/quantile.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/tensor_file.hpp"

namespace unsmear {

Scaler Scaler::fit(std::span<const float> rows, std::size_t width) {
  constexpr std::size_t max_rows = 20011;
  const std::size_t count = rows.size() / width, taken = std::min(count, max_rows);
  Scaler scaler{std::vector<float>(width), std::vector<float>(width)};
  std::vector<double> values(taken);
  for (std::size_t i = 0; i < width && taken > 0; ++i) {
    for (std::size_t row = 0; row < taken; ++row) {
      values[row] = rows[row * count / taken * width + i];
    }
    const auto at = [&](double share) { return static_cast<float>(quantile(values, share)); };
    scaler.centres[i] = at(0.5);
    float spread = (at(0.84) - at(0.16)) / 2;
    // A flag, or a column that is mostly padding.
    if (spread < 1e-4F) spread = (static_cast<float>(std::ranges::max(values)) - at(0)) / 2;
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

void Scaler::store(const std::string& name, TensorFile& file) const {
  file.put(name + ".centres", centres);
  file.put(name + ".scales", scales);
}

Scaler Scaler::restore(const std::string& name, const TensorFile& file, std::size_t width) {
  Scaler scaler{file.get<float>(name + ".centres"), file.get<float>(name + ".scales")};
  require_sound(scaler.centres.size() == width && scaler.scales.size() == width, name);
  return scaler;
}

}  // namespace unsmear
