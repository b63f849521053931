#include "unsmear/nn/linear_splines.hpp"

#include <algorithm>
#include <array>

namespace unsmear {
namespace {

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

}  // namespace unsmear
