#include "unsmear/nn/weight_spread.hpp"

#include <numeric>

namespace unsmear {

std::vector<float> WeightSpread::draw(std::vector<float> means, Random random) const {
  for (const auto& [weight, left, right, widths] : layers) {
    const std::size_t rows = weight.shape[0], inputs = weight.shape[1], columns = inputs + 1;
    std::vector<double> noise(widths.begin(), widths.end());
    for (double& value : noise) value *= random.normal();
    for (std::size_t i = 0; i < rows; ++i) {
      std::vector<double> row(columns);
      for (std::size_t k = 0; k < rows; ++k) {
        for (std::size_t j = 0; j < columns; ++j) {
          row[j] += left[i * rows + k] * noise[k * columns + j];
        }
      }
      for (std::size_t j = 0; j < columns; ++j) {
        const std::size_t place = j < inputs ? weight.offset + i * inputs + j : weight.end() + i;
        means[place] += static_cast<float>(
            std::inner_product(row.begin(), row.end(), &right[j * columns], 0.0));
      }
    }
  }
  return means;
}

}  // namespace unsmear
