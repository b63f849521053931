#include "unsmear/tag/tagger_training.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/normal.hpp"
#include "unsmear/learn/decorrelation.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/learn/positive_weights.hpp"
#include "unsmear/spec/tagger_json.hpp"
#include "unsmear/tag/planing.hpp"
#include "unsmear/tag/quantile_stages.hpp"
#include "unsmear/tag/scoring.hpp"
#include "unsmear/tag/training_settings.hpp"
#include "unsmear/validate/tagger_checks.hpp"

namespace unsmear {
namespace {

constexpr double fewest_events = 20, few_events = 1000;

/// The card's tolerance, or else the least that the training's events can resolve, which is about
/// the JSD of a random cut.
double resolved_tolerance(const Sculpting& sculpting, std::optional<double> jsd) {
  return jsd.value_or(std::max(sculpting.chance.value, default_jsd_tolerance));
}

/// The excess that the search for λ aims at. The network has seen the events on which that is
/// measured and has flattened some of their fluctuations, which come back as sculpting in others.
double aim_of(const Sculpting& sculpting, std::optional<double> jsd) {
  const double tolerance = resolved_tolerance(sculpting, jsd);
  return std::clamp(tolerance - sculpting.chance.value, 0.25 * tolerance, 0.75 * tolerance);
}

LabelledEvents checked(LabelledEvents events) {
  events.require_both_classes(fewest_events);
  return events;
}

void balance_classes(LabelledEvents& events) {
  for (const bool signal : {true, false}) {
    const auto own = events.of_class(signal);
    const double total = sum_of_weights(own);
    for (const auto& [event, weight] : own) events.weights[event] = weight / total;
  }
}

/// A protected variable is made normal in the background alone. With the signal, a narrow peak
/// would be stretched, and the networks' every wiggle there would be a bump.
TaggerInputs fit_inputs(const LabelledEvents& events, const TaggerSpec& tagger) {
  const auto places = protected_places(tagger, events.side);
  auto background = events.weights;
  for (const auto& event : events.of_class(true)) background[event.row] = 0;
  TaggerInputs inputs{events.side, {}, find_sentinels(events.side, events.rows)};
  inputs.maps.reserve(events.side.width());
  for (std::size_t place = 0; place < events.side.width(); ++place) {
    inputs.maps.push_back(
        QuantileMap::fit(real_values(events.side, events.rows, place, inputs.sentinels),
                         std::ranges::count(places, place) > 0 ? background : events.weights,
                         QuantileMap::PointMasses::keep_continuous));
  }
  return inputs;
}

}  // namespace

std::string method_name(const TaggerSpec& tagger) {
  if (tagger.method == TagMethod::adversary) return spelling(tagger.adversary) + " adversary";
  return tagger.method == TagMethod::disco ? "DisCo" : spelling(tagger.method);
}

TaggerTraining::TaggerTraining(Analysis analysis, LabelledEvents events, FitOptions options)
    : analysis_(std::move(analysis)),
      events_(checked(std::move(events))),
      labels_(events_.is_signal.begin(), events_.is_signal.end()),
      spectra_(analysis_, events_),
      fits_(std::move(options)) {
  check_protected();
  for (const bool signal : {true, false}) {
    if (const double own = effective_events(events_.of_class(signal)); own < few_events) {
      monitor().warn(formatted(
          "the {} is worth only {:.0f} unweighted events; a tagger needs thousands to be trusted",
          class_name(signal), own));
    }
  }
  balance_classes(events_);
  inputs_ = fit_inputs(events_, analysis_.tagger);
  if (!inputs_.sentinels.empty()) monitor().note(sentinels_note(events_.side, inputs_.sentinels));
  make_weights_positive();
  balance_classes(events_);
}

void TaggerTraining::check_protected() const {
  const auto places = protected_places(analysis_.tagger, events_.side);
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto values = events_.column(places[i]);
    const EmpiricalDistribution background(values, events_.of_class(false));
    const double low = background.values().front(), high = background.values().back();
    const auto& name = analysis_.tagger.protect[i];
    if (low == high) {
      throw InputError(
          "reco.{} is {:g} in all background events, so no cut can sculpt it; take it out of "
          "tagger.protect",
          name, low);
    }
    const double median = EmpiricalDistribution(values, events_.of_class(true)).quantile(0.5);
    if (median < low || median > high) {
      throw InputError(
          "reco.{} is typically {:.4g} in the signal, but only {:.4g} to {:.4g} in the background; "
          "a tagger needs background where the signal lies, in the same unit",
          name, median, low, high);
    }
  }
}

void TaggerTraining::make_weights_positive() {
  std::vector<std::size_t> places(events_.side.width());
  std::iota(places.begin(), places.end(), 0);
  FitOptions options = fits_.options();
  options.training.seed = analysis_.training.seed;
  for (const bool signal : {true, false}) {
    const auto own = events_.of_class(signal);
    if (std::ranges::none_of(own, [](const auto& event) { return event.weight < 0; })) continue;
    const auto part = events_.one_class(signal);
    const auto weights = in_context(formatted("in the {}", class_name(signal)), [&] {
      return positive_weights(inputs_.encode(part.rows, places), part.weights, options);
    });
    for (std::size_t i = 0; i < own.size(); ++i) events_.weights[own[i].row] = weights[i];
  }
}

TaggerContent TaggerTraining::classifier(const TaggerSpec& tagger, const TaggerInputs& inputs,
                                         const std::optional<InputResiduals>& residuals) {
  const auto places = seen_places(tagger, events_.side);
  const auto layout =
      tagger_network(analysis_.network, inputs.width(places), effective_events(events_.weights));
  // At fixed protected values, a planed classifier orders events as a plain one does. But its logit
  // lacks the signal's peak, which the correction would have to learn from the background under it.
  const bool planes = tagger.method == TagMethod::planing || tagger.method == TagMethod::quantile;
  const Planing planing = planes ? plane(events_, tagger) : Planing{events_.weights};
  // The correction flattens any background, but cannot make up for signal that was never seen.
  if (tagger.method == TagMethod::planing ? planing.left_out > 0 : planing.signal_left_out > 0.01) {
    const bool matters = std::max(planing.signal_left_out, planing.background_left_out) > 0.01;
    (matters ? monitor().warn : monitor().note)(formatted(
        "{:.2g}% of the signal and {:.2g}% of the background lie in bins without the other class; "
        "planing leaves those {} events out of the training, so the tagger is not reliable there",
        100 * planing.signal_left_out, 100 * planing.background_left_out, planing.left_out));
  }
  std::string name = residuals                          ? "classifier of residuals"
                     : planes                           ? "planed classifier"
                     : tagger.method == TagMethod::drop ? "blind classifier"
                                                        : "classifier";
  if (planes && tagger.bins) name += formatted(", {} bins", *tagger.bins);
  auto [parameters, spread, record] = fits_.get(name, [&](FitOptions options) {
    options.training = tagger_training(analysis_.training, effective_events(planing.weights));
    return fit_classifier(layout, classifier_inputs(tagger, inputs, residuals, events_.rows),
                          labels_, planing.weights, options);
  });
  TaggerContent content{analysis_, inputs, Mlp(layout, std::move(parameters)), residuals};
  content.analysis.tagger = tagger;
  content.trainings.push_back(std::move(record));
  return content;
}

std::vector<float> TaggerTraining::penalty_targets(const TaggerSpec& tagger) const {
  const auto places = protected_places(tagger, events_.side);
  const auto background = events_.of_class(false);
  if (tagger.method == TagMethod::adversary && tagger.adversary == AdversaryKind::binned) {
    const std::size_t bins = tagger.bins.value_or(bins_for(20, places.size()));
    if (std::pow(bins, places.size()) > 1000) {
      throw InputError(
          "tagger.bins is {}, which for {} variables is past an adversary's 1000 cells", bins,
          places.size());
    }
    const auto cells = equal_population_cells(events_, places, background, bins).of_event;
    return {cells.begin(), cells.end()};
  }
  // Normal in the background for an adversary, and uniform for DisCo, so that neither a variable's
  // unit nor its tails matter.
  std::vector<float> targets;
  for (std::size_t first = 0; first < events_.rows.size(); first += events_.side.width()) {
    for (const auto place : places) {
      targets.push_back(inputs_.normal(place, events_.rows[first + place]));
    }
  }
  if (tagger.method == TagMethod::disco) {
    for (float& target : targets) target = static_cast<float>(normal_cdf(target));
  }
  return targets;
}

TaggerContent TaggerTraining::penalised(const TaggerSpec& tagger, double lambda) {
  TaggerContent content = classifier(tagger, inputs_);
  content.lambda = lambda;
  if (lambda == 0) return content;
  const MlpLayout layout = content.classifier.layout();
  auto [parameters, spread, record] =
      fits_.get(formatted("{}, lambda {}", method_name(tagger), lambda), [&](FitOptions options) {
        options.training =
            penalised_training(analysis_.training, tagger, effective_events(events_.weights));
        options.start = content.classifier.parameters();
        const auto inputs = inputs_.encode(events_.rows, seen_places(tagger, events_.side));
        const auto targets = penalty_targets(tagger);
        const DecorrelationSet set{inputs, labels_, targets, events_.weights};
        return tagger.method == TagMethod::disco
                   ? fit_disco(layout, set, {lambda, tagger.efficiency}, options)
                   : fit_against_adversary(layout, set, tagger.adversary,
                                           {lambda, tagger.efficiency}, options);
      });
  content.classifier = Mlp(layout, std::move(parameters));
  content.trainings.push_back(std::move(record));
  return content;
}

TaggerContent TaggerTraining::with_lambda_found(const TaggerSpec& tagger) {
  const auto found = search_lambda(typical_lambda(tagger), [&](double lambda) {
    const CutResult cut = measure(ranked(penalised(tagger, lambda)));
    const Sculpting& worst = *std::ranges::max_element(
        cut.sculpting, {}, [&](const auto& own) { return own.excess() / aim_of(own, tagger.jsd); });
    const double aim = aim_of(worst, tagger.jsd);
    monitor().note(formatted("lambda {}: rejection {:.1f}, JSD {:.4f}, aiming at {:.4f} or less",
                             lambda, cut.rejection().value, worst.jsd.value,
                             worst.chance.value + aim));
    return LambdaTrial{lambda, worst.excess() / aim, cut.background.value};
  });
  monitor().note(formatted("keeping lambda {}", found.lambda));
  return penalised(tagger, found.lambda);
}

TaggerContent TaggerTraining::with_quantiles(const TaggerSpec& tagger) {
  Analysis analysis = analysis_;
  analysis.tagger = tagger;
  QuantileStages stages(analysis, events_, inputs_, fits_);
  TaggerContent content = classifier(tagger, stages.inputs(), stages.residuals());
  stages.add_correction(content);
  return content;
}

RankedScores TaggerTraining::ranked(const TaggerContent& content) const {
  return {scores_of(tag_in_parallel(Tagger(content), events_.rows)), events_.is_signal,
          events_.weights};
}

CutResult TaggerTraining::measure(const RankedScores& scores) const {
  constexpr double enough = 200;
  const double efficiency = analysis_.tagger.efficiency;
  const double least = std::min(enough / effective_events(events_.of_class(false)), 0.25);
  return scores.apply(scores.at_signal(efficiency).background >= least
                          ? ScoreCut{ScoreCut::Keeps::signal_share, efficiency}
                          : ScoreCut{ScoreCut::Keeps::background_share, least},
                      spectra_.binned);
}

TaggerContent TaggerTraining::train(const TaggerSpec& tagger) {
  TaggerContent content = tagger.method == TagMethod::quantile ? with_quantiles(tagger)
                          : !tagger.has_penalty()              ? classifier(tagger, inputs_)
                          : tagger.lambda                      ? penalised(tagger, *tagger.lambda)
                                                               : with_lambda_found(tagger);

  const RankedScores scores = ranked(content);
  for (std::size_t percent = 1; percent <= TaggerContent::working_points; ++percent) {
    content.cuts.push_back(scores.at_signal(static_cast<double>(percent) / 100).score);
  }
  std::ptrdiff_t tied = 0;
  for (const double own : content.cuts)
    tied = std::max(tied, std::ranges::count(content.cuts, own));
  if (tied > 2) {
    monitor().warn(
        formatted("about {}% of the signal shares one score, which no cut can part; a working "
                  "point there keeps more than its name says, and rejects less than is quoted",
                  tied));
  }
  const CutResult cut = measure(scores);
  const std::size_t worst = worst_spectrum(cut);
  const auto summary = formatted(
      "on the training events, a cut that keeps {:.0f}% of the signal has a rejection of {:.1f}, "
      "and changes the background's {} by {:.1f} times the JSD of a random cut",
      100 * cut.signal.value, cut.rejection().value, spectra_.described[worst].name,
      cut.sculpting[worst].ratio());
  auto checks = cut_checks(cut, spectra_.described, tagger.jsd, "in the training");
  const bool fails = !judge(checks).failures.empty();
  const bool has_searched = tagger.has_penalty() && !tagger.lambda;
  const auto& sculpting = cut.sculpting[worst];
  const bool misses_aim =
      has_searched && sculpting.excess() > resolved_tolerance(sculpting, tagger.jsd);
  if (misses_aim || (fails && (has_searched || tagger.method == TagMethod::quantile))) {
    monitor().warn(formatted("{} does not reach the tolerance: {}", method_name(tagger), summary));
  } else {
    monitor().note(summary);
  }
  return content;
}

}  // namespace unsmear
