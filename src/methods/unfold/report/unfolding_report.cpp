#include "unsmear/unfold/report/unfolding_report.hpp"

#include <algorithm>
#include <utility>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/printable.hpp"
#include "unsmear/report/page.hpp"
#include "unsmear/unfold/report/assignment_section.hpp"
#include "unsmear/unfold/report/unfolding_figures.hpp"

namespace unsmear {
namespace {

// The tables and the JSON hold everything; these bound the number of plots.
constexpr std::size_t max_observables = 40;
constexpr std::size_t max_slices = 12;
constexpr std::size_t max_extra_failures = 4;
constexpr std::size_t max_examples = 48;

using OutcomeOf = CheckOutcome ObservableResult::*;

/// Returns `first`, then a few others that failed the check, then the rest until there are `total`.
std::vector<std::size_t> choose(const RegionResult& region, OutcomeOf outcome,
                                std::vector<std::size_t> first, std::size_t total) {
  const auto add = [&](bool only_failed, std::size_t limit) {
    for (std::size_t i = 0; i < region.observables.size() && first.size() < limit; ++i) {
      if (only_failed && region.observables[i].*outcome != CheckOutcome::failed) continue;
      if (std::ranges::find(first, i) == first.end()) first.push_back(i);
    }
  };
  add(true, std::max(total, first.size() + max_extra_failures));
  add(false, total);
  return first;
}

/// Ends a grid of plots, or says that the events were too few for any.
void end_plots_or_excuse(ReportPage& page) {
  if (!page.end_plots()) page.add_paragraph({"Not enough events.", Prose::italic});
}

void add_histograms(ReportPage& page, const Validation& validation, std::size_t r) {
  const auto& region = validation.regions[r];
  constexpr auto outcome = &ObservableResult::closure_outcome;
  for (const auto i : choose(region, outcome, validation.featured, r == 0 ? max_observables : 0)) {
    if (region.events == 0) break;
    page.add_plot(histogram_figure(validation, r, i),
                  region.observables[i].*outcome == CheckOutcome::failed);
  }
  end_plots_or_excuse(page);
}

/// Plots every observable in the full phase space, and in a slice only those that failed.
void add_calibrations(ReportPage& page, const Validation& validation, std::size_t r) {
  const auto& region = validation.regions[r];
  constexpr auto outcome = &ObservableResult::calibration_outcome;
  for (const std::size_t i : r == 0 ? choose(region, outcome, validation.featured, max_observables)
                                    : choose(region, outcome, {}, 0)) {
    const auto& result = region.observables[i];
    if (!result.calibration) continue;
    page.add_plot(
        calibration_figure(validation, r, i),
        result.*outcome == CheckOutcome::failed || result.coverage_outcome == CheckOutcome::failed);
  }
}

void add_distributions(ReportPage& page, const Validation& validation) {
  page.add_heading(
      "distributions", "Distributions",
      "Each event spreads its weight over its samples. Both histograms count the same events, and "
      "the errors of their ratio allow for that. An arrowhead stands for a point beyond the "
      "panel.");
  if (const auto& all = validation.regions[0].observables;
      !all.empty() && !all[0].training_band.empty()) {
    page.add_paragraph(
        "The band is the training's uncertainty: one standard deviation among sampled networks. "
        "The error bars and the checks leave it out.");
  }
  add_histograms(page, validation, 0);
  if (validation.observables.size() > max_observables) {
    page.add_paragraph("The other observables are in the tables and the JSON.");
  }

  page.add_heading(
      "slices", "Slices",
      validation.regions.size() == 1
          ? "The card has no slices."
          : "Slices select on what the model is given. A model that ignores that closes in the "
            "full phase space, but not here.");
  for (std::size_t r = 1; r < std::min(validation.regions.size(), max_slices + 1); ++r) {
    const auto& region = validation.regions[r];
    page.add_subheading(
        "Slice " + region.name,
        formatted("{} · {} events", printable(region.expression, 400), region.events));
    add_histograms(page, validation, r);
    add_calibrations(page, validation, r);
  }
  if (validation.regions.size() > max_slices + 1) {
    page.add_paragraph("The other slices are in the tables and the JSON.");
  }

  page.add_heading(
      "calibration", "Calibration",
      "How often the true value lies below each quantile of its event's samples. A curve of too "
      "narrow samples starts above the diagonal and ends below it. The lower panels show the "
      "difference, its standard error and the tolerance.");
  add_calibrations(page, validation, 0);
  end_plots_or_excuse(page);
}

void add_weak_spots(ReportPage& page, const Validation& validation) {
  page.add_heading(
      "regions", "Worst regions and tails",
      "Each half of the events is searched for the ranges of inputs in which the samples are "
      "worst, and the other half shows the calibration there. Where weights are uneven, the "
      "weighted distributions are also compared in bins that hold equally many events.");
  for (const auto& region : validation.worst_regions) {
    page.add_plot(worst_region_figure(validation, region), region.outcome == CheckOutcome::failed);
  }
  std::size_t plots = validation.worst_regions.size();
  for (const auto& check : validation.checks) {
    if (check.kind != "closure by count") continue;
    const std::size_t i =
        std::ranges::find(validation.observables, check.subject, &ObservableInfo::name) -
        validation.observables.begin();
    const bool failed = check.outcome == CheckOutcome::failed;
    if (plots < max_observables && validation.regions[0].observables[i].closure_by_count &&
        (failed || std::ranges::count(validation.featured, i) > 0)) {
      page.add_plot(closure_by_count_figure(validation, i), failed);
      ++plots;
    }
  }
}

void add_correlations(ReportPage& page, const Validation& validation) {
  page.add_heading(
      "correlations", "Correlations",
      "ρ is the correlation coefficient of the bins shown. Bins below a thousandth of the "
      "peak are white.");
  if (!validation.pairs.empty()) page.add_subheading("Pairs of observables");
  for (const auto& pair : validation.pairs) {
    for (const bool of_truth : {true, false})
      page.add_plot(pair_figure(validation, pair, of_truth));
  }
  if (validation.names.given.empty()) return;
  page.add_subheading("Samples against the true values");
  for (const auto& own : validation.responses) page.add_plot(response_figure(validation, own));
  end_plots_or_excuse(page);
}

void add_examples(ReportPage& page, const Validation& validation) {
  const auto& examples = validation.examples;
  page.add_heading("events", "Single events",
                   examples.empty()
                       ? "No event was sampled for this."
                       : "The samples of a few events, numbered by their row in the file. ABC "
                         "shows the true values of the simulated events that are nearest in what "
                         "the model is given; it is only a rough guide where those are sparse.");
  for (std::size_t i = 0; i < std::min(examples.size(), max_examples); ++i) {
    if (i > 0 && examples[i].row != examples[i - 1].row) page.end_plots();
    page.add_plot(example_figure(validation, examples[i]));
  }
}

void add_neighbours(ReportPage& page, const Validation& validation) {
  std::string text = "There were too few events for these tests.";
  if (const auto& tests = validation.neighbours) {
    text = formatted(
        "{:.1f}% ± {:.1f}% of the held-out events have a generated one nearer than their fifth "
        "neighbour. An exact generator has {:.1f}%, and one that has lost a mode less. ",
        100 * tests->coverage.value, 100 * tests->coverage.error,
        100 * NeighbourTests::exact_coverage);
    text += !tests->copies
                ? "Copies were not looked for."
                : formatted(
                      "{:.1f}% ± {:.1f}% of the generated events are as near to a training event "
                      "as the nearest 1% of the held-out ones. A generator that copies has more.",
                      100 * tests->copies->value, 100 * tests->copies->error);
  }
  page.add_heading("events", "Single events: mode collapse and copies", text);
}

void add_classifier_and_loss(ReportPage& page, const std::optional<ClassifierResult>& classifier) {
  Prose text = "No classifier test was made.";
  if (classifier) {
    text = formatted(
               "A classifier tries to tell the samples from the true values, beside what the model "
               "is given, in {} events that it has not seen; for an exact model its AUC is 0.5. "
               "Outcome: ",
               classifier->events) +
           Prose(outcome_name(classifier->outcome), Prose::bold) + ".";
  }
  page.add_heading("classifier", "Classifier test and training", text);
  if (classifier && classifier->roc) {
    page.add_plot(roc_figure(*classifier->roc), classifier->outcome == CheckOutcome::failed);
  }
  page.add_loss_plots();
}

}  // namespace

RenderedReport render_report(const Validation& validation, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor) {
  ReportPage page(context);
  page.add_verdict(validation.verdict, validation.invalid_weights);
  page.add_context();
  std::vector<std::pair<std::string, std::string>> sections{
      {"distributions", "Distributions"},
      {"slices", "Slices"},
      {"calibration", "Calibration"},
      {"regions", "Worst regions and tails"},
      {"assignment", "Jet assignment"},
      {"correlations", "Correlations"},
      {"events", "Single events"},
      {"classifier", "Classifier test and training"},
      {"checks", "All checks"}};
  if (!validation.assignment)
    std::erase_if(sections, [](const auto& own) { return own.first == "assignment"; });
  page.add_navigation(sections);
  add_distributions(page, validation);
  add_weak_spots(page, validation);
  if (validation.assignment) add_assignment_section(page, validation);
  add_correlations(page, validation);
  (validation.names.given.empty() ? add_neighbours : add_examples)(page, validation);
  add_classifier_and_loss(page, validation.classifier);
  add_all_checks(page, validation);
  return std::move(page).finish(validation_json(validation), validation.verdict.summary, with_pdfs,
                                monitor);
}

}  // namespace unsmear
