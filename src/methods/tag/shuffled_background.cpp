#include "unsmear/tag/shuffled_background.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "unsmear/base/normal.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/base/resample.hpp"
#include "unsmear/runtime/tagger_parts.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/train/defaults.hpp"

namespace unsmear {
namespace {

constexpr std::size_t donors_per_variable = 500, quantiles_each = 32;
/// The events that stand for the background: the highest scoring ones, and a draw of the rest.
constexpr std::size_t tail_events = 2000, bulk_events = 1500;

/// Draws `count` rows in proportion to their weights, and shares the weights' sum among them.
std::vector<WeightedRow> drawn_evenly(WeightedRows rows, std::size_t count) {
  std::vector<double> weights(rows.size());
  std::ranges::transform(rows, weights.begin(), &WeightedRow::weight);
  const double each = sum_of_weights(rows) / static_cast<double>(count);
  std::vector<WeightedRow> drawn;
  drawn.reserve(count);
  for (const auto i : resample(weights, count, 0.5)) drawn.push_back({rows[i].row, each});
  return drawn;
}

std::vector<WeightedRow> rows_in_random_order(std::span<const double> weights, Random random) {
  auto rows = all_rows(weights);
  random.shuffle(rows);
  return rows;
}

/// Returns the logits of the `events`, each moved to the protected values of the event `donor`.
std::vector<double> moved_logits(const SeenBackground& background, WeightedRows events,
                                 std::size_t donor) {
  const auto inputs = background.inputs;
  const std::size_t width = inputs.size() / background.weights.size();
  std::vector<float> rows(events.size() * width);
  for (std::size_t i = 0; i < events.size(); ++i) {
    std::copy_n(&inputs[events[i].row * width], width, &rows[i * width]);
    for (const auto column : background.columns) {
      rows[i * width + column] = inputs[donor * width + column];
    }
  }
  background.dependence.move(events, donor, rows);
  const auto values = background.classifier.evaluate(rows);
  return {values.begin(), values.end()};
}

/// Returns a few thousand weighted events with the distribution of all. Those that score high with
/// some of the `donors` are kept one by one.
std::vector<WeightedRow> thinned(const SeenBackground& background, std::vector<WeightedRow> events,
                                 WeightedRows donors) {
  if (events.size() <= tail_events + bulk_events) return events;
  constexpr std::size_t probes = 12;
  std::vector<std::size_t> best_rank(events.size(), events.size()), order(events.size());
  for (const auto& donor : donors.first(probes)) {
    const auto values = moved_logits(background, events, donor.row);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return values[i]; });
    for (std::size_t rank = 0; rank < order.size(); ++rank) {
      best_rank[events[order[rank]].row] = std::min(best_rank[events[order[rank]].row], rank);
    }
  }
  std::ranges::stable_sort(events, {}, [&](const auto& event) { return best_rank[event.row]; });
  const auto bulk = drawn_evenly(std::span(events).subspan(tail_events), bulk_events);
  events.resize(tail_events);
  events.insert(events.end(), bulk.begin(), bulk.end());
  return events;
}

/// Returns the logit at the normal quantile z. Beyond `known` it keeps the slope of the last unit.
double logit_at(const EmpiricalDistribution& logits, double z, std::array<double, 2> known) {
  const auto at = [&](double own) { return logits.quantile(normal_cdf(own)); };
  const double edge = std::clamp(z, known[0], known[1]), logit = at(edge);
  if (z == edge) return logit;
  return logit + std::abs(z - edge) * (logit - at(z > edge ? edge - 1 : edge + 1));
}

}  // namespace

ShuffledQuantiles shuffled_quantiles(const SeenBackground& background,
                                     std::span<const double> donor_weights, std::size_t variables,
                                     Random random) {
  const auto donors = drawn_evenly(rows_in_random_order(donor_weights, random.keyed(0)),
                                   donors_per_variable * variables);
  const auto events =
      thinned(background, rows_in_random_order(background.weights, random.keyed(1)), donors);
  // A quantile is known where ten events lie beyond it. The lower tail has only the drawn bulk.
  const double share = std::min(10 / effective_events(background.weights), 0.1);
  const std::array known{normal_quantile(std::max(share, 0.01)), -normal_quantile(share)};

  std::vector<double> quantiles(donors.size() * quantiles_each);
  parallel_for(donors.size(), [&](std::size_t d) {
    const EmpiricalDistribution logits(
        moved_logits(background, events, donors[d].row),
        all_rows(background.dependence.weights_at(events, donors[d].row)));
    Random own = random.keyed(2).keyed(d);
    for (std::size_t k = 0; k < quantiles_each; ++k) {
      const double latent =
          normal_quantile((static_cast<double>(k) + own.uniform()) / quantiles_each);
      quantiles[d * quantiles_each + k] =
          logit_at(logits, QuantileCorrection::quantile_of(latent), known);
    }
  });
  ShuffledQuantiles result{
      .map = QuantileMap::fit(quantiles, std::vector<double>(quantiles.size(), 1),
                              QuantileMap::PointMasses::keep_continuous),
      .points_per_condition = quantiles_each};
  for (const double logit : quantiles)
    result.points.push_back(static_cast<float>(result.map.to_normal(logit)));
  const auto conditions =
      shuffled_conditions(background.inputs, background.classifier.layout().front().inputs,
                          background.columns, background.conditions);
  const std::size_t count = conditions.size() / background.weights.size();
  for (const auto& donor : donors) {
    for (std::size_t k = 0; k < quantiles_each; ++k) {
      std::copy_n(&conditions[donor.row * count], count, std::back_inserter(result.conditions));
    }
  }
  return result;
}

}  // namespace unsmear
