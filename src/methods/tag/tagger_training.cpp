#include "unsmear/tag/tagger_training.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <functional>
#include "unsmear/base/normal.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/tag/checks/tagger_checks.hpp"
#include "unsmear/tag/decorrelation.hpp"
#include "unsmear/tag/lambda_search.hpp"
#include "unsmear/tag/planing.hpp"
#include "unsmear/tag/scoring.hpp"
#include "unsmear/tag/training_settings.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/train/density_ratio.hpp"

namespace unsmear {
namespace {

constexpr double min_events = 20, few_events = 1000;

/// Returns the card's tolerance, or else the least that the training's events can resolve, which is
/// about the JSD of a random cut.
double resolved_tolerance(const Sculpting& sculpting, std::optional<double> jsd) {
  return jsd.value_or(std::max(sculpting.chance.value, default_jsd_tolerance));
}

/// Returns the excess that the search for λ aims at. The network has seen the events on which that
/// is measured and has flattened some of their fluctuations, which come back as sculpting in
/// others.
double aim_of(const Sculpting& sculpting, std::optional<double> jsd) {
  const double tolerance = resolved_tolerance(sculpting, jsd);
  return std::clamp(tolerance - sculpting.chance.value, 0.25 * tolerance, 0.75 * tolerance);
}

void check_protected(const Dataset& events, const TaggerSpec& tagger) {
  const auto places = protected_places(tagger, events.reco.schema);
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto values = events.reco.column(places[i]);
    const EmpiricalDistribution background(values, class_rows(events, false));
    const double low = background.values().front(), high = background.values().back();
    const auto& name = tagger.protect[i];
    if (low == high) {
      throw InputError(
          "reco.{} is {:g} in all background events, so no cut can sculpt it; take it out of "
          "tagger.protect",
          name, low);
    }
    const double median = EmpiricalDistribution(values, class_rows(events, true)).quantile(0.5);
    if (median < low || median > high) {
      throw InputError(
          "reco.{} is typically {:.4g} in the signal, but only {:.4g} to {:.4g} in the background; "
          "a tagger needs background where the signal lies, in the same unit",
          name, median, low, high);
    }
  }
}

void balance_classes(Dataset& events) {
  for (const bool signal : {true, false}) {
    const auto own = class_rows(events, signal);
    const double total = sum_of_weights(own);
    for (const auto& [event, weight] : own) events.weights[event] = weight / total;
  }
}

/// A protected variable is made normal in the background alone. With the signal, a narrow peak
/// would be stretched, and the networks' every wiggle there would be a bump.
TaggerInputs fit_inputs(const Dataset& events, const TaggerSpec& tagger) {
  const auto places = protected_places(tagger, events.reco.schema);
  auto background = events.weights;
  for (const auto& event : class_rows(events, true)) background[event.row] = 0;
  TaggerInputs inputs{
      events.reco.schema, {}, find_sentinels(events.reco.schema, events.reco.values)};
  inputs.maps.reserve(events.reco.schema.width());
  for (std::size_t place = 0; place < events.reco.schema.width(); ++place) {
    inputs.maps.push_back(QuantileMap::fit(
        real_values(events.reco.schema, events.reco.values, place, inputs.sentinels),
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

TaggerTraining::TaggerTraining(TaggerAnalysis analysis, Dataset events, FitOptions options)
    : analysis_(std::move(analysis)),
      events_(std::move(events)),
      labels_(events_.truth.values.begin(), events_.truth.values.end()),
      fits_(std::move(options)) {
  require_both_classes(events_, min_events);
  spectra_ = protected_spectra(analysis_, events_);
  check_protected(events_, analysis_.tagger);
  for (const bool signal : {true, false}) {
    if (const double own = effective_events(class_rows(events_, signal)); own < few_events) {
      monitor().warn(formatted(
          "the {} is worth only {:.0f} unweighted events; a tagger needs thousands to be trusted",
          class_name(signal), own));
    }
  }
  balance_classes(events_);
  inputs_ = fit_inputs(events_, analysis_.tagger);
  if (!inputs_.sentinels.empty())
    monitor().note(sentinels_note(events_.reco.schema, inputs_.sentinels));
  make_weights_positive();
  balance_classes(events_);
}

void TaggerTraining::make_weights_positive() {
  std::vector<std::size_t> places(events_.reco.schema.width());
  std::iota(places.begin(), places.end(), 0);
  FitOptions options = fits_.options();
  options.training.seed = analysis_.training.seed;
  for (const bool signal : {true, false}) {
    const auto own = class_rows(events_, signal);
    if (std::ranges::none_of(own, [](const auto& event) { return event.weight < 0; })) continue;
    const auto part = one_class(events_, signal);
    const auto weights = in_context(formatted("in the {}", class_name(signal)), [&] {
      return positive_weights(inputs_.encode(part.reco.values, places), part.weights, options);
    });
    for (std::size_t i = 0; i < own.size(); ++i) events_.weights[own[i].row] = weights[i];
  }
}

TaggerParts TaggerTraining::classifier(const TaggerSpec& tagger, const TaggerInputs& inputs,
                                       const std::optional<InputResiduals>& residuals) {
  const auto places = seen_places(tagger, events_.reco.schema);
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
    return fit_classifier(layout, classifier_inputs(tagger, inputs, residuals, events_.reco.values),
                          labels_, planing.weights, options);
  });
  TaggerParts parts{{TaggerAnalysis(analysis_, tagger)},
                    tagger,
                    inputs,
                    Mlp(layout, std::move(parameters)),
                    residuals};
  parts.trainings.push_back(std::move(record));
  return parts;
}

std::vector<float> TaggerTraining::penalty_targets(const TaggerSpec& tagger) const {
  const auto places = protected_places(tagger, events_.reco.schema);
  const auto background = class_rows(events_, false);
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
  targets.reserve(events_.size() * places.size());
  for (std::size_t event = 0; event < events_.size(); ++event) {
    for (const auto place : places) {
      const float z = inputs_.normal(place, events_.reco[event][place]);
      targets.push_back(tagger.method == TagMethod::disco ? static_cast<float>(normal_cdf(z)) : z);
    }
  }
  return targets;
}

TaggerParts TaggerTraining::penalised(const TaggerSpec& tagger, double lambda) {
  TaggerParts parts = classifier(tagger, inputs_);
  parts.lambda = lambda;
  if (lambda == 0) return parts;
  const MlpLayout layout = parts.classifier.layout();
  auto [parameters, spread, record] =
      fits_.get(formatted("{}, lambda {}", method_name(tagger), lambda), [&](FitOptions options) {
        options.training =
            penalised_training(analysis_.training, tagger, effective_events(events_.weights));
        options.start = parts.classifier.parameters();
        const auto inputs =
            inputs_.encode(events_.reco.values, seen_places(tagger, events_.reco.schema));
        const auto targets = penalty_targets(tagger);
        const DecorrelationSet set{inputs, labels_, targets, events_.weights};
        return tagger.method == TagMethod::disco
                   ? fit_disco(layout, set, {lambda, tagger.efficiency}, options)
                   : fit_against_adversary(layout, set, tagger.adversary,
                                           {lambda, tagger.efficiency}, options);
      });
  parts.classifier = Mlp(layout, std::move(parameters));
  parts.trainings.push_back(std::move(record));
  return parts;
}

TaggerParts TaggerTraining::with_lambda_found(const TaggerSpec& tagger) {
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

RankedScores TaggerTraining::ranked(const TaggerParts& parts) const {
  return {scores_of(tag_in_parallel(Tagger(parts), events_.reco.values)), signal_flags(events_),
          events_.weights};
}

CutResult TaggerTraining::measure(const RankedScores& scores) const {
  constexpr double enough = 200;
  const double efficiency = analysis_.tagger.efficiency;
  const double min_share = std::min(enough / effective_events(class_rows(events_, false)), 0.25);
  return scores.apply(scores.at_signal(efficiency).background >= min_share
                          ? ScoreCut{ScoreCut::Keeps::signal_share, efficiency}
                          : ScoreCut{ScoreCut::Keeps::background_share, min_share},
                      spectra_.binned);
}

TaggerParts TaggerTraining::train(const TaggerSpec& tagger) {
  const auto classify = std::bind_front(&TaggerTraining::classifier, this, tagger);
  TaggerParts parts =
      tagger.method == TagMethod::quantile
          ? train_quantile_tagger({analysis_, tagger}, events_, inputs_, fits_, classify)
      : !tagger.has_penalty() ? classifier(tagger, inputs_)
      : tagger.lambda         ? penalised(tagger, *tagger.lambda)
                              : with_lambda_found(tagger);

  const RankedScores scores = ranked(parts);
  for (std::size_t percent = 1; percent <= TaggerParts::working_points; ++percent) {
    parts.cuts.push_back(scores.at_signal(static_cast<double>(percent) / 100).score);
  }
  std::ptrdiff_t tied = 0;
  for (const double own : parts.cuts) tied = std::max(tied, std::ranges::count(parts.cuts, own));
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
  return parts;
}

}  // namespace unsmear
