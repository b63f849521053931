#include "unsmear/unfold/training_set.hpp"

#include <algorithm>

#include "unsmear/base/fingerprint.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/learn/positive_weights.hpp"

namespace unsmear {
namespace {

/// What the events were found to fix, so that the user can object.
std::string constraints_found(const Analysis& analysis, const Coordinates& c) {
  const Process process(analysis, c.truth, c.reco);
  std::vector<std::string> found;
  for (const auto& step : c.chart.steps) {
    if (step.kind == ChartStep::Kind::recoil) found.emplace_back("total pT = 0");
    if (step.kind == ChartStep::Kind::fixed_mass && step.node < process.nodes.size()) {
      found.push_back(
          std::format("mass({}) = {:.3f} GeV", process.nodes[step.node].name, step.value));
    }
  }
  for (const auto& group : c.chart.sorted) {
    std::vector<std::string> order;
    for (const auto node : group) order.push_back(std::format("pt({})", process.nodes[node].name));
    found.push_back(join(order, " > "));
  }
  return join(found);
}

}  // namespace

TrainingSet::TrainingSet(const Coordinates& coordinates, std::size_t events)
    : profile(coordinates.conditions.size()) {
  points.reserve(events * coordinates.targets.size());
  conditions.reserve(events * coordinates.conditions.size());
  weights.reserve(events);
}

void TrainingSet::add(const Coordinates& c, const PairedSample& batch, std::uint64_t seed) {
  // An outlier that the quantile maps never saw must not dominate the loss.
  constexpr float farthest = 8;
  const std::size_t first = weights.size(), features = c.targets.size(), size = c.conditions.size();
  weights.insert(weights.end(), batch.weights.begin(), batch.weights.end());
  points.resize(weights.size() * features);
  conditions.resize(weights.size() * size);

#pragma omp parallel for schedule(static)
  for (std::size_t e = 0; e < batch.events(); ++e) {
    std::vector<double> origins(features);
    c.condition(batch.reco(e), &conditions[(first + e) * size]);
    c.origins(batch.reco(e), origins.data());
    const auto row =
        c.chart.labellings({batch.truth(e), batch.truth(e) + c.truth.width()}, batch.reco(e))[0];
    Random random = Random(seed).keyed(first + e);
    const std::span point(&points[(first + e) * features], features);
    c.encode(row.data(), batch.reco(e), origins.data(), &random, point.data());
    for (float& value : point) {
      value = std::isnan(value) ? 0 : std::clamp(value, -farthest, farthest);
    }
  }
  for (std::size_t e = first; e < weights.size(); ++e) {
    profile.add({&conditions[e * size], size}, weights[e]);
  }
}

std::vector<float> TrainingSet::side_by_side() const {
  std::vector<float> rows;
  rows.reserve(points.size() + conditions.size());
  for (std::size_t e = 0; e < weights.size(); ++e) {
    for (const auto* array : {&points, &conditions}) {
      const auto own = std::span(*array).subspan(e * (array->size() / weights.size()),
                                                 array->size() / weights.size());
      rows.insert(rows.end(), own.begin(), own.end());
    }
  }
  return rows;
}

std::string TrainingSet::fingerprint() const {
  return Fingerprint().add(points).add(conditions).add(weights).text();
}

ModelContent train_unfolding(Analysis analysis, Coordinates coordinates, const TrainingSet& set,
                             FitOptions options) {
  options.training = analysis.training;
  std::vector<double> reweighted;
  if (const auto negative = std::ranges::count_if(set.weights, [](double w) { return w < 0; });
      negative > 0) {
    options.monitor.note(
        std::format("{} events have negative weights; a classifier turns the sample into an "
                    "equivalent one with positive weights",
                    negative));
    reweighted = positive_weights(set.side_by_side(), set.weights, options);
  }

  const double events = effective_events(set.weights);
  const std::size_t features = coordinates.targets.size();
  analysis.network = flow_network(analysis.network, events, features);
  options.training = analysis.training = flow_training(analysis.training, events, features);
  auto layout = lay_out_flow(analysis.network, features, coordinates.conditions.size());
  constexpr std::size_t most_weights = 100'000'000;
  if (layout.parameters() > most_weights) {
    throw InputError("[network] asks for {} weights; the limit is {}", layout.parameters(),
                     most_weights);
  }
  options.monitor.note(
      std::format("{} coordinates given {} conditions; {} weights; at most {} steps of {} events",
                  features, layout.conditions, layout.parameters(), *analysis.training.steps,
                  *analysis.training.batch_size));

  if (const auto found = constraints_found(analysis, coordinates); !found.empty()) {
    options.monitor.note("every sample will have " + found);
  }

  options.bayesian = analysis.network.bayesian.value_or(false);
  // Reweighting hides the noise of negative weights, but does not take it away.
  options.events = events;
  auto fit = fit_flow(layout, set.points, set.conditions,
                      reweighted.empty() ? set.weights : reweighted, options);
  if (fit.stop == Fit::Stop::no_improvement) {
    options.monitor.note(
        std::format("stopped early, as the validation loss was lowest at step {}", fit.best_step));
  } else if (fit.stop == Fit::Stop::diverged) {
    options.monitor.warn(std::format(
        "the training diverged; the model is that of step {}. Lower training.learning_rate",
        fit.best_step));
  }
  return {std::move(analysis),
          std::move(coordinates),
          Flow(std::move(layout), std::move(fit.parameters), std::move(fit.spread)),
          {},
          set.profile,
          std::move(fit.losses),
          fit.best_step};
}

}  // namespace unsmear
