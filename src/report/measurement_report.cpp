#include "unsmear/report/measurement_report.hpp"

#include <algorithm>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/report/loss_plots.hpp"
#include "unsmear/report/measurement_figures.hpp"
#include "unsmear/report/page.hpp"
#include "unsmear/report/tables.hpp"
#include "unsmear/report/unfolding_figures.hpp"

namespace unsmear {
namespace {

constexpr std::size_t most_closure_plots = 32, most_in_slice = 4;

std::string ensembles_html(const std::vector<Ensemble>& ensembles) {
  const auto share = [](std::optional<double> value) {
    return value ? formatted("{:.1f}%", 100 * *value) : "–";
  };
  const std::string head = R"(<th>Truth</th>
<th>Outcome</th><th>Events drawn from</th><th>68% width<br><small>hard level</small></th>
<th>Fit − truth</th><th>Fit − hard-level fit</th><th>Training uncertainty</th>
<th>Coverage<br><small>68% (hard level), 95%</small></th><th>Level that covers<br><small>0.5, 1.92</small></th>
<th>Wrong sign<br><small>hard level</small></th>)";
  std::string html;
  for (const auto& e : ensembles) {
    html += formatted(
        "<tr><th>{} = {:g}</th><td class=\"{}\">{}</td><td>{:.0f}</td><td>{:.3g} "
        "<small>{:.3g}</small></td>"
        "<td>{:+.3g} ± {:.2g}</td><td>{:+.3g} ± {:.2g}</td><td>{}</td><td>{} <small>({})</small>, "
        "{}</td>"
        "<td>{:.2f}, {:.2f}</td><td>{} <small>{}</small></td></tr>\n",
        escape_html(e.parameter, 60), e.truth, e.outcome == CheckOutcome::failed ? "failed" : "",
        outcome_name(e.outcome), e.pool_events, e.reco_width, e.hard_width, e.bias.value,
        e.bias.error, e.shift.value, e.shift.error,
        e.training_error ? formatted("{:.2g}", *e.training_error) : "–", share(e.coverage_68),
        share(e.hard_coverage_68), share(e.coverage_95), e.level_68, e.level_95,
        share(e.wrong_sign), share(e.hard_wrong_sign));
  }
  return numbers_html(head, html);
}

void add_fits(ReportPage& page, const std::vector<Ensemble>& ensembles) {
  page.add_heading(
      "fit", "Pseudo-experiments",
      formatted(
          "Each has {} events, drawn from the integrated ones after reweighting them to the true "
          "value, and fits the signal's shape alone, at the plain levels of Wilks. The coverage "
          "here includes the chance offset of those events. The <a href=\"#checks\">checks</a> "
          "judge the bias and the intervals' length apart.",
          ensembles[0].events));
  page.add_html(ensembles_html(ensembles));
  for (const auto& ensemble : ensembles) {
    const bool failed = ensemble.outcome == CheckOutcome::failed;
    page.add_plots({{likelihood_figure(ensemble, false), failed},
                    {likelihood_figure(ensemble, true)},
                    {best_fit_figure(ensemble)}});
  }
}

void add_closure(ReportPage& page, const Validation& validation, std::string_view kind,
                 std::size_t region, std::size_t most) {
  const auto& results = validation.regions[region].observables;
  std::vector<std::size_t> order(results.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  // A slice shows where it closes worst.
  if (region > 0) {
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) {
      return results[i].closure ? results[i].closure->chi2_per_bin() : 0;
    });
  }
  order.resize(validation.regions[region].events > 0 ? std::min(order.size(), most) : 0);
  std::vector<PagePlot> plots;
  plots.reserve(order.size());
  for (const auto i : order) {
    plots.push_back({histogram_figure(validation, region, i, kind),
                     kind == "transfer" && results[i].closure_outcome == CheckOutcome::failed});
  }
  page.add_plots(std::move(plots));
}

void add_flows(ReportPage& page, const MeasurementValidation& validation) {
  page.add_heading(
      "transfer", "The transfer flow",
      "Reco events drawn from the simulated hard events, against the simulation's own. Objects "
      "are taken as massless. The band is the spread of sampled networks.");
  add_closure(page, validation.transfer, "transfer", 0, most_closure_plots);
  page.add_heading(
      "slices", "The transfer flow in bins of the parameters",
      validation.transfer.regions.size() == 1
          ? "All events have the same parameters."
          : "The transfer is taken not to depend on them. Each bin shows the observables that "
            "close worst in it.");
  for (std::size_t region = 1; region < validation.transfer.regions.size(); ++region) {
    add_closure(page, validation.transfer, "transfer", region, most_in_slice);
  }
  page.add_heading(
      "unfolding", "The unfolding flow",
      "It draws the integration points, so a flaw in it costs time but does not bias the fit.");
  add_closure(page, validation.unfolding, "unfolding", 0, most_closure_plots);
}

}  // namespace

RenderedReport render_report(const MeasurementValidation& validation, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor) {
  ReportPage page(context.title);
  page.add_html(verdict_html(validation.verdict));
  page.add_html(context_html(context));
  page.add_html(R"(<nav><a href="#fit">Pseudo-experiments</a> <a href="#integration">Integration</a>
<a href="#transfer">Transfer</a> <a href="#slices">Bins of the parameters</a>
<a href="#unfolding">Unfolding</a> <a href="#training">Training</a>
<a href="#checks">Checks</a></nav>)");
  add_fits(page, validation.ensembles);

  const auto& integration = validation.integration;
  page.add_heading(
      "integration", "Integration",
      formatted("{} events were integrated, aiming at {:g}%; {} of them are flagged and left "
                "out. All points of the scan share an event's integration points, so most of "
                "its error cancels in the fit.",
                integration.errors.size() + integration.flagged, 100 * integration.precision,
                integration.flagged));
  std::vector<PagePlot> plots;
  for (auto& figure : integration_figures(integration)) plots.push_back({std::move(figure)});
  page.add_plots(std::move(plots));
  add_flows(page, validation);

  page.add_heading("training", "Training", "The loss of each network.");
  page.add_plots(loss_plots(context));
  add_checks(page, validation.verdict, validation.checks);
  return std::move(page).finish(validation_json(validation), validation.verdict, context, with_pdfs,
                                monitor);
}

}  // namespace unsmear
