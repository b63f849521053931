#include "unsmear/nn/normaliser.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "unsmear/base/setting.hpp"
#include "unsmear/base/tensor_file.hpp"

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

/// Returns the two splines of one variable that are not 0 at `x`.
std::array<LinearSplines::Entry, 2> splines_at(const std::vector<double>& knots, double x) {
  const auto upper = static_cast<std::uint32_t>(
      std::upper_bound(knots.begin() + 1, knots.end() - 1, x) - knots.begin());
  const auto share = static_cast<float>(
      std::clamp((x - knots[upper - 1]) / (knots[upper] - knots[upper - 1]), 0.0, 1.0));
  return {{{upper - 1, 1 - share}, {upper, share}}};
}

}  // namespace

LinearSplines::LinearSplines(std::vector<std::vector<double>> knots) : knots_(std::move(knots)) {
  constexpr std::size_t max_pair_knots = 7;
  for (const auto& own : knots_) {
    offsets_.push_back(size_);
    size_ += own.size();
    const std::size_t steps = std::min(own.size(), max_pair_knots) - 1;
    auto& coarse = coarse_.emplace_back();
    for (std::size_t k = 0; k <= steps; ++k) {
      coarse.push_back(own[(k * (own.size() - 1) + steps / 2) / steps]);
    }
  }
  for (std::size_t second = 0; second < variables(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      pairs_.push_back({first, second, size_});
      size_ += coarse_[first].size() * coarse_[second].size();
    }
  }
}

std::vector<LinearSplines::Entry> LinearSplines::at(std::span<const float> points) const {
  std::vector<Entry> entries;
  entries.reserve(points.size() / variables() * entries_per_point());
  const auto add = [&](std::size_t index, float value) {
    entries.push_back({static_cast<std::uint32_t>(index), value});
  };
  std::vector<std::array<Entry, 2>> coarse(variables());
  for (std::size_t row = 0; row < points.size(); row += variables()) {
    for (std::size_t v = 0; v < variables(); ++v) {
      for (const auto [k, value] : splines_at(knots_[v], points[row + v])) {
        add(offsets_[v] + k, value);
      }
      coarse[v] = splines_at(coarse_[v], points[row + v]);
    }
    for (const auto& [first, second, offset] : pairs_) {
      for (const auto a : coarse[first]) {
        for (const auto b : coarse[second]) {
          add(offset + a.index * coarse_[second].size() + b.index, a.value * b.value);
        }
      }
    }
  }
  return entries;
}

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
