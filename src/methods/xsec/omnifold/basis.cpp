#include "unsmear/xsec/omnifold/basis.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/normal.hpp"
#include "unsmear/base/parallel.hpp"

namespace unsmear {
namespace {

constexpr float largest_score = 4;
constexpr float score_of_missing = -5;

// The widths of the priors on one iteration's change of the log ratio. They damp only what few
// events measure, and do not move the point to which the iterations converge.
constexpr float prior_of_slope = 0.3F;         ///< Over a unit of a variable's score.
constexpr float prior_of_ramps = 0.15F;        ///< Over such a unit, for all ramps together.
constexpr float prior_of_hidden_unit = 0.05F;  ///< Over its standard deviation.

}  // namespace

OmnifoldBasis::OmnifoldBasis(std::span<const double> rows, std::size_t width) : maps_(width) {
  const std::size_t events = rows.size() / width;
  parallel_for(width, [&](std::size_t v) {
    std::vector<double> column(events);
    for (std::size_t e = 0; e < events; ++e) column[e] = rows[e * width + v];
    maps_[v] = QuantileMap::fit(column, {}, QuantileMap::PointMasses::keep_continuous);
  });
  const auto all = scores(rows);
  for (std::size_t v = 0; v < width; ++v) {
    std::vector<float> column(events);
    for (std::size_t e = 0; e < events; ++e) column[e] = all[e * width + v];
    add_ramps(v, std::move(column));
  }
}

void OmnifoldBasis::add_ramps(std::size_t variable, std::vector<float> scores) {
  std::ranges::sort(scores);
  const auto events = static_cast<double>(scores.size());
  const auto add_ramp = [&](float low, float high, float scale) {
    double sum = 0;
    for (const float score : scores) sum += std::clamp(score, low, high);
    ramps_.push_back({variable, low, high, static_cast<float>(sum / events), scale});
  };
  add_ramp(score_of_missing, largest_score, prior_of_slope);

  // The variables share 64 knots. These are the quantiles of a normal score that is 1.4 times as
  // wide as the events', so that they reach into the tails.
  const std::size_t knots = std::max<std::size_t>(64 / width(), 4);
  const auto knot = [&](std::size_t k) {
    const double share = (static_cast<double>(k) + 0.5) / static_cast<double>(knots);
    return scores[static_cast<std::size_t>(normal_cdf(1.4 * normal_quantile(share)) * events)];
  };
  for (std::size_t k = 1; k < knots; ++k) {
    const float low = knot(k - 1), high = knot(k);
    if (high == low) continue;
    add_ramp(low, high, prior_of_ramps / std::sqrt((high - low) * static_cast<float>(width())));
  }
}

std::vector<float> OmnifoldBasis::scores(std::span<const double> rows) const {
  std::vector<float> result(rows.size());
  parallel_for(rows.size(), 4096, [&](std::size_t i) {
    const double value = rows[i];
    const double score = std::isfinite(value) ? maps_[i % width()].to_normal(value) : value;
    result[i] = std::isnan(score)
                    ? score_of_missing
                    : static_cast<float>(std::clamp<double>(score, -largest_score, largest_score));
  });
  return result;
}

void OmnifoldBasis::add(Mlp network, std::span<const float> scores) {
  const std::size_t units = network.layout().back().outputs;
  const auto outputs = network.evaluate(scores);
  const auto events = static_cast<double>(scores.size()) / static_cast<double>(width());
  std::vector<double> sums(units), squares(units);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    sums[i % units] += outputs[i];
    squares[i % units] += static_cast<double>(outputs[i]) * outputs[i];
  }
  Hidden hidden{std::move(network)};
  for (std::size_t u = 0; u < units; ++u) {
    const double mean = sums[u] / events, variance = squares[u] / events - mean * mean;
    hidden.means.push_back(static_cast<float>(mean));
    // The 1e-4 keeps a unit that is nearly constant from being blown up.
    hidden.scales.push_back(static_cast<float>(prior_of_hidden_unit / std::sqrt(variance + 1e-4)));
  }
  hidden_.push_back(std::move(hidden));
}

FeatureTable OmnifoldBasis::table(std::span<const float> scores) const {
  std::size_t features = 1 + ramps_.size();
  for (const auto& hidden : hidden_) features += hidden.means.size();
  FeatureTable table(scores.size() / width(), features);
  parallel_ranges(table.events(), lanes, [&](std::size_t first, std::size_t events) {
    const auto rows = scores.subspan(first * width(), events * width());
    std::vector<float> batch(features * lanes);
    float* row = batch.data();
    std::fill_n(row, events, constant);
    for (const auto& [variable, low, high, mean, scale] : ramps_) {
      row += lanes;
      for (std::size_t e = 0; e < events; ++e) {
        row[e] = scale * (std::clamp(rows[e * width() + variable], low, high) - mean);
      }
    }
    for (const auto& [network, means, scales] : hidden_) {
      const auto outputs = network.evaluate(rows);
      for (std::size_t u = 0; u < means.size(); ++u) {
        row += lanes;
        for (std::size_t e = 0; e < events; ++e) {
          row[e] = scales[u] * (outputs[e * means.size() + u] - means[u]);
        }
      }
    }
    table.set_batch(first / lanes, batch);
  });
  return table;
}

}  // namespace unsmear
