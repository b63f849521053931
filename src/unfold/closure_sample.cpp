#include "unsmear/unfold/closure_sample.hpp"

#include <algorithm>

#include "unsmear/learn/defaults.hpp"
#include "unsmear/stats/band.hpp"
#include "unsmear/unfold/abc.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/unfold/training_set.hpp"

namespace unsmear {
namespace {

constexpr std::size_t example_events = 3;
constexpr std::size_t example_samples = 5000;

/// Each event's point and conditions, and its latent point with the sizes of that. Samples are
/// standard normal there, so even a small test file shows where the truth is not.
std::vector<float> classifier_inputs(const ModelContent& model, const PairedSample& events,
                                     std::uint64_t seed) {
  const TrainingSet set(model.coordinates, events, seed);
  if (!model.has_density()) return set.side_by_side();
  auto latent = set.points;
  model.flow().map(Direction::to_latent,
                   encode_sets(model.encoders, set.conditions, model.coordinates.conditions.size()),
                   1, latent);
  const auto seen = set.side_by_side();
  const std::size_t features = latent.size() / events.events(),
                    width = seen.size() / events.events();
  std::vector<float> inputs;
  for (std::size_t e = 0; e < events.events(); ++e) {
    std::copy_n(&seen[e * width], width, std::back_inserter(inputs));
    for (const float z : std::span(latent).subspan(e * features, features)) {
      inputs.insert(inputs.end(), {std::clamp(z, -8.0F, 8.0F), std::min(z * z, 25.0F) - 1});
    }
  }
  return inputs;
}

/// A classifier learns to tell (truth, reco) from (sample, reco) on half of the events, and scores
/// the others. `pairs` holds each event twice: with its truth, then with a sample.
std::optional<ClassifierScores> two_sample_scores(const ModelContent& model,
                                                  const PairedSample& pairs, FitOptions options) {
  constexpr std::size_t fewest_events = 200;
  if (pairs.events() < 2 * fewest_events) return std::nullopt;
  const auto inputs = classifier_inputs(model, pairs, options.training.seed);
  const std::size_t width = inputs.size() / pairs.events();

  // Even events train and odd ones test, so that an ordered file gives like halves. A pair with a
  // negative weight counts as one with the labels exchanged, which has the same best classifier.
  std::vector<float> training, testing, labels;
  std::vector<double> weights;
  ClassifierScores scores;
  for (std::size_t row = 0; row < pairs.events(); ++row) {
    const bool trains = row / 2 % 2 == 0, is_truth = row % 2 == 0;
    std::copy_n(&inputs[row * width], width, std::back_inserter(trains ? training : testing));
    if (trains) {
      labels.push_back(is_truth == (pairs.weights[row] >= 0) ? 1 : 0);
      weights.push_back(std::abs(pairs.weights[row]));
    } else if (is_truth) {
      scores.weights.push_back(pairs.weights[row]);
    }
  }
  options.stage = "two-sample test";
  options.rows_per_event = 2;
  options.training = classifier_training(effective_events(weights), options.training.seed);
  const auto layout = classifier_network(width);
  const auto logits =
      Mlp(layout, fit_classifier(layout, training, labels, weights, options).parameters)
          .evaluate(testing);
  for (std::size_t row = 0; row < logits.size(); ++row) {
    (row % 2 == 0 ? scores.truth : scores.sample).push_back(logits[row]);
  }
  return scores;
}

/// Unfolds the events with sampled networks, which together draw about as many samples as `draw`.
void add_sampled_networks(const Model& model, const Observables& observables,
                          const PairedSample& events, const Draw& draw, const Monitor& monitor,
                          std::vector<ObservableValues>& values) {
  const std::size_t samples = samples_of_each_network(draw.samples);
  const std::size_t stretch = round_up(65536 / samples + 1);
  RecoProfile unused(model.content().coordinates.conditions.size());
  for (std::size_t network = 0; network < sampled_networks; ++network) {
    const Model sampled = model.sampled(network);
    for (std::size_t first = 0; first < events.events(); first += stretch) {
      monitor.stop_if_cancelled();
      std::vector<std::uint8_t> flags(std::min(stretch, events.events() - first));
      const auto rows =
          sample_in_parallel(sampled, {events.reco(first), flags.size() * events.reco_side.width()},
                             std::span(events.weights).subspan(first, flags.size()),
                             {samples, draw.seed, first}, flags, unused);
      observables.append_network(rows, network, values);
    }
    monitor.progress(
        {"sampled networks", static_cast<std::int64_t>(network + 1), sampled_networks});
  }
}

}  // namespace

ClosureSample unfold_for_closure(const Model& model, const PairedSample& events,
                                 const ClosureTest& test, const FitOptions& options) {
  const Coordinates& c = model.content().coordinates;
  const auto& [observables, shown, rows, draw] = test;
  const auto shown_reco = [&](std::size_t first, std::size_t count) {
    return std::span(shown.reco(first), count * shown.reco_side.width());
  };
  const std::size_t in = c.reco.width(), out = c.truth.width();
  ClosureSample result{{.samples_per_event = draw.samples,
                        .weights = events.weights,
                        .observables = observables.blank(),
                        .slices = observables.slices(shown.reco_rows),
                        .examples = observables.blank()},
                       RecoProfile(c.conditions.size()),
                       std::vector<std::uint8_t>(events.events())};
  for (auto& observable : result.sample.observables) {
    observable.samples.reserve(events.events() * draw.samples);
  }

  PairedSample pairs{c.truth, c.reco};
  const std::size_t stretch = round_up(65536 / draw.samples + 1);
  for (std::size_t first = 0; first < events.events(); first += stretch) {
    options.monitor.stop_if_cancelled();
    const std::size_t count = std::min(stretch, events.events() - first);
    const std::span reco(events.reco(first), count * in);
    const auto samples =
        sample_in_parallel(model, reco, std::span(events.weights).subspan(first, count),
                           {draw.samples, draw.seed, first},
                           std::span(result.flags).subspan(first, count), result.profile);
    observables.append({events.truth(first), count * out}, shown_reco(first, count), samples,
                       result.sample.observables);
    for (std::size_t e = first; e < first + count; ++e) {
      if ((result.flags[e] & flag::unusable) != 0) continue;
      pairs.add(events.truth(e), events.reco(e), events.weights[e]);
      pairs.add(&samples[(e - first) * draw.samples * out], events.reco(e), events.weights[e]);
    }
    options.monitor.progress(
        {"unfolding", static_cast<std::int64_t>(first + count), std::ssize(events.weights)});
  }

  if (model.is_bayesian()) {
    add_sampled_networks(model, observables, events, draw, options.monitor,
                         result.sample.observables);
  }

  for (std::size_t e = 0; e < events.events() && result.sample.example_rows.size() < example_events;
       ++e) {
    if (result.flags[e] != 0) continue;
    std::vector<double> samples(example_samples * out);
    std::uint8_t flags = 0;
    model.sample_rows({events.reco(e), in}, {example_samples, draw.seed, e}, samples, {&flags, 1});
    observables.append({events.truth(e), out}, shown_reco(e, 1), samples, result.sample.examples);
    result.sample.example_rows.push_back(rows[e]);
  }
  result.sample.classifier = two_sample_scores(model.content(), pairs, options);
  return result;
}

void add_abc_posteriors(const ClosureTest& test, const PairedSample& simulated,
                        UnfoldedSample& sample) {
  const AbcPosterior abc(simulated);
  for (const auto row : sample.example_rows) {
    const auto nearest =
        abc.neighbours(test.events.reco(std::ranges::find(test.rows, row) - test.rows.begin()));
    auto values = test.observables.blank();
    test.observables.append(nearest.truth_rows, nearest.reco_rows, nearest.truth_rows, values);
    auto& neighbours = sample.abc.emplace_back(nearest.weights);
    for (auto& observable : values) neighbours.values.push_back(std::move(observable.truth));
  }
}

}  // namespace unsmear
