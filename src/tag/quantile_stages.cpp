#include "unsmear/tag/quantile_stages.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/learn/decorrelation.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/tag/planing.hpp"
#include "unsmear/tag/shuffled_background.hpp"
#include "unsmear/tag/spectra.hpp"
#include "unsmear/tag/training_settings.hpp"

namespace unsmear {
namespace {

/// The weights times a factor for each cell of the protected variables, so that every cell counts
/// by its effective events. The sum is 1.
std::vector<double> by_event_count(const LabelledEvents& events,
                                   std::span<const std::size_t> places) {
  const double wanted = std::clamp(static_cast<double>(events.size()) / 200, 2.0, 100.0);
  const Spectrum cells =
      equal_population_cells(events, places, all_rows(std::vector<double>(events.size(), 1)),
                             bins_for(wanted, places.size()));
  std::vector<PassCount> counts(cells.bins);
  for (std::size_t e = 0; e < events.size(); ++e) {
    counts[cells.of_event[e]].add(true, events.weights[e]);
  }
  double total = 0;
  for (const auto& count : counts) total += count.events();
  auto weights = events.weights;
  for (std::size_t e = 0; e < events.size(); ++e) {
    const PassCount& count = counts[cells.of_event[e]];
    if (weights[e] > 0) weights[e] *= count.events() / (count.total() * total);
  }
  return weights;
}

}  // namespace

QuantileStages::QuantileStages(const Analysis& analysis, const LabelledEvents& events,
                               const TaggerInputs& inputs, NamedFits& fits)
    : analysis_(analysis),
      events_(events),
      inputs_(inputs),
      fits_(fits),
      protected_(protected_places(analysis.tagger, events.side)),
      background_(events.one_class(false)),
      attention_(by_event_count(background_, protected_)) {
  // A weight that depends on the conditions alone leaves the conditional distribution as it is.
  // These make the flows attend to tails of small weights, and to the background under the signal,
  // where a flaw would be a bump.
  const auto rows = events.of_class(false);
  const auto planed = plane(events, analysis.tagger).weights;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    attention_[i] += background_.weights[i] + 2 * planed[rows[i].row];
  }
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

std::optional<InputResiduals> QuantileStages::residuals(std::vector<TrainingRecord>& records) {
  const auto places = continuous_places();
  if (places.empty()) return std::nullopt;
  const double events = effective_events(attention_);
  const auto layout = residual_network(places.size(), inputs_.width(protected_), events);
  auto [parameters, spread, record] = fits_.get("residuals", [&](FitOptions options) {
    options.training = smooth_training(analysis_.training, events, protected_.size());
    return fit_smooth_flow(layout, inputs_.encode(background_.rows, places),
                           inputs_.encode(background_.rows, protected_), attention_, options);
  });
  records.push_back(std::move(record));
  return InputResiduals{places, Flow(layout, std::move(parameters)), signal_limits()};
}

Flow QuantileStages::shuffled_flow(TaggerContent& content, const QuantileMap& map,
                                   std::span<const float> seen) {
  const auto columns = protected_columns(analysis_.tagger, inputs_);
  const auto layout = shuffled_network(columns.size());
  auto [parameters, spread, record] = fits_.get("shuffled background", [&](FitOptions options) {
    const auto sample =
        shuffled_quantiles(content.classifier, map, seen, columns, background_.weights, attention_,
                           Random(analysis_.training.seed));
    options.rows_per_event = sample.points_per_condition;
    options.training = shuffled_training(analysis_.training, sample.points.size(), columns.size());
    return fit_smooth_flow(layout, sample.points, sample.conditions,
                           std::vector<double>(sample.points.size(), 1), options);
  });
  content.trainings.push_back(std::move(record));
  return {layout, std::move(parameters)};
}

void QuantileStages::add_correction(TaggerContent& content) {
  const auto seen =
      classifier_inputs(analysis_.tagger, inputs_, content.residuals, background_.rows);
  const auto logits = content.classifier.evaluate(seen);
  const auto map = QuantileMap::fit(std::vector<double>(logits.begin(), logits.end()),
                                    background_.weights, QuantileMap::PointMasses::keep_continuous);
  // Shuffling changes nothing where the classifier does not see the protected variables.
  const auto columns = protected_columns(analysis_.tagger, inputs_);
  std::optional<Flow> shuffled;
  if (content.residuals && !columns.empty()) shuffled = shuffled_flow(content, map, seen);

  const double events = effective_events(attention_);
  const auto layout = correction_network(analysis_.network, inputs_.width(protected_), events);
  auto [parameters, spread, record] = fits_.get("quantile flow", [&](FitOptions options) {
    options.training = smooth_training(analysis_.training, events, protected_.size());
    return fit_smooth_flow(layout,
                           correction_points(content.classifier, map, shuffled, seen, columns),
                           inputs_.encode(background_.rows, protected_), attention_, options);
  });
  content.correction = QuantileCorrection{map, shuffled, Flow(layout, std::move(parameters))};
  content.trainings.push_back(std::move(record));
}

}  // namespace unsmear
