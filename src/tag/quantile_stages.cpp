#include "unsmear/tag/quantile_stages.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/learn/decorrelation.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/tag/normaliser_fit.hpp"
#include "unsmear/tag/planing.hpp"
#include "unsmear/tag/shuffled_background.hpp"
#include "unsmear/tag/spectra.hpp"
#include "unsmear/tag/training_settings.hpp"

namespace unsmear {
namespace {

/// The weights times a factor that depends on the protected variables alone, and so leaves the
/// conditional distributions as they are. With it each region counts by its effective events, so
/// that a tail of small weights is fitted as well as its events allow.
std::vector<double> by_event_count(const LabelledEvents& events,
                                   std::span<const std::size_t> places) {
  const double wanted = std::clamp(static_cast<double>(events.size()) / 200, 2.0, 100.0);
  const auto rows = all_rows(std::vector<double>(events.size(), 1));
  auto weights = events.weights;
  const auto rescale = [&](std::span<const std::size_t> own) {
    const Spectrum cells = equal_population_cells(events, own, rows, bins_for(wanted, own.size()));
    std::vector<PassCount> counts(cells.bins);
    for (std::size_t e = 0; e < events.size(); ++e) counts[cells.of_event[e]].add(true, weights[e]);
    for (std::size_t e = 0; e < events.size(); ++e) {
      const PassCount& count = counts[cells.of_event[e]];
      if (weights[e] > 0) weights[e] *= count.events() / count.total();
    }
  };
  for (const auto& place : places) rescale({&place, 1});
  if (places.size() > 1) rescale(places);
  return weights;
}

std::vector<QuantileMap> maps_at(const TaggerInputs& inputs, std::span<const std::size_t> places) {
  std::vector<QuantileMap> maps(places.size());
  std::ranges::transform(places, maps.begin(), [&](auto place) { return inputs.maps[place]; });
  return maps;
}

/// The same map, with knots in its straight tails so that its range reaches `low` and `high`.
QuantileMap extended(QuantileMap map, double low, double high) {
  if (high > map.x.back()) {
    map.z.push_back(map.to_normal(high));
    map.slopes.push_back(map.slopes.back());
    map.x.push_back(high);
  }
  if (low < map.x.front()) {
    map.z.insert(map.z.begin(), map.to_normal(low));
    map.slopes.insert(map.slopes.begin(), map.slopes.front());
    map.x.insert(map.x.begin(), low);
  }
  return map;
}

}  // namespace

QuantileStages::QuantileStages(const Analysis& analysis, const LabelledEvents& events,
                               TaggerInputs inputs, NamedFits& fits)
    : analysis_(analysis),
      events_(events),
      inputs_(std::move(inputs)),
      fits_(fits),
      protected_(protected_places(analysis.tagger, events.side)),
      background_(events.one_class(false)),
      conditions_(inputs_.encode(background_.rows, protected_)),
      regression_(conditions_, maps_at(inputs_, protected_),
                  by_event_count(background_, protected_)) {
  // The signal would stretch the range in which it lies. A background that merely shifts with the
  // protected variables would then change its shape too, which takes many more events to learn.
  for (const auto place : continuous_places()) {
    auto& map = inputs_.maps[place];
    map = extended(normal_map(background_.column(place)), map.x.front(), map.x.back());
  }
}

QuantileMap QuantileStages::normal_map(std::span<const double> values) const {
  return QuantileMap::fit(values, background_.weights, QuantileMap::PointMasses::keep_continuous);
}

// A flag or a small count has no quantile that could follow the protected variables smoothly, and
// neither has a sentinel.
std::vector<std::size_t> QuantileStages::continuous_places() const {
  constexpr std::size_t fewest_values = 10;
  auto places = seen_places(analysis_.tagger, events_.side);
  std::erase_if(places, [&](std::size_t place) {
    return std::ranges::count(protected_, place) > 0 || inputs_.width({&place, 1}) > 1 ||
           EmpiricalDistribution(background_.column(place), background_.of_class(false))
                   .values()
                   .size() < fewest_values;
  });
  return places;
}

std::vector<std::array<float, 2>> QuantileStages::signal_limits() const {
  std::vector<std::array<float, 2>> limits;
  for (const auto place : protected_) {
    auto values = events_.column(place);
    for (double& value : values) value = with_stand_in(inputs_.sentinels, place, value);
    // By count, since a signal of small weight may be a heavy resonance that matters as much.
    auto rows = events_.of_class(true);
    for (auto& row : rows) row.weight = 1;
    const EmpiricalDistribution signal(values, rows);
    limits.push_back({inputs_.normal(place, signal.quantile(0.01)),
                      inputs_.normal(place, signal.quantile(0.99))});
  }
  return limits;
}

std::optional<InputResiduals> QuantileStages::residuals() const {
  const auto places = continuous_places();
  if (places.empty()) return std::nullopt;
  return InputResiduals{places,
                        fit_normaliser(regression_, inputs_.encode(background_.rows, places),
                                       Tails::both, Random(analysis_.training.seed).keyed(1)),
                        signal_limits()};
}

// The flow attends to tails of small weights, and most to the background under the signal, where a
// flaw would be a bump.
std::vector<double> QuantileStages::donor_weights() const {
  const auto rows = events_.of_class(false);
  const auto planed = plane(events_, analysis_.tagger).weights;
  auto weights = regression_.weights();
  const double total = sum_of(weights);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    weights[i] = weights[i] / total + rows[i].weight + 2 * planed[rows[i].row];
  }
  return weights;
}

Flow QuantileStages::shuffled_flow(TaggerContent& content, const QuantileMap& map,
                                   std::span<const float> seen) {
  const auto columns = protected_columns(analysis_.tagger, inputs_);
  const auto layout = shuffled_network(analysis_.network, columns.size());
  auto [parameters, spread, record] = fits_.get("quantile flow", [&](FitOptions options) {
    const auto sample =
        shuffled_quantiles(content.classifier, map, seen, columns, background_.weights,
                           donor_weights(), Random(analysis_.training.seed).keyed(2));
    options.rows_per_event = sample.points_per_condition;
    options.training = shuffled_training(analysis_.training, sample.points.size(), columns.size());
    return fit_smooth_flow(layout, sample.points, sample.conditions,
                           std::vector<double>(sample.points.size(), 1), options);
  });
  content.trainings.push_back(std::move(record));
  return {layout, std::move(parameters)};
}

void QuantileStages::add_correction(TaggerContent& content) {
  const auto map_of = [&](std::span<const float> values) {
    return normal_map(std::vector<double>(values.begin(), values.end()));
  };
  const auto seen =
      classifier_inputs(analysis_.tagger, inputs_, content.residuals, background_.rows);
  const auto map = map_of(content.classifier.evaluate(seen));
  // Shuffling changes nothing where the classifier does not see the protected variables.
  const auto columns = protected_columns(analysis_.tagger, inputs_);
  std::optional<Flow> shuffled;
  if (content.residuals && !columns.empty()) shuffled = shuffled_flow(content, map, seen);

  auto points = correction_points(content.classifier, map, shuffled, seen, columns);
  const auto normaliser =
      fit_normaliser(regression_, points, Tails::upper, Random(analysis_.training.seed).keyed(3));
  normaliser.map(conditions_, points);
  content.correction =
      QuantileCorrection{map, shuffled, QuantileCorrection::Adjustment{normaliser, map_of(points)}};
}

}  // namespace unsmear
