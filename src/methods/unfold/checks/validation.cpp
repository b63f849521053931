#include "unsmear/unfold/checks/validation.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "unsmear/base/parallel.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/band.hpp"
#include "unsmear/stats/binning.hpp"

namespace unsmear {
namespace {

constexpr std::size_t max_featured = 12;

void require(bool holds, const char* what) {
  if (!holds) throw std::invalid_argument(std::string("validate needs ") + what);
}

void check_lengths(const UnfoldedSample& sample) {
  const auto fits = [](const ObservableValues& values, std::size_t events, std::size_t samples) {
    return values.truth.size() == events && values.samples.size() == events * samples &&
           (values.reco.empty() || values.reco.size() == events);
  };
  const std::size_t events = sample.weights.size();
  require(sample.samples_per_event > 0 || events == 0, "at least one sample for each event");
  for (const auto& values : sample.observables) {
    require(fits(values, events, sample.samples_per_event), "every observable in every event");
    for (const auto& network : values.networks) {
      require(values.networks.size() > 1 && network.size() == values.networks[0].size() &&
                  events > 0 && !network.empty() && network.size() % events == 0,
              "several sampled networks, with the same number of values for each event");
    }
  }
  for (const auto& slice : sample.slices) {
    require(slice.inside.size() == events, "every slice's mask for every event");
  }
  for (const auto& input : sample.inputs) {
    require(input.values.size() == events, "every input in every event");
  }
  require(sample.evening.empty() || sample.evening.size() == events, "a factor for every event");
  require(!sample.sample_scores || sample.sample_scores->values.size() == events,
          "a score for every event");
  require(sample.assignments.particles.empty() || sample.assignments.events.size() == events,
          "an assignment for every event");
  if (const auto& scores = sample.classifier) {
    require(scores->truth.size() == scores->weights.size() &&
                scores->sample.size() == scores->weights.size() &&
                (scores->evening.empty() || scores->evening.size() == scores->weights.size()),
            "two classifier scores for each weight");
  }
  if (const std::size_t examples = sample.example_rows.size(); examples > 0) {
    require(sample.examples.size() == sample.observables.size(), "every observable's examples");
    for (const auto& values : sample.examples) {
      require(fits(values, examples, values.samples.size() / examples), "whole example events");
    }
  }
}

std::vector<WeightedRow> usable_rows(const std::vector<double>& weights) {
  auto rows = all_rows(weights);
  std::erase_if(
      rows, [](WeightedRow event) { return !std::isfinite(event.weight) || event.weight == 0; });
  return rows;
}

bool enough(WeightedRows rows) {
  const double events = effective_events(rows);
  return events > 0 && events >= verdict_rules.minimum_events;
}

std::vector<std::size_t> featured_observables(const std::vector<ObservableValues>& observables) {
  const bool any_from_card = std::ranges::any_of(observables, &ObservableValues::from_card);
  std::vector<std::size_t> featured;
  for (std::size_t i = 0; i < observables.size() && featured.size() < max_featured; ++i) {
    if (observables[i].from_card || !any_from_card) featured.push_back(i);
  }
  return featured;
}

std::vector<double> quantiles_of(const EmpiricalDistribution& distribution) {
  if (distribution.empty()) return {};
  std::vector<double> values{0.16, 0.25, 0.5, 0.75, 0.84};
  for (double& value : values) value = distribution.quantile(value);
  return values;
}

ObservableResult examine(const ObservableValues& values, const RankedSamples& posterior,
                         WeightedRows rows, const ObservableResult* like) {
  const auto defined = defined_rows(posterior.truth(), rows);
  const double events = effective_events(defined);
  const EmpiricalDistribution truth(posterior.truth(), defined);

  std::vector<double> first_samples(values.truth.size());
  for (const auto& event : rows) {
    first_samples[event.row] = values.samples[event.row * posterior.per_event()];
  }
  std::vector<EmpiricalDistribution> others{{first_samples, rows}};
  if (!values.reco.empty()) others.emplace_back(values.reco, rows);

  ObservableResult result{.effective_events = events};
  const double shown_bins = std::clamp(std::sqrt(events) / 2, 10.0, 36.0);
  result.truth_quantiles = quantiles_of(truth);
  result.sample_quantiles = quantiles_of(others[0]);
  result.edges = like != nullptr
                     ? like->edges
                     : display_edges(truth, others, static_cast<std::size_t>(shown_bins));
  result.truth = histogram(posterior.truth(), rows, result.edges);
  if (!values.reco.empty()) result.reco = histogram(values.reco, rows, result.edges);
  result.unfolded = unfolded_histogram(posterior, rows, result.edges);
  if (!values.networks.empty()) {
    result.training_band = network_band(
        values.networks, values.networks[0].size() / values.truth.size(), rows, result.edges);
  }

  // Closure keeps the events whose truth is undefined: a selection on truth would bias it.
  if (enough(defined) && enough(rows)) {
    const double bins =
        std::min(events / verdict_rules.events_per_bin, 1.0 * verdict_rules.closure_bins);
    const auto cuts = equal_population_cuts(truth, static_cast<std::size_t>(std::max(bins, 2.0)));
    result.closure = closure(posterior, rows, cuts);
  }
  if (const auto rankable = rankable_rows(posterior, rows); enough(rankable)) {
    result.calibration = calibration(posterior, rankable);
    result.crps = crps(posterior, rankable);
  }
  if (const auto sampled = rankable_rows(posterior, rows, min_samples_for_strays);
      enough(sampled)) {
    result.strays = strays(posterior, sampled);
  }
  return result;
}

ExamplePosterior example(const UnfoldedSample& sample, std::size_t event, std::size_t observable,
                         const Validation* like) {
  const auto& values = sample.examples[observable];
  const std::size_t count = values.samples.size() / sample.example_rows.size();
  const auto samples = std::span(values.samples).subspan(event * count, count);
  const auto draws = all_rows(std::vector(count, 1 / static_cast<double>(count)));

  ExamplePosterior result{.row = sample.example_rows[event], .observable = observable};
  if (std::isfinite(values.truth[event])) result.truth = values.truth[event];
  if (!values.reco.empty() && std::isfinite(values.reco[event])) result.reco = values.reco[event];
  const WeightedRow only[] = {{event, 1}};
  std::vector<EmpiricalDistribution> marks{{values.truth, only}};
  if (result.reco) marks.emplace_back(values.reco, only);
  std::vector<WeightedRow> neighbours;
  if (!sample.abc.empty()) neighbours = usable_rows(sample.abc[event].weights);
  const double total = sum_of_weights(neighbours);
  if (total > 0) marks.emplace_back(sample.abc[event].values[observable], neighbours);
  result.edges = display_edges(EmpiricalDistribution(samples, draws), marks, 30);
  if (const auto* same = like != nullptr ? like->example(result.row, observable) : nullptr)
    result.edges = same->edges;
  result.samples = histogram(samples, draws, result.edges);
  if (total > 0) {
    for (auto& neighbour : neighbours) neighbour.weight /= total;
    result.abc = histogram(sample.abc[event].values[observable], neighbours, result.edges);
  }
  return result;
}

std::vector<WeightedRow> evened_rows(std::vector<WeightedRow> rows,
                                     std::span<const double> evening) {
  for (auto& [row, weight] : rows) weight *= evening.empty() ? 1 : evening[row];
  return rows;
}

ClassifierResult two_sample_test(const ClassifierScores& scores) {
  const auto rows =
      defined_rows(scores.sample, defined_rows(scores.truth, usable_rows(scores.weights)));
  ClassifierResult result{.events = rows.size(), .effective_events = effective_events(rows)};
  if (enough(rows)) {
    result.roc = paired_roc(scores.truth, scores.sample, rows);
    result.tails = score_tails(scores, rows);
  }
  if (const auto evened = evened_rows(rows, scores.evening);
      !scores.evening.empty() && enough(evened)) {
    result.roc_by_count = paired_roc(scores.truth, scores.sample, evened);
  }
  return result;
}

void search_inputs(const UnfoldedSample& sample, const TruthRanks& ranks, WeightedRows rows,
                   Validation& result) {
  std::vector<const InputValues*> inputs;
  inputs.reserve(sample.inputs.size() + 1);
  for (const auto& input : sample.inputs) inputs.push_back(&input);
  result.input_slices.resize(inputs.size());
  parallel_for(inputs.size(),
               [&](std::size_t i) { result.input_slices[i] = ranks.slices(*inputs[i], rows); });

  std::array<std::vector<WeightedRow>, 2> halves;
  for (const auto& event : rows) halves[event.row % 2].push_back(event);
  for (const std::size_t measured : {0, 1}) {
    // The classifier has seen the truths of the even events, so it must not select among them.
    if (measured == 1 && sample.sample_scores) inputs.push_back(&*sample.sample_scores);
    if (auto region = ranks.worst_region(sample, inputs, halves[1 - measured], halves[measured])) {
      result.worst_regions.push_back(std::move(*region));
    }
  }
}

}  // namespace

const ExamplePosterior* Validation::example(std::int64_t row, std::size_t observable) const {
  const auto found = std::ranges::find_if(examples, [&](const ExamplePosterior& own) {
    return own.row == row && own.observable == observable;
  });
  return found != examples.end() ? &*found : nullptr;
}

Validation validate(const UnfoldedSample& sample, const Validation* like) {
  check_lengths(sample);
  Validation result{.samples_per_event = sample.samples_per_event};
  result.invalid_weights =
      std::ranges::count_if(sample.weights, [](double weight) { return !std::isfinite(weight); });
  result.featured = featured_observables(sample.observables);

  std::vector<std::vector<WeightedRow>> rows{usable_rows(sample.weights)};
  result.regions.emplace_back();
  for (const auto& slice : sample.slices) {
    auto inside = rows.front();
    std::erase_if(inside, [&](WeightedRow event) { return slice.inside[event.row] == 0; });
    rows.push_back(std::move(inside));
    result.regions.push_back({.name = slice.name, .expression = slice.expression});
  }
  for (std::size_t r = 0; r < rows.size(); ++r) {
    result.regions[r].events = rows[r].size();
    result.regions[r].sum_of_weights = sum_of_weights(rows[r]);
    result.regions[r].effective_events = effective_events(rows[r]);
  }

  TruthRanks ranks(sample.weights.size(), sample.observables.size());
  for (const auto& values : sample.observables) {
    const std::size_t i = result.observables.size();
    result.observables.push_back(static_cast<const ObservableInfo&>(values));
    const RankedSamples posterior(values.truth, values.samples, sample.samples_per_event);
    ranks.set(i, posterior);
    for (std::size_t r = 0; r < rows.size(); ++r) {
      auto& own = result.regions[r].observables.emplace_back(
          examine(values, posterior, rows[r],
                  like != nullptr ? &like->regions.at(r).observables.at(i) : nullptr));
      own.coverage = ranks.coverage(i, rows[r], verdict_rules.minimum_events);
      if (r > 0 || sample.evening.empty()) continue;
      own.closure_by_count = closure_by_count(posterior, rows[r], sample.evening);
    }
  }
  search_inputs(sample, ranks, evened_rows(rows.front(), sample.evening), result);

  if (enough(rows.front())) {
    result.pairs = informative_pairs(sample, rows.front(), result.featured);
    for (const std::size_t i : result.featured) {
      result.responses.push_back(truth_against_posterior(sample, rows.front(), i));
    }
  }
  for (std::size_t event = 0; event < sample.example_rows.size(); ++event) {
    for (const std::size_t i : result.featured) {
      result.examples.push_back(example(sample, event, i, like));
    }
  }
  if (sample.classifier) result.classifier = two_sample_test(*sample.classifier);
  if (!sample.assignments.particles.empty())
    result.assignment = examine_assignments(sample.assignments, rows.front());
  judge(result);
  return result;
}

}  // namespace unsmear
