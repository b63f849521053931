#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/normal.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/xsec/reco_agreement.hpp"

namespace unsmear {
namespace {

/// A condition's quantile has so many bits.
constexpr int level_bits = 6;
/// In one, two and three dimensions: the bits of the finest and the coarsest bins, and how many of
/// the first conditions take part.
struct GridKind {
  int finest, coarsest;
  std::size_t max_conditions;
};
constexpr GridKind grid_kinds[] = {{6, 4, 1000}, {4, 2, 40}, {3, 2, 10}};
constexpr double min_in_cell = 5;

/// Σ w and its variance.
struct Tally {
  double sum = 0, variance = 0;

  Tally& operator+=(const Tally& more) {
    sum += more.sum, variance += more.variance;
    return *this;
  }
};
/// The tallies of the data and of the prediction.
using GridCell = std::array<Tally, 2>;

/// Returns each row's part in a sample whose weights add up to 1.
std::vector<Tally> tallies_of(const InputRows& rows) {
  const double total = sum_of(rows.weights);
  const auto gross = rows.gross_weights();
  std::vector<Tally> tallies;
  tallies.reserve(rows.keys.size());
  for (std::size_t e = 0; e < rows.keys.size(); ++e) {
    const double weight = rows.weights[e];
    tallies.push_back({weight / total, std::abs(weight) * gross[e] / (total * total)});
  }
  return tallies;
}

class Grids {
 public:
  Grids(const InputRows& data, const InputRows& predicted, std::size_t width)
      : tallies_{tallies_of(data), tallies_of(predicted)}, levels_(width) {
    for (std::size_t sample = 0; sample < 2; ++sample) {
      for (const auto& own : tallies_[sample]) typical_[sample] += own.variance;
    }
    parallel_for(width, [&](std::size_t i) {
      std::vector<float> values;
      for (const auto* rows : {&data, &predicted}) {
        for (std::size_t at = i; at < rows->inputs.size(); at += width)
          values.push_back(rows->inputs[at]);
      }
      std::vector<float> sorted;
      for (std::size_t e = 0; e < values.size(); e += 1 + values.size() / 20'000)
        sorted.push_back(values[e]);
      std::ranges::sort(sorted);
      std::array<float, (1U << level_bits) - 1> edges{};
      for (std::size_t k = 0; k < edges.size(); ++k)
        edges[k] = sorted[((k + 1) * sorted.size()) >> level_bits];
      for (const float value : values)
        levels_[i].push_back(
            static_cast<std::uint8_t>(std::ranges::lower_bound(edges, value) - edges.begin()));
    });
  }

  /// Returns the mismatch on these axes for each size of the bins.
  [[nodiscard]] std::vector<GridMismatch> compare(const Indices& axes) const {
    const auto& kind = grid_kinds[axes.size() - 1];
    auto cells = filled(axes, kind.finest);
    std::vector<GridMismatch> all;
    for (int bits = kind.finest; bits >= kind.coarsest; --bits) {
      all.push_back(mismatch_in(cells));
      cells = coarser(cells, axes.size(), bits);
    }
    return all;
  }

 private:
  [[nodiscard]] std::vector<GridCell> filled(const Indices& axes, int bits) const {
    std::vector<std::uint16_t> indices(tallies_[0].size() + tallies_[1].size());
    for (const auto axis : axes) {
      std::ranges::transform(
          indices, levels_[axis], indices.begin(), [bits](unsigned index, unsigned level) {
            return static_cast<std::uint16_t>((index << bits) | (level >> (level_bits - bits)));
          });
    }
    std::vector<GridCell> cells(std::size_t{1} << (bits * axes.size()));
    for (std::size_t sample = 0, e = 0; sample < 2; ++sample) {
      for (const auto& own : tallies_[sample]) cells[indices[e++]][sample] += own;
    }
    return cells;
  }

  /// Merges neighbouring cells, which leaves one bit less on each axis.
  static std::vector<GridCell> coarser(const std::vector<GridCell>& cells, std::size_t axes,
                                       int bits) {
    std::vector<GridCell> merged(cells.size() >> axes);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      std::size_t index = 0;
      for (std::size_t axis = 0; axis < axes; ++axis)
        index |= ((i >> (axis * bits)) % (std::size_t{1} << bits) / 2) << (axis * (bits - 1));
      for (std::size_t sample = 0; sample < 2; ++sample) merged[index][sample] += cells[i][sample];
    }
    return merged;
  }

  // A cell that has missed a sample's heavy events shows too small a variance, so it has at least
  // that of the sample's typical mixture of weights.
  [[nodiscard]] GridMismatch mismatch_in(const std::vector<GridCell>& cells) const {
    GridMismatch mismatch{.degrees = -1};
    for (const auto& [data, predicted] : cells) {
      const double level =
          (data.sum * typical_[1] + predicted.sum * typical_[0]) / (typical_[0] + typical_[1]);
      if (level < min_in_cell * std::max(typical_[0], typical_[1])) continue;
      const auto variance = [level](const Tally& own, double typical) {
        return level * std::max(typical, own.sum > 0 ? own.variance / std::max(own.sum, level) : 0);
      };
      const double both = variance(data, typical_[0]) + variance(predicted, typical_[1]);
      mismatch.chi2 += std::pow(data.sum - predicted.sum, 2) / both;
      mismatch.events += level * level / both;
      ++mismatch.degrees;
    }
    return mismatch;
  }

  std::array<std::vector<Tally>, 2> tallies_;
  std::array<double, 2> typical_{};                ///< One over each sample's effective events.
  std::vector<std::vector<std::uint8_t>> levels_;  ///< Quantile bins, the data first.
};

std::vector<Indices> grid_axes(std::span<const std::string> names) {
  Indices used;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty()) used.push_back(i);
  }
  std::vector<Indices> all;
  for (std::size_t a = 0; a < std::min(used.size(), grid_kinds[0].max_conditions); ++a) {
    all.push_back({used[a]});
    for (std::size_t b = 0; b < a && a < grid_kinds[1].max_conditions; ++b) {
      all.push_back({used[b], used[a]});
      for (std::size_t c = 0; c < b && a < grid_kinds[2].max_conditions; ++c)
        all.push_back({used[c], used[b], used[a]});
    }
  }
  return all;
}

}  // namespace

GridMismatch worst_grid(const InputRows& data, const InputRows& predicted,
                        std::span<const std::string> names) {
  const Grids grids(data, predicted, names.size());
  const auto axes = grid_axes(names);
  std::vector<std::vector<GridMismatch>> found(axes.size());
  parallel_for(axes.size(), [&](std::size_t i) { found[i] = grids.compare(axes[i]); });
  GridMismatch worst;
  double highest = -INFINITY;
  std::size_t tried = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    for (const auto& own : found[i]) {
      if (own.degrees < 1) continue;
      ++tried;
      const double significance = chi2_significance(own.chi2, own.degrees);
      if (significance <= highest) continue;
      highest = significance;
      worst = own;
      for (const auto axis : axes[i]) worst.variables.push_back(names[axis]);
    }
  }
  worst.tried = tried;
  return worst;
}

}  // namespace unsmear
