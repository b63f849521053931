#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "unsmear/base/normal.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/event/distinct_values.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/tag/decorrelation.hpp"
#include "unsmear/tag/input_dependence.hpp"
#include "unsmear/tag/normaliser_fit.hpp"
#include "unsmear/tag/planing.hpp"
#include "unsmear/tag/shuffled_background.hpp"
#include "unsmear/tag/spectra.hpp"
#include "unsmear/tag/tagger_training.hpp"
#include "unsmear/tag/training_settings.hpp"

namespace unsmear {
namespace {

/// An input with fewer values is discrete.
constexpr std::size_t min_continuous_values = 10;
/// The cost of `InputDependence` grows with the square of its inputs.
constexpr std::size_t max_followed_inputs = 32;

/// Returns the classifier's rows of the events with the highest logits, which decide a tight cut.
std::vector<float> highest_rows(const Mlp& classifier, std::span<const float> inputs) {
  const auto logits = classifier.evaluate(inputs);
  const double lowest = quantile({logits.begin(), logits.end()},
                                 std::max(0.9, 1 - 1000.0 / static_cast<double>(logits.size())));
  const std::size_t width = inputs.size() / logits.size();
  std::vector<float> rows;
  for (std::size_t e = 0; e < logits.size(); ++e) {
    if (logits[e] < lowest) continue;
    std::ranges::copy(inputs.subspan(e * width, width), std::back_inserter(rows));
  }
  return rows;
}

/// Returns the logit's mean slope in one input, over a step of 1 about each of the `rows`.
double slope_in(std::size_t column, const Mlp& classifier, std::vector<float> rows) {
  const std::size_t width = classifier.layout().front().inputs;
  const auto mean_after = [&](float step) {
    for (std::size_t i = column; i < rows.size(); i += width) rows[i] += step;
    const auto logits = classifier.evaluate(rows);
    return std::accumulate(logits.begin(), logits.end(), 0.0) / static_cast<double>(logits.size());
  };
  const double below = mean_after(-0.5);
  return mean_after(1) - below;
}

/// Returns the weights times a factor that depends on the protected variables alone, and so leaves
/// the conditional distributions as they are. With it each region counts by its effective events,
/// so that a tail of small weights is fitted as well as its events allow.
std::vector<double> by_event_count(const Dataset& events, std::span<const std::size_t> places) {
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

/// Draws the lowest fifth of the points anew from a standard normal.
///
/// The flow hardly learns that tail, in which no cut lies. Its errors there would pass for changes
/// of the location and the width, which would then move the tight cuts.
std::vector<float> with_normal_lower_tail(std::vector<float> points, Random random) {
  constexpr double edge = -0.8;
  for (float& point : points) {
    if (point < edge)
      point = static_cast<float>(normal_quantile(random.uniform() * normal_cdf(edge)));
  }
  return points;
}

/// Adds knots in the map's straight tails, so that its range reaches `low` and `high`.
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

class QuantileStages {
 public:
  QuantileStages(const TaggerAnalysis& analysis, const Dataset& events, TaggerInputs inputs,
                 NamedFits& fits)
      : analysis_(analysis),
        events_(events),
        inputs_(std::move(inputs)),
        fits_(fits),
        protected_(protected_places(analysis.tagger, events.reco.schema)),
        protected_columns_(protected_columns(analysis.tagger, inputs_)),
        background_(one_class(events, false)),
        conditions_(inputs_.encode(background_.reco.values, protected_)),
        regression_(conditions_, maps_at(inputs_, protected_),
                    by_event_count(background_, protected_)) {}

  TaggerParts train(const ClassifierTraining& train_classifier) {
    const auto places = continuous_places();
    // The inputs that get residuals are made normal in the background alone. The signal would
    // stretch the range in which it lies. A background that merely shifts with the protected
    // variables would then change its shape too, which takes many more events to learn.
    for (const auto place : places) {
      auto& map = inputs_.maps[place];
      map = extended(normal_map(real_column(place)), map.x.front(), map.x.back());
    }
    std::optional<InputResiduals> residuals;
    if (!places.empty()) {
      residuals = InputResiduals{
          places,
          fit_normaliser(regression_, inputs_.real_normals(background_.reco.values, places),
                         Tails::both, Random(analysis_.training.seed).keyed(1)),
          signal_limits()};
    }
    TaggerParts parts = train_classifier(inputs_, residuals);
    add_correction(parts);
    return parts;
  }

 private:
  /// Fits a map to values of the background's events.
  [[nodiscard]] QuantileMap normal_map(std::span<const double> values) const {
    return QuantileMap::fit(values, background_.weights, QuantileMap::PointMasses::keep_continuous);
  }

  /// Returns the background's numbers at a place, with NaN for a sentinel.
  [[nodiscard]] std::vector<double> real_column(std::size_t place) const {
    return real_values(background_.reco.schema, background_.reco.values, place, inputs_.sentinels);
  }

  // A flag or a small count has no quantile that could follow the protected variables smoothly. Nor
  // is one known for an input that hardly any background has.
  [[nodiscard]] std::vector<std::size_t> continuous_places() const {
    const auto min_events = static_cast<double>(std::min<std::size_t>(100, background_.size() / 2));
    auto places = seen_places(analysis_.tagger, events_.reco.schema);
    std::erase_if(places, [&](std::size_t place) {
      const auto values = distinct_values(real_column(place), background_.weights);
      return std::ranges::count(protected_, place) > 0 || count_events(values) < min_events ||
             values.size() < min_continuous_values;
    });
    return places;
  }

  [[nodiscard]] std::vector<std::array<float, 2>> signal_limits() const {
    std::vector<std::array<float, 2>> limits;
    for (const auto place : protected_) {
      auto values = events_.reco.column(place);
      for (double& value : values) value = with_stand_in(inputs_.sentinels, place, value);
      // By count, since a signal of small weight may be a heavy resonance that matters as much.
      auto rows = class_rows(events_, true);
      for (auto& row : rows) row.weight = 1;
      const EmpiricalDistribution signal(values, rows);
      limits.push_back({inputs_.normal(place, signal.quantile(0.01)),
                        inputs_.normal(place, signal.quantile(0.99))});
    }
    return limits;
  }

  // The flow attends to tails of small weights, and most to the background under the signal, where
  // a flaw would be a bump.
  [[nodiscard]] std::vector<double> donor_weights() const {
    const auto rows = class_rows(events_, false);
    const auto planed = plane(events_, analysis_.tagger).weights;
    auto weights = regression_.weights();
    const double total = sum_of(weights);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      weights[i] = weights[i] / total + rows[i].weight + 2 * planed[rows[i].row];
    }
    return weights;
  }

  /// Returns those of the classifier's inputs whose dependence on the protected variables is
  /// fitted.
  [[nodiscard]] std::vector<InputColumn> followed_inputs(const TaggerParts& parts,
                                                         std::span<const float> seen) const {
    if (!parts.residuals) return {};
    const auto places = seen_places(analysis_.tagger, events_.reco.schema);

    const std::size_t width = inputs_.width(places);
    std::vector<InputColumn> followed;
    for (std::size_t column = 0; column < width; ++column) {
      if (std::ranges::count(protected_columns_, column) > 0) continue;
      std::vector<double> values(background_.size());
      for (std::size_t e = 0; e < values.size(); ++e) values[e] = seen[e * width + column];
      // The columns after the places tell whether an event has a sentinel.
      if (column < places.size() &&
          std::ranges::count(parts.residuals->places, places[column]) > 0) {
        const auto real = real_column(places[column]);
        for (std::size_t e = 0; e < values.size(); ++e) {
          if (std::isnan(real[e])) values[e] = NAN;
        }
        followed.push_back({column, false, std::move(values)});
      } else if (const auto count = distinct_numbers(values).size();
                 count > 1 && count < min_continuous_values) {
        followed.push_back({column, true, std::move(values)});
      }
    }
    const auto rows = highest_rows(parts.classifier, seen);
    for (auto& input : followed) input.slope = slope_in(input.column, parts.classifier, rows);
    if (followed.size() <= max_followed_inputs) return followed;
    fits_.options().monitor.note(
        formatted("of {} inputs, the {} that move the score most have their correlations and rates "
                  "followed along the protected variables",
                  followed.size(), max_followed_inputs));
    std::ranges::stable_sort(followed, std::greater(),
                             [](const auto& input) { return std::abs(input.slope); });
    followed.resize(max_followed_inputs);
    return followed;
  }

  /// Returns a correction's `map` and its `shuffled` flow.
  std::pair<QuantileMap, std::optional<Flow>> first_steps(TaggerParts& parts,
                                                          std::span<const float> seen,
                                                          const InputDependence& dependence) {
    if (!parts.residuals || (protected_columns_.empty() && !dependence.varies())) {
      const auto logits = parts.classifier.evaluate(seen);
      return {normal_map(std::vector<double>(logits.begin(), logits.end())), std::nullopt};
    }
    // Beyond the signal's limits, the logit's distribution changes only if that of the inputs does.
    const auto conditions = dependence.varies() ? std::span(conditions_) : std::span<float>();
    const std::size_t variables = inputs_.width(protected_);
    const auto sample = shuffled_quantiles(
        {parts.classifier, seen, protected_columns_, conditions, background_.weights, dependence},
        donor_weights(), variables, Random(analysis_.training.seed).keyed(2));
    const auto layout =
        shuffled_network(analysis_.network, sample.conditions.size() / sample.points.size());
    auto [parameters, spread, record] = fits_.get("quantile flow", [&](FitOptions options) {
      options.rows_per_event = sample.points_per_condition;
      options.training = shuffled_training(analysis_.training, sample.points.size(), variables,
                                           dependence.varies());
      return fit_smooth_flow(layout, sample.points, sample.conditions,
                             std::vector<double>(sample.points.size(), 1), options);
    });
    parts.trainings.push_back(std::move(record));
    return {sample.map, Flow(layout, std::move(parameters))};
  }

  void add_correction(TaggerParts& parts) {
    const auto seen =
        classifier_inputs(analysis_.tagger, inputs_, parts.residuals, background_.reco.values);
    const InputDependence dependence(regression_, followed_inputs(parts, seen));
    if (!dependence.follows_correlations()) {
      fits_.options().monitor.note(
          "the inputs are far from jointly normal, so changes of their correlations are left to "
          "the last step");
    }
    const auto [map, shuffled] = first_steps(parts, seen, dependence);
    auto points =
        correction_points(parts.classifier, map, shuffled, seen, protected_columns_, conditions_);
    const Random random(analysis_.training.seed);
    const auto normaliser = fit_normaliser(
        regression_,
        shuffled && dependence.varies() ? with_normal_lower_tail(points, random.keyed(4)) : points,
        Tails::upper, random.keyed(3));
    normaliser.map(conditions_, points);
    const auto last_map = normal_map(std::vector<double>(points.begin(), points.end()));
    parts.correction =
        QuantileCorrection{map, shuffled, QuantileCorrection::Adjustment{normaliser, last_map}};
  }

  const TaggerAnalysis& analysis_;
  const Dataset& events_;
  TaggerInputs inputs_;
  NamedFits& fits_;
  Indices protected_, protected_columns_;
  Dataset background_;
  std::vector<float> conditions_;  ///< The background's protected values, as the maps take them.
  SmoothRegression regression_;
};

}  // namespace

TaggerParts train_quantile_tagger(const TaggerAnalysis& analysis, const Dataset& events,
                                  TaggerInputs inputs, NamedFits& fits,
                                  const ClassifierTraining& train_classifier) {
  return QuantileStages(analysis, events, std::move(inputs), fits).train(train_classifier);
}

}  // namespace unsmear
