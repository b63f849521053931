#include <algorithm>
#include <array>
#include <utility>

#include "unsmear/base/format.hpp"
#include "unsmear/base/printable.hpp"
#include "unsmear/unfold/checks/validation.hpp"

namespace unsmear {
namespace {

constexpr std::size_t longest_name = 40;

/// A bin holds a twentieth of the events, so half of it is about the calibration's tolerance. That
/// lets both give a verdict from the same 2,000 events on.
constexpr double bin_to_exclude = 0.5;
constexpr double events_for_a_verdict = 2000;
/// With fewer, the central interval would reach beyond an event's outermost samples.
constexpr std::size_t min_samples_for_coverage = 5;

constexpr const char* closure_reason =
    "the unfolding's own bias in a bin should stay below the detector's uncertainties, which are "
    "typically of this size";
constexpr const char* calibration_reason =
    "a probability that is read off a posterior should be right to this share of the events";
constexpr const char* stray_reason =
    "a sample that is far from its truth is a wrong answer and not just an imprecise one, and no "
    "more than one in a hundred may be that";
constexpr const char* region_reason =
    "where the model is worst it may be off by a quarter of its own width, which adds 3% to an "
    "event's error";
constexpr const char* assignment_region_reason =
    "events that are chosen by that probability or by their jets should be as pure as it says, to "
    "the tolerance of any other region";
constexpr const char* classifier_reason =
    "that is the AUC of a posterior that is off by a quarter of its own width in one direction";

std::string describe_bin(std::span<const double> cuts, std::size_t bin, const std::string& unit) {
  const std::string suffix = unit.empty() ? "" : " " + printable(unit, longest_name);
  if (bin > cuts.size()) return "the bin of undefined values";
  if (cuts.empty()) return "the bin of defined values";
  if (bin == 0) return formatted("the bin below {:.4g}{}", cuts.front(), suffix);
  if (bin == cuts.size()) return formatted("the bin above {:.4g}{}", cuts.back(), suffix);
  return formatted("the bin from {:.4g} to {:.4g}{}", cuts[bin - 1], cuts[bin], suffix);
}

/// Gathers the checks, and the places in the validation where their outcomes are to go.
class FlowChecks {
 public:
  explicit FlowChecks(Validation& validation) : validation_(validation) {
    for (std::size_t region = 0; region < validation.regions.size(); ++region) {
      for (std::size_t i = 0; i < validation.observables.size(); ++i) add_observable(region, i);
    }
    for (const auto& slices : validation.input_slices) add_input(slices);
    for (auto& region : validation.worst_regions)
      add(rank_check("worst region", region), &region.outcome);
    if (validation.classifier) add_classifier(*validation.classifier);
    if (validation.assignment) add_assignment(*validation.assignment);
    if (validation.neighbours) add_neighbours(*validation.neighbours);
  }

  void judge_all() && {
    validation_.verdict = judge(checks_);
    for (const auto& [index, outcome] : outcomes_) *outcome = checks_[index].outcome;
    validation_.checks = std::move(checks_);
  }

 private:
  void add(Check check, CheckOutcome* outcome = nullptr) {
    if (outcome != nullptr) outcomes_.emplace_back(checks_.size(), outcome);
    checks_.push_back(std::move(check));
  }

  static void lacks_events(Check& check) {
    check.is_possible = false;
    check.finding =
        formatted("it is defined in under {:g} effective events", verdict_rules.minimum_events);
    check.events_needed = events_for_a_verdict;
  }

  static void describe_closure(Check& check, const std::string& bin) {
    check.finding = formatted("{} is off by {:+.0f}% ± {:.1f}%", bin, 100 * check.deviation.value,
                              100 * check.deviation.error);
  }

  void add_observable(std::size_t region, std::size_t observable) {
    const auto& info = validation_.observables[observable];
    auto& result = validation_.regions[region].observables[observable];
    const auto start = [&](const char* kind, const char* unit, double tolerance,
                           const char* reason) {
      return Check{.kind = kind,
                   .subject = info.name,
                   .slice = validation_.regions[region].name,
                   .unit = unit,
                   .tolerance = tolerance,
                   .reason = reason,
                   .events = result.effective_events,
                   .is_required = region == 0};
    };

    Check closure = start("closure", "%", verdict_rules.closure_tolerance, closure_reason);
    closure.must_exclude = std::max(bin_to_exclude, 2 * closure.tolerance);
    if (const auto& by_count = result.closure_by_count) {
      Check tails = closure;
      tails.kind = "closure by count";
      tails.is_required = false;
      const std::size_t worst = by_count->bins[tails.set_bins(by_count->deviations)];
      describe_closure(tails, describe_bin(by_count->cuts, worst, info.unit));
      add(tails);
    }
    if (result.closure) {
      const std::size_t worst = closure.set_bins(result.closure->deviations);
      closure.p_value = result.closure->p_value;
      describe_closure(closure, describe_bin(result.closure->cuts, worst, info.unit));
    } else {
      lacks_events(closure);
    }
    add(closure, &result.closure_outcome);

    Check calibration =
        start("calibration", "", verdict_rules.calibration_tolerance, calibration_reason);
    if (result.calibration) {
      auto offsets = result.calibration->fractions;
      for (std::size_t j = 0; j < offsets.size(); ++j) {
        offsets[j].value -= result.calibration->quantiles[j];
      }
      calibration.set_bins(offsets);
      calibration.p_value = result.calibration->p_value;
      const auto [distance, error] = result.calibration->distance;
      calibration.finding = formatted("{:.3f} ± {:.3f} from the diagonal", distance, error);
    } else {
      lacks_events(calibration);
    }
    add(calibration, &result.calibration_outcome);

    if (validation_.samples_per_event >= min_samples_for_strays) {
      add_strays(start("strays", "%", verdict_rules.stray_tolerance, stray_reason), result);
    }

    if (validation_.samples_per_event < min_samples_for_coverage) return;
    Check coverage =
        start("coverage", "%", verdict_rules.calibration_tolerance, calibration_reason);
    if (result.coverage) {
      coverage.deviation = result.coverage->deviation;
      coverage.finding = result.coverage->finding();
      coverage.advice =
          coverage.deviation.value < 0 ? "the samples are too narrow" : "the samples are too wide";
      // So that many observables and slices near the tolerance do not fail by their noise.
      coverage.trials = validation_.observables.size();
    } else {
      lacks_events(coverage);
    }
    add(coverage, &result.coverage_outcome);
  }

  void add_strays(Check check, ObservableResult& result) {
    if (!result.strays) {
      lacks_events(check);
      return add(std::move(check));
    }
    std::array excesses{result.strays->truths, result.strays->samples};
    // A lack of one kind of strays is no fault.
    for (auto& excess : excesses) excess.value = std::max(excess.value, 0.0);
    const bool are_truths = check.set_bins(excesses) == 0;
    check.trials *= validation_.observables.size();
    check.finding = formatted("an excess of ({:.1f} ± {:.1f})% of the {}",
                              100 * check.deviation.value, 100 * check.deviation.error,
                              are_truths ? "truths lies far from all of its event's samples"
                                         : "samples lies farther out than truths do");
    check.advice =
        are_truths ? "the model lacks a mode or a tail" : "the model has a false mode or tail";
    add(std::move(check), &result.strays_outcome);
  }

  [[nodiscard]] Check rank_check(const char* kind, const RankDeviation& worst) const {
    return {.kind = kind,
            .subject = validation_.observables[worst.observable].name,
            .slice = worst.region,
            .finding = worst.finding(),
            .advice = "train on more events there, or leave that region out",
            .deviation = worst.deviation,
            .unit = "%",
            .tolerance = verdict_rules.region_tolerance,
            .reason = region_reason,
            .events = worst.events,
            .is_required = false};
  }

  void add_input(const InputSlices& slices) {
    if (slices.deviations.empty()) return;
    std::vector<Estimate> all(slices.deviations.size());
    std::ranges::transform(slices.deviations, all.begin(), &RankDeviation::deviation);
    Check check = rank_check("input slices", slices.deviations[Check().set_bins(all)]);
    check.set_bins(all);
    add(check);
  }

  void add_classifier(ClassifierResult& classifier) {
    const auto auc_check = [&](const char* kind, const std::optional<RocCurve>& roc) {
      Check check{.kind = kind,
                  .advice = "a classifier tells the samples from the truth",
                  .tolerance = verdict_rules.auc_tolerance - 0.5,
                  .reason = classifier_reason,
                  .events = classifier.effective_events};
      if (!roc) {
        lacks_events(check);
        return check;
      }
      // On unseen events an AUC far below 1/2 tells the samples from the truth just as well.
      check.deviation = {roc->auc.value - 0.5, roc->auc.error};
      check.p_value = roc->p_value;
      check.finding =
          formatted("the AUC is {:.3f} ± {:.3f} in place of 0.5", roc->auc.value, roc->auc.error);
      return check;
    };
    add(auc_check("classifier", classifier.roc), &classifier.outcome);
    if (classifier.roc_by_count) add(auc_check("classifier by count", classifier.roc_by_count));
    if (!classifier.roc) return;

    Check outliers{.kind = "outliers",
                   .unit = "%",
                   .tolerance = verdict_rules.outlier_tolerance,
                   .reason = calibration_reason,
                   .events = classifier.effective_events};
    const bool are_truths = outliers.set_bins(classifier.tails) == 0;
    outliers.finding = formatted(
        "the classifier's score has a slice with 1% of the {}, and ({:+.1f} ± {:.1f})% more "
        "of the {}",
        are_truths ? "samples" : "truths", 100 * outliers.deviation.value,
        100 * outliers.deviation.error, are_truths ? "truths" : "samples");
    add(outliers);
  }

  void add_assignment(const AssignmentResult& result) {
    Check blank{.unit = "%",
                .tolerance = verdict_rules.calibration_tolerance,
                .reason = calibration_reason,
                .events = result.overall ? result.overall->effective_events : 0};
    if (blank.events < verdict_rules.minimum_events) lacks_events(blank);
    const auto add_kind = [&](const char* kind, void (*measure)(const AssignmentResult&, Check&)) {
      Check check = blank;
      check.kind = kind;
      if (check.is_possible) measure(result, check);
      add(std::move(check));
    };
    add_kind("best assignment", measure_best_assignment);
    add_kind("lost jets", measure_lost_jets);
    if (validation_.samples_per_event > 1) add_kind("sampled assignments", measure_agreement);
    add_assignment_regions(result);
  }

  static void measure_best_assignment(const AssignmentResult& result, Check& check) {
    std::vector<Estimate> all(result.ranges.size());
    std::ranges::transform(result.ranges, all.begin(), &AssignmentResult::RangeExcess::excess);
    const auto& [low, high, excess] = result.ranges[check.set_bins(all)];
    check.finding = formatted(
        "at probabilities from {:g} to {:g}, the right ones exceed what those promise by ({:+.1f} "
        "± "
        "{:.1f})% of all events",
        low, high, 100 * excess.value, 100 * excess.error);
    check.advice =
        excess.value < 0 ? "the probability is too high there" : "the probability is too low there";
  }

  static void measure_lost_jets(const AssignmentResult& result, Check& check) {
    std::vector<Estimate> all(result.lost.size());
    std::ranges::transform(result.lost, all.begin(), &ComparedShare::excess);
    const std::size_t worst = check.set_bins(all);
    const auto& [truth, samples, excess] = result.lost[worst];
    check.subject = result.particles[worst];
    check.finding = formatted(
        "it has no jet in ({:.1f} ± {:.1f})% of the samples, and in {:.1f}% of the truths",
        100 * samples, 100 * excess.error, 100 * truth);
  }

  static void measure_agreement(const AssignmentResult& result, Check& check) {
    const auto& [truth, samples, excess] = result.agreement.value();
    check.deviation = excess;
    check.finding = formatted(
        "a sample has another's assignment in ({:.1f} ± {:.1f})% of the cases, and the true one in "
        "{:.1f}%",
        100 * samples, 100 * excess.error, 100 * truth);
    check.advice = excess.value > 0 ? "the samples are too sure of their jets"
                                    : "the samples are too unsure of their jets";
  }

  void add_assignment_regions(const AssignmentResult& result) {
    std::vector<std::pair<std::string, AssignmentAccuracy>> regions;
    regions.reserve(result.reliability.size());
    for (const auto& [low, high, accuracy] : result.reliability)
      regions.emplace_back(formatted("probability {:g} to {:g}", low, high), accuracy);
    for (const auto& [jets, accuracy] : result.multiplicities)
      regions.emplace_back(formatted("{} jets", jets), accuracy);
    std::erase_if(regions, [](const auto& own) {
      return own.second.effective_events < verdict_rules.minimum_events;
    });
    if (regions.empty()) return;
    std::vector<Estimate> all(regions.size());
    std::ranges::transform(regions, all.begin(), [](const auto& own) { return own.second.excess; });
    Check check{.kind = "best assignment by region",
                .unit = "%",
                .tolerance = verdict_rules.region_tolerance,
                .reason = assignment_region_reason,
                .is_required = false};
    const auto& [name, worst] = regions[check.set_bins(all)];
    check.slice = name;
    check.events = worst.effective_events;
    check.finding = formatted(
        "it is right in ({:.1f} ± {:.1f})% of the events, at a mean probability of {:.1f}%",
        100 * worst.right, 100 * worst.excess.error, 100 * worst.probability);
    add(std::move(check));
  }

  void add_neighbours(const NeighbourTests& tests) {
    using Tests = NeighbourTests;
    const auto& [coverage, copies] = tests;
    add({.kind = "neighbours",
         .finding =
             formatted("{:.1f}% of the held-out events have a generated one nearby, and {:.1f}% "
                       "would with an exact generator",
                       100 * coverage.value, 100 * Tests::exact_coverage),
         .advice = "that is mode collapse",
         .deviation = {std::max(Tests::exact_coverage - coverage.value, 0.0), coverage.error},
         .unit = "%",
         .tolerance = verdict_rules.outlier_tolerance,
         .reason = "no larger share of the events may lie in modes that the generator has lost",
         .is_required = false});
    if (!copies) return;
    add({.kind = "neighbours",
         .finding = formatted("{:.1f}% of the generated events lie very near a training event, and "
                              "{:g}% of the held-out ones",
                              100 * copies->value, 100 * Tests::exact_copies),
         .advice = "they are copies",
         .deviation = {std::max(copies->value - Tests::exact_copies, 0.0), copies->error},
         .unit = "%",
         .tolerance = Tests::exact_copies,
         .reason = "copies of training events may be no commoner than look-alikes are by chance",
         .is_required = false});
  }

  Validation& validation_;
  std::vector<Check> checks_;
  std::vector<std::pair<std::size_t, CheckOutcome*>> outcomes_;
};

}  // namespace

void judge(Validation& validation) {
  FlowChecks(validation).judge_all();
  if (validation.verdict.passed && !validation.classifier) {
    validation.verdict.summary += "; no classifier test was made";
  }
}

}  // namespace unsmear
