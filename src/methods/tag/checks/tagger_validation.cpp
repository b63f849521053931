#include "unsmear/tag/checks/tagger_validation.hpp"

#include <algorithm>

#include "unsmear/base/format.hpp"
#include "unsmear/base/printable.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/tag/checks/tagger_checks.hpp"

namespace unsmear {
namespace {

/// Describes the rejection and the sculpting at the card's cut.
std::string figures_text(const CutResult& cut, const TaggerValidation& validation) {
  const auto where = formatted(". At {:g}% signal efficiency", 100 * validation.efficiency);
  if (!(cut.background.value > 0)) return where + " no background passes";
  const std::size_t worst = worst_spectrum(cut);
  return formatted(
      "{} the rejection is {:.1f} ± {:.1f}, and the JSD of {} is {:.1f} times that of a random cut",
      where, cut.rejection().value, cut.rejection().error,
      printable(validation.spectra[worst].name, 60), cut.sculpting[worst].ratio());
}

void judge_tagger(TaggerResult& tagger, const TaggerValidation& validation) {
  auto& checks = tagger.checks =
      cut_checks(tagger.cut, validation.spectra, validation.tolerance,
                 formatted("at the {:g}% cut", 100 * validation.efficiency));
  std::vector ends{checks.size()};
  for (const auto& point : tagger.working_points) {
    for (auto& check : cut_checks(point.cut, validation.spectra, validation.tolerance,
                                  formatted("at working point {}", point.percent))) {
      check.is_required = false;
      checks.push_back(std::move(check));
    }
    ends.push_back(checks.size());
  }
  tagger.verdict = judge(checks);
  tagger.outcome = outcome_of(std::span(checks).first(ends[0]));

  std::vector<std::string> open;
  double needed = 0;
  for (std::size_t i = 0; i < tagger.working_points.size(); ++i) {
    auto& point = tagger.working_points[i];
    const auto own = std::span(checks).subspan(ends[i], ends[i + 1] - ends[i]);
    point.outcome = outcome_of(own);
    if (point.outcome != CheckOutcome::not_enough_events) continue;
    open.push_back(std::to_string(point.percent));
    for (const auto& check : own) needed = std::max(needed, check.events_needed);
  }
  tagger.verdict.summary += figures_text(tagger.cut, validation);
  if (tagger.verdict.passed && !open.empty()) {
    tagger.verdict.summary += formatted(
        ". There is no verdict on working point{} {}, which would take about {:.0f} effective "
        "background events",
        open.size() > 1 ? "s" : "", join(open), needed);
  }
}

}  // namespace

std::size_t worst_spectrum(const CutResult& cut) {
  return std::ranges::max_element(cut.sculpting, {}, &Sculpting::excess) - cut.sculpting.begin();
}

const TaggerResult& best_tagger(const TaggerValidation& validation, std::string_view method) {
  return *std::ranges::max_element(validation.taggers, {}, [&](const TaggerResult& tagger) {
    const auto& cut = tagger.cut;
    const bool cut_passes =
        tagger.outcome == CheckOutcome::passed || tagger.outcome == CheckOutcome::tolerated;
    return std::tuple(
        method.empty() || tagger.method == method, tagger.verdict.passed, cut_passes,
        cut.background.value > 0,
        cut_passes ? cut.rejection().value : -cut.sculpting[worst_spectrum(cut)].excess());
  });
}

std::string rejection_name(double efficiency) { return formatted("R{:g}", 100 * efficiency); }

void judge(TaggerValidation& validation) {
  for (auto& tagger : validation.taggers) judge_tagger(tagger, validation);
  const TaggerResult chosen =
      validation.is_scan ? best_tagger(validation) : validation.taggers.front();
  validation.verdict = chosen.verdict;
  if (validation.is_scan) {
    validation.verdict.summary =
        formatted("The best is {}. {}", chosen.name, chosen.verdict.summary);
  }
}

}  // namespace unsmear
