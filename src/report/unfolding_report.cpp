#include <algorithm>
#include <utility>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/report/loss_plots.hpp"
#include "unsmear/report/page.hpp"
#include "unsmear/report/report.hpp"
#include "unsmear/report/tables.hpp"
#include "unsmear/report/unfolding_figures.hpp"

namespace unsmear {
namespace {

// The tables and the JSON hold everything; these bound the number of plots.
constexpr std::size_t most_observables = 40;
constexpr std::size_t most_slices = 12;
constexpr std::size_t most_extra_failures = 4;
constexpr std::size_t most_examples = 48;

using OutcomeOf = CheckOutcome ObservableResult::*;

/// `first`, then a few others that failed the check, then the rest until there are `total`.
std::vector<std::size_t> choose(const RegionResult& region, OutcomeOf outcome,
                                std::vector<std::size_t> first, std::size_t total) {
  const auto add = [&](bool only_failed, std::size_t limit) {
    for (std::size_t i = 0; i < region.observables.size() && first.size() < limit; ++i) {
      if (only_failed && region.observables[i].*outcome != CheckOutcome::failed) continue;
      if (std::ranges::find(first, i) == first.end()) first.push_back(i);
    }
  };
  add(true, std::max(total, first.size() + most_extra_failures));
  add(false, total);
  return first;
}

void add_or_excuse(ReportPage& page, std::vector<PagePlot> plots) {
  if (plots.empty()) return page.add_html("<p><i>Not enough events.</i></p>");
  page.add_plots(std::move(plots));
}

std::vector<PagePlot> histograms(const Validation& validation, std::size_t r) {
  const auto& region = validation.regions[r];
  std::vector<PagePlot> plots;
  if (region.events == 0) return plots;
  for (const std::size_t i : choose(region, &ObservableResult::closure_outcome, validation.featured,
                                    r == 0 ? most_observables : 0)) {
    plots.push_back({histogram_figure(validation, r, i),
                     region.observables[i].closure_outcome == CheckOutcome::failed});
  }
  return plots;
}

/// Every observable in the full phase space; in a slice, only failures.
std::vector<PagePlot> calibrations(const Validation& validation, std::size_t r) {
  const auto& region = validation.regions[r];
  constexpr auto outcome = &ObservableResult::calibration_outcome;
  std::vector<PagePlot> plots;
  for (const std::size_t i : r == 0 ? choose(region, outcome, validation.featured, most_observables)
                                    : choose(region, outcome, {}, 0)) {
    if (!region.observables[i].calibration) continue;
    plots.push_back({calibration_figure(validation, r, i),
                     region.observables[i].*outcome == CheckOutcome::failed ||
                         region.observables[i].coverage_outcome == CheckOutcome::failed});
  }
  return plots;
}

void add_distributions(ReportPage& page, const Validation& validation) {
  page.add_heading(
      "distributions", "Distributions",
      "Each event spreads its weight over its samples. Both histograms count the same events, and "
      "the errors of their ratio allow for that. An arrowhead stands for a point beyond the "
      "panel.");
  if (const auto& all = validation.regions[0].observables;
      !all.empty() && !all[0].training_band.empty()) {
    page.add_html(
        "<p>The band is the training's uncertainty: one standard deviation among sampled networks. "
        "The error bars and the checks leave it out.</p>");
  }
  add_or_excuse(page, histograms(validation, 0));
  if (validation.observables.size() > most_observables) {
    page.add_html("<p>The other observables are in the tables and the JSON.</p>");
  }

  page.add_heading(
      "slices", "Slices",
      validation.regions.size() == 1
          ? "The card has no slices."
          : "Slices select on what the model is given. A model that ignores that closes in the "
            "full phase space, but not here.");
  for (std::size_t r = 1; r < std::min(validation.regions.size(), most_slices + 1); ++r) {
    const auto& region = validation.regions[r];
    page.add_html("<h3>Slice " + escape_html(region.name, 100) + " <small>" +
                  escape_html(region.expression, 400) + " · " + std::to_string(region.events) +
                  " events</small></h3>");
    add_or_excuse(page, histograms(validation, r));
    if (auto failed = calibrations(validation, r); !failed.empty()) {
      page.add_plots(std::move(failed));
    }
  }
  if (validation.regions.size() > most_slices + 1) {
    page.add_html("<p>The other slices are in the tables and the JSON.</p>");
  }

  page.add_heading(
      "calibration", "Calibration",
      "How often the true value lies below each quantile of its event's samples. A curve of too "
      "narrow samples starts above the diagonal and ends below it. The lower panels show the "
      "difference, its standard error and the tolerance.");
  add_or_excuse(page, calibrations(validation, 0));
}

void add_weak_spots(ReportPage& page, const Validation& validation) {
  std::vector<PagePlot> plots;
  plots.reserve(validation.worst_regions.size());
  for (const auto& [region, outcome] : validation.worst_regions) {
    plots.push_back({worst_region_figure(validation, region), outcome == CheckOutcome::failed});
  }
  for (const auto& check : validation.checks) {
    if (check.kind != "closure by count") continue;
    const std::size_t i =
        std::ranges::find(validation.observables, check.subject, &ObservableInfo::name) -
        validation.observables.begin();
    const bool failed = check.outcome == CheckOutcome::failed;
    if (plots.size() < most_observables && validation.regions[0].observables[i].closure_by_count &&
        (failed || std::ranges::count(validation.featured, i) > 0)) {
      plots.push_back({closure_by_count_figure(validation, i), failed});
    }
  }
  page.add_heading(
      "regions", "Worst regions and tails",
      "Each half of the events is searched for the ranges of inputs in which the samples are "
      "worst, "
      "and the other half shows the calibration there. Where weights are uneven, the weighted "
      "distributions are also compared in bins that hold equally many events.");
  if (!plots.empty()) page.add_plots(std::move(plots));
}

void add_correlations(ReportPage& page, const Validation& validation) {
  page.add_heading(
      "correlations", "Correlations",
      "ρ is the correlation coefficient of the bins shown. Bins below a thousandth of the "
      "peak are white.");
  std::vector<PagePlot> plots;
  for (const auto& pair : validation.pairs) {
    for (auto& figure : pair_figures(validation, pair)) plots.push_back({std::move(figure)});
  }
  if (!plots.empty()) {
    page.add_html("<h3>Pairs of observables</h3>");
    page.add_plots(std::exchange(plots, {}));
  }
  if (validation.names.given.empty()) return;
  page.add_html("<h3>Samples against the true values</h3>");
  for (const auto& response : validation.responses) {
    plots.push_back({response_figure(validation, response)});
  }
  add_or_excuse(page, std::move(plots));
}

void add_examples(ReportPage& page, const Validation& validation) {
  const auto& examples = validation.examples;
  page.add_heading("events", "Single events",
                   examples.empty()
                       ? "No event was sampled for this."
                       : "The samples of a few events, numbered by their row in the file. ABC "
                         "shows the true values of the simulated events that are nearest in what "
                         "the model is given; it is only a rough guide where those are sparse.");
  std::vector<PagePlot> plots;
  for (std::size_t i = 0; i < std::min(examples.size(), most_examples); ++i) {
    if (i > 0 && examples[i].row != examples[i - 1].row) page.add_plots(std::exchange(plots, {}));
    plots.push_back({example_figure(validation, examples[i])});
  }
  page.add_plots(std::move(plots));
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

void add_classifier_and_loss(ReportPage& page, const Validation& validation,
                             const ReportContext& context) {
  std::vector<PagePlot> plots;
  std::string text = "No classifier test was made.";
  if (const auto& classifier = validation.classifier) {
    text =
        "A classifier tries to tell the samples from the true values, beside what the model is "
        "given, in " +
        std::to_string(classifier->events) +
        " events that it has not seen; for an exact model its AUC is 0.5. Outcome: <b>" +
        std::string(outcome_name(classifier->outcome)) + "</b>.";
    if (classifier->roc) {
      plots.push_back({roc_figure(*classifier->roc), classifier->outcome == CheckOutcome::failed});
    }
  }
  std::ranges::move(loss_plots(context), std::back_inserter(plots));
  page.add_heading("classifier", "Classifier test and training", text);
  page.add_plots(std::move(plots));
}

}  // namespace

RenderedReport render_report(const Validation& validation, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor) {
  ReportPage page(context.title);
  page.add_html(verdict_html(validation.verdict, validation.invalid_weights));
  page.add_html(context_html(context));
  page.add_html(R"(<nav><a href="#distributions">Distributions</a> <a href="#slices">Slices</a>
<a href="#calibration">Calibration</a> <a href="#regions">Worst regions and tails</a>
<a href="#correlations">Correlations</a>
<a href="#events">Single events</a> <a href="#classifier">Classifier test and training</a>
<a href="#checks">All checks</a></nav>)");
  add_distributions(page, validation);
  add_weak_spots(page, validation);
  add_correlations(page, validation);
  (validation.names.given.empty() ? add_neighbours : add_examples)(page, validation);
  add_classifier_and_loss(page, validation, context);
  page.add_html("<h2 id=\"checks\">All checks</h2>" + checks_html(validation));
  return std::move(page).finish(validation_json(validation), validation.verdict, context, with_pdfs,
                                monitor);
}

}  // namespace unsmear
