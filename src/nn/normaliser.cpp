#include "unsmear/nn/normaliser.hpp"

#include <functional>

#include "unsmear/nn/stored_networks.hpp"

namespace unsmear {
namespace {

std::string knots_name(const std::string& name, std::size_t condition) {
  return formatted("{}.knots.{}", name, condition);
}

const std::vector<double>& restore_rising(const std::string& name, const TensorFile& file) {
  const auto& values = file.get<double>(name);
  require_sound(values.size() >= 2 &&
                    std::ranges::all_of(values, [](double x) { return std::isfinite(x); }) &&
                    std::ranges::adjacent_find(values, std::greater_equal()) == values.end(),
                name);
  return values;
}

}  // namespace

void Normaliser::map(std::span<const float> conditions, std::span<float> values) const {
  const auto entries = splines.at(conditions);
  const std::size_t count = splines.entries_per_point();
  std::vector<float> sums(features * parameters());
  for (std::size_t event = 0; event < entries.size() / count; ++event) {
    std::ranges::fill(sums, 0.0F);
    for (const auto [index, value] : std::span(entries).subspan(event * count, count)) {
      const float* row = &coefficients[index * sums.size()];
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += value * row[i];
    }
    for (std::size_t feature = 0; feature < features; ++feature) {
      const float* own = &sums[feature * parameters()];
      float& value = values[event * features + feature];
      const double u = (value - own[location]) * std::exp(-own[log_width]);
      double z = own[offset];
      for (std::size_t segment = 0; segment < segments(); ++segment) {
        const double length = length_in(segment, u);
        if (length != 0) z += length * std::exp(own[first_log_slope + segment]);
      }
      value = static_cast<float>(z);
    }
  }
}

void Normaliser::store(const std::string& name, TensorFile& file) const {
  for (std::size_t v = 0; v < splines.variables(); ++v) {
    file.put(knots_name(name, v), splines.knots(v));
  }
  file.put(name + ".joints", joints);
  file.put(name + ".coefficients", coefficients, {splines.size(), features, parameters()});
}

Normaliser Normaliser::restore(const std::string& name, const TensorFile& file,
                               std::size_t features, std::size_t conditions) {
  require_sound(features > 0 && conditions > 0, name);
  std::vector<std::vector<double>> knots(conditions);
  for (std::size_t v = 0; v < conditions; ++v) knots[v] = restore_rising(knots_name(name, v), file);
  Normaliser result{LinearSplines(std::move(knots)), restore_rising(name + ".joints", file),
                    features, file.get<float>(name + ".coefficients")};
  require_sound(
      result.coefficients.size() == result.splines.size() * features * result.parameters() &&
          std::ranges::all_of(result.coefficients, [](float x) { return std::isfinite(x); }),
      name);
  return result;
}

}  // namespace unsmear
