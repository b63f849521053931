#include <algorithm>
#include <cmath>

#include "unsmear/train/defaults.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/unfold/training_set.hpp"
#include "unsmear/unfold/unfold_for_closure.hpp"

namespace unsmear {
namespace {

/// Returns each event's point and conditions, and its latent point with the squares of that.
/// Samples are standard normal there, so even a small test file shows where the truth is not. An
/// ensemble lends the latent space of its first flow.
std::vector<float> classifier_inputs(const ModelParts& model, const Dataset& events,
                                     std::uint64_t seed) {
  const TrainingSet set(model.coordinates, events, seed);
  if (flows_of(model.sampler).empty()) return set.side_by_side();
  auto latent = set.points;
  model.flows().front().map(
      Direction::to_latent,
      encode_conditions(model.encoders, set.conditions, model.coordinates.conditions.size()), 1,
      latent);
  const auto seen = set.side_by_side();
  const std::size_t features = latent.size() / events.size(), width = seen.size() / events.size();
  std::vector<float> inputs;
  for (std::size_t e = 0; e < events.size(); ++e) {
    std::copy_n(&seen[e * width], width, std::back_inserter(inputs));
    for (const float z : std::span(latent).subspan(e * features, features)) {
      inputs.insert(inputs.end(), {std::clamp(z, -8.0F, 8.0F), std::min(z * z, 25.0F) - 1});
    }
  }
  return inputs;
}

/// Returns the score of a new sample of each event. The samples that rank the truth would not do,
/// as a selection by their scores would bias the rank.
InputValues sample_scores(const Model& model, const Mlp& classifier, const Dataset& events,
                          std::uint64_t seed) {
  std::vector<std::uint8_t> flags(events.size());

  const auto samples = sample_events(model, events, {1, Random(seed).keyed(~5ULL).bits()}, flags);
  Dataset usable = events.blank();
  Indices places;
  for (std::size_t e = 0; e < events.size(); ++e) {
    if ((flags[e] & flag::unusable) != 0) continue;
    usable.add(&samples[e * events.sampled().width()], events.given()[e], 1);
    places.push_back(e);
  }
  InputValues scores{"the classifier's score", std::vector<double>(events.size(), NAN), false};
  const auto logits = classifier.evaluate(classifier_inputs(model.parts(), usable, seed));
  for (std::size_t i = 0; i < places.size(); ++i) scores.values[places[i]] = logits[i];
  return scores;
}

}  // namespace

void add_two_sample_test(const Model& model, const Dataset& events, std::span<const double> samples,
                         std::span<const std::uint8_t> flags, FitOptions options,
                         UnfoldedSample& result) {
  constexpr std::size_t min_events = 200;
  Dataset pairs = events.blank();
  Indices places;
  for (std::size_t e = 0; e < events.size(); ++e) {
    if ((flags[e] & flag::unusable) != 0) continue;
    pairs.add(events.sampled()[e], events.given()[e], events.weights[e]);
    pairs.add(&samples[e * events.sampled().width()], events.given()[e], events.weights[e]);
    places.push_back(e);
  }
  const auto odd = static_cast<std::size_t>(
      std::ranges::count_if(places, [](std::size_t e) { return e % 2 == 1; }));
  if (2 * std::min(odd, places.size() - odd) < min_events) return;
  const auto inputs = classifier_inputs(model.parts(), pairs, options.training.seed);
  const std::size_t width = inputs.size() / pairs.size();

  // Even events train and odd ones test, so that an ordered file gives like halves. A pair with a
  // negative weight counts as one with the labels exchanged, which has the same best classifier.
  std::vector<float> training, testing, labels;
  std::vector<double> weights;
  ClassifierScores scores;
  for (std::size_t row = 0; row < pairs.size(); ++row) {
    const std::size_t e = places[row / 2];
    const bool trains = e % 2 == 0, is_truth = row % 2 == 0;
    const double evening = result.evening.empty() ? 1 : result.evening[e];
    std::copy_n(&inputs[row * width], width, std::back_inserter(trains ? training : testing));
    if (trains) {
      labels.push_back(is_truth == (events.weights[e] >= 0) ? 1 : 0);
      weights.push_back(std::abs(events.weights[e]) * evening);
    } else if (is_truth) {
      scores.weights.push_back(events.weights[e]);
      if (!result.evening.empty()) scores.evening.push_back(evening);
    }
  }
  options.stage = "two-sample test";
  options.rows_per_event = 2;
  options.training = classifier_training(effective_events(weights), options.training.seed);
  const auto layout = classifier_network(width);
  const Mlp classifier(layout,
                       fit_classifier(layout, training, labels, weights, options).parameters);
  const auto logits = classifier.evaluate(testing);
  for (std::size_t row = 0; row < logits.size(); ++row) {
    (row % 2 == 0 ? scores.truth : scores.sample).push_back(logits[row]);
  }
  result.classifier = std::move(scores);
  // A generator's events are all alike.
  if (model.parts().analysis.task == Task::generate) return;
  result.sample_scores = sample_scores(model, classifier, events, options.training.seed);
}

}  // namespace unsmear
