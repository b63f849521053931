#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "unsmear/base/format.hpp"
#include "unsmear/unfold/report/assignment_section.hpp"
#include "unsmear/unfold/report/unfolding_report.hpp"

namespace unsmear {
namespace {

/// Returns a cell with a number and its details. Signs repeat what the colours say.
TableCell cell(CheckOutcome outcome, const std::string& number, const std::string& details) {
  if (outcome == CheckOutcome::failed) return {"✗ " + number, details, outcome};
  if (outcome == CheckOutcome::tolerated) return {"~ " + number, details, outcome};
  return {outcome == CheckOutcome::not_enough_events ? "? " + number : number, details};
}

TableCell empty_cell(const char* reason = "not enough events") { return {"", reason}; }

std::string signed_percent(const Estimate& share) {
  return formatted("({:+.1f} ± {:.1f})%", 100 * share.value, 100 * share.error);
}

TableCell closure_cell(const ObservableResult& result) {
  if (!result.closure) return empty_cell();
  if (result.closure->degrees_of_freedom == 0) return cell(result.closure_outcome, "exact", "");

  return cell(result.closure_outcome, formatted("{:.2f}", result.closure->chi2_per_bin()),
              signed_percent(result.closure->deviations[result.closure->worst_bin]));
}

TableCell calibration_cell(const ObservableResult& result) {
  if (!result.calibration) return empty_cell();
  const auto [distance, error] = result.calibration->distance;
  return cell(result.calibration_outcome, formatted("{:.3f}", distance),
              formatted("± {:.3f}", error));
}

TableCell strays_cell(const ObservableResult& result) {
  if (!result.strays) return result.calibration ? empty_cell("too few samples") : empty_cell();
  return cell(result.strays_outcome, signed_percent(result.strays->truths),
              signed_percent(result.strays->samples));
}

TableCell coverage_cell(const ObservableResult& result) {
  if (!result.coverage) return empty_cell();
  const auto [offset, error] = result.coverage->deviation;
  return cell(result.coverage_outcome, formatted("{:.1f}%", 100 * (TruthRanks::central + offset)),
              formatted("± {:.1f}", 100 * error));
}

TableCell crps_cell(const ObservableResult& result) {
  if (!result.crps) return result.calibration ? empty_cell("not defined") : empty_cell();
  return cell(CheckOutcome::passed, formatted("{:.4g}", result.crps->value),
              formatted("± {:.2g}", result.crps->error));
}

std::vector<TableRow> observables_table(const Validation& validation,
                                        TableCell (*cell_of)(const ObservableResult&),
                                        bool with_units) {
  std::vector<TableRow> rows{{"Observable"}};
  for (const auto& region : validation.regions) {
    auto events = formatted("{} events", region.events);
    if (std::abs(region.effective_events - static_cast<double>(region.events)) >= 1) {
      events += formatted(", {:.0f} effective", region.effective_events);
    }
    const bool full = &region == &validation.regions.front();
    rows[0].push_back(two_lines(full ? "Full phase space" : region.name, events));
  }
  for (std::size_t i = 0; i < validation.observables.size(); ++i) {
    const auto& [name, expression, unit, from_card] = validation.observables[i];
    rows.push_back({TableCell(with_units && !unit.empty() ? formatted("{} [{}]", name, unit) : name,
                              expression != name ? expression : "")});
    for (const auto& region : validation.regions)
      rows.back().push_back(cell_of(region.observables[i]));
  }
  return rows;
}

}  // namespace

std::vector<TableRow> comparison_table(std::span<const Validation> models) {
  std::vector<TableRow> rows;
  const auto add_row = [&](const TableCell& title, const auto& cell_of) {
    rows.push_back({title});
    for (const auto& model : models) rows.back().emplace_back(cell_of(model));
  };
  add_row("", [](const Validation& model) { return model.names.samples; });
  const auto& first = models.front();
  for (std::size_t r = 0; r < first.regions.size(); ++r) {
    add_row({"Worst closure", r == 0 ? "full phase space" : first.regions[r].name},
            [&](const Validation& model) {
              return closure_cell(*std::ranges::max_element(
                  model.regions[r].observables, {}, [](const ObservableResult& own) {
                    return own.closure ? own.closure->chi2_per_bin() : -1;
                  }));
            });
  }
  add_row("Worst calibration", [](const Validation& model) {
    return calibration_cell(*std::ranges::max_element(
        model.regions[0].observables, {}, [](const ObservableResult& own) {
          return own.calibration ? own.calibration->distance.value : -1;
        }));
  });
  add_row("Classifier's AUC", [](const Validation& model) {
    if (!model.classifier || !model.classifier->roc) return empty_cell();
    const auto [auc, error] = model.classifier->roc->auc;
    return cell(model.classifier->outcome, formatted("{:.3f}", auc), formatted("± {:.3f}", error));
  });
  if (std::ranges::any_of(models,
                          [](const Validation& own) { return own.assignment.has_value(); })) {
    add_row("Complete events assigned rightly", [](const Validation& model) {
      if (!model.assignment) return empty_cell("no assignment");
      return model.assignment->overall ? accuracy_cell(*model.assignment->overall) : empty_cell();
    });
  }
  for (const auto i : first.featured) {
    add_row("CRPS of " + first.observables[i].name,
            [&](const Validation& model) { return crps_cell(model.regions[0].observables[i]); });
  }
  return rows;
}

void add_all_checks(ReportPage& page, const Validation& validation) {
  // These kinds have tables of their own, so the list holds only the most severe of each.
  constexpr std::array<std::string_view, 4> tabled{"closure", "calibration", "coverage", "strays"};
  std::vector<Check> listed;
  for (const auto& check : validation.checks) {
    const auto severity = [](const Check& own) {
      return std::tuple(own.outcome == CheckOutcome::failed, own.is_required, own.severity());
    };
    const auto same = std::ranges::find(listed, check.kind, &Check::kind);
    if (same == listed.end() || std::ranges::count(tabled, check.kind) == 0) {
      listed.push_back(check);
    } else if (severity(check) > severity(*same)) {
      *same = check;
    }
  }
  page.add_heading("checks", "All checks");
  page.add_checks(validation.verdict, listed);
  page.add_paragraph(
      "Of closure, calibration, coverage and strays, that list has the worst, and these tables "
      "have all: " +
      Prose("✗ failed", Prose::failed) + ", " + Prose("~ tolerated", Prose::tolerated) +
      ", or ? without a verdict.");
  const auto add = [&](const char* title, auto* cell_of, const Prose& explanation) {
    page.add_subheading(title);
    page.add_paragraph(explanation);
    // Only the CRPS has the observable's unit.
    page.add_table(observables_table(validation, cell_of, cell_of == crps_cell));
  };
  add("Closure", closure_cell,
      formatted("χ² per bin of unfolded against truth, about 1 for an exact posterior, and the "
                "largest relative deviation, in up to {} bins of equal population.",
                verdict_rules.closure_bins));
  add("Calibration", calibration_cell,
      "The largest distance of the calibration curve from the diagonal.");
  add("Coverage", coverage_cell, "How often the central 68% of an event's samples hold its truth.");
  add("Strays", strays_cell,
      "The excess of truths that lie far from all their samples, and in small type that of samples "
      "that lie farther out than truths do.");
  add("CRPS", crps_cell,
      "The continuous ranked probability score. It is smaller for a posterior that is sharper and "
      "still right, so it compares models; it does not enter the verdict.");
}

}  // namespace unsmear
