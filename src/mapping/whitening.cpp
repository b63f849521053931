#include "unsmear/mapping/whitening.hpp"

#include "unsmear/base/setting.hpp"
#include "unsmear/base/tensor_file.hpp"

namespace unsmear {

void Whitening::whiten(const double* x, float* z) const {
  for (std::size_t i = 0; i < size(); ++i) {
    double sum = 0;
    for (std::size_t j = 0; j < size(); ++j) sum += matrix[i * size() + j] * (x[j] - mean[j]);
    z[i] = static_cast<float>(sum);
  }
}

void Whitening::colour(const float* z, double* x) const {
  for (std::size_t i = 0; i < size(); ++i) {
    x[i] = mean[i];
    for (std::size_t j = 0; j < size(); ++j) x[i] += inverse[i * size() + j] * z[j];
  }
}

Json Whitening::store(const std::string& name, TensorFile& file) const {
  file.put(name + ".mean", mean);
  file.put(name + ".matrix", matrix, {size(), size()});
  file.put(name + ".inverse", inverse, {size(), size()});
  return {{"log_determinant", log_determinant}};
}

Whitening Whitening::restore(const Setting& json, const std::string& name, const TensorFile& file,
                             std::size_t size) {
  Whitening own{file.get<double>(name + ".mean"), file.get<double>(name + ".matrix"),
                file.get<double>(name + ".inverse"), json["log_determinant"].number()};
  require_sound(
      own.size() == size && own.matrix.size() == size * size && own.inverse.size() == size * size,
      json.path());
  return own;
}

}  // namespace unsmear
