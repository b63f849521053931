#include "unsmear/stats/check.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include <array>
#include <tuple>
#include "unsmear/base/format.hpp"
#include "unsmear/base/normal.hpp"
#include "unsmear/base/printable.hpp"
#include "unsmear/stats/covariance.hpp"
#include "unsmear/stats/json_values.hpp"

namespace unsmear {
namespace {

constexpr std::size_t longest_title_part = 60;

/// Returns the standard errors that the largest of `trials` deviations exceeds with at most this
/// chance.
double errors_for(double chance, std::size_t trials) {
  return -normal_quantile(chance / static_cast<double>(trials));
}

double lower_bound_of(const Estimate& deviation, std::size_t trials) {
  return std::abs(deviation.value) - errors_for(0.05, trials) * deviation.error;
}

double upper_bound_of(const Estimate& deviation) {
  return std::abs(deviation.value) + confidence_errors * deviation.error;
}

double limit_to_exclude(const Check& check) {
  return check.must_exclude.value_or(check.tolerance > 0 ? 2 * check.tolerance : INFINITY);
}

/// Errors fall as 1/√N. This is the N at which a right result would pass 99 times in 100, or, if
/// there are that many already, the N at which any deviation would either pass or fail.
double events_for_verdict(const Check& check) {
  const double limit = limit_to_exclude(check);
  const double gap = std::max(*check.excluded - std::abs(check.deviation.value), 0.0);
  const double error = std::max(check.deviation.error, gap / confidence_errors);
  double factor = error * (errors_for(0.005, check.trials) + confidence_errors) / limit;
  if (factor < 1.2 && limit > check.tolerance) {
    factor =
        error * (errors_for(0.05, check.trials) + confidence_errors) / (limit - check.tolerance);
  }
  const double events = check.events * std::max(factor * factor, 1.5);
  if (!(events > 0 && std::isfinite(events))) return 0;
  const double digit = std::pow(10, std::max(std::floor(std::log10(events)) - 1, 0.0));
  return std::ceil(events / digit) * digit;
}

void complete_statistics(Check& check) {
  const auto [value, error] = check.deviation;
  if (!check.excluded && (error > 0 || !check.p_value)) {
    check.excluded = upper_bound_of(check.deviation);
  }
  if (!check.p_value && error > 0) {
    check.p_value =
        std::min(2 * normal_cdf(-std::abs(value) / error) * static_cast<double>(check.trials), 1.0);
  }
}

/// The comparisons are written so that NaN fails.
CheckOutcome outcome_at(const Check& check, double p_threshold) {
  const double least = lower_bound_of(check.deviation, check.trials);
  if (std::isnan(least)) return CheckOutcome::failed;
  const bool is_beyond = least > check.tolerance || (check.p_value && check.tolerance == 0);
  const bool is_significant = check.p_value ? !(*check.p_value >= p_threshold) : is_beyond;
  if (is_significant && is_beyond) return CheckOutcome::failed;
  if (check.excluded > limit_to_exclude(check)) return CheckOutcome::not_enough_events;
  return is_significant ? CheckOutcome::tolerated : CheckOutcome::passed;
}

/// Says for each kind of required check the deviation that all of its kind exclude.
std::string passing_summary(const Verdict& verdict, std::span<const Check> checks) {
  std::string text =
      verdict.checks == 1
          ? "Passed 1 check"
          : formatted("Passed {}{} checks", verdict.skipped == 0 ? "all " : "", verdict.checks);
  if (verdict.tolerated > 0) {
    text += formatted(", {} with a significant but tolerated deviation", verdict.tolerated);
  }
  if (verdict.skipped > 0) text += formatted("; not enough events for {} more", verdict.skipped);
  std::vector<const Check*> weakest;
  for (const auto& check : checks) {
    if (!check.is_required || !check.p_value || !check.excluded) continue;
    const auto same = std::ranges::find(weakest, check.kind, &Check::kind);
    if (same == weakest.end()) {
      weakest.push_back(&check);
    } else if (check.excluded > (*same)->excluded) {
      *same = &check;
    }
  }
  for (const Check* check : weakest) {
    text +=
        formatted("{}{} in {}", check == weakest.front() ? "; that excludes deviations of " : ", ",
                  check->amount(*check->excluded), check->kind);
  }
  return text;
}

std::string summary_of(const Verdict& verdict, std::span<const Check> checks) {
  if (!verdict.failures.empty()) {
    return formatted("Failed {} of {} checks; the worst: {}", verdict.failures.size(),
                     verdict.checks, verdict.failures.front().message);
  }
  if (verdict.passed) return passing_summary(verdict, checks);
  if (checks.empty()) return "No verdict: there is nothing to check";
  const auto& neediest = *std::ranges::max_element(checks, {}, [](const Check& check) {
    return std::tuple(check.outcome == CheckOutcome::not_enough_events, check.is_required,
                      check.events_needed / std::max(check.events, 1.0));
  });
  return formatted("No verdict: not enough events for {} of {} checks; {}: {}", verdict.skipped,
                   checks.size(), neediest.title(), neediest.statement());
}

}  // namespace

std::string_view outcome_name(CheckOutcome outcome) {
  constexpr std::array names{"not enough events", "passed", "tolerated", "failed"};
  return names.at(static_cast<std::size_t>(outcome));
}

std::size_t Check::set_bins(std::span<const Estimate> bins) {
  assert(!bins.empty());
  trials = bins.size();
  auto worst = std::ranges::max_element(bins, {}, [&](const Estimate& bin) {
    const double least = lower_bound_of(bin, trials);
    return std::isnan(least) ? INFINITY : least;
  });
  // To claim that all bins are below a bound, each must be: that needs no allowance for trials.
  const auto least_certain = std::ranges::max_element(bins, {}, upper_bound_of);
  excluded = upper_bound_of(*least_certain);
  if (lower_bound_of(*worst, trials) <= 0) worst = least_certain;
  deviation = *worst;
  return worst - bins.begin();
}

void Check::set_chi2(double chi2, int degrees_of_freedom, double bin_error) {
  const double n = std::max(degrees_of_freedom, 1);
  // With the noncentrality λ, √χ² is nearly normal about √(n + λ), with a width of at most 1. A χ²
  // below n is luck, and excludes no more than n would.
  const double root = std::sqrt(std::max(chi2, n));
  const auto offset = [&](double at) {
    return bin_error * std::sqrt(std::max(at * at / n - 1, 0.0));
  };
  deviation = {offset(root), (offset(root + confidence_errors) - offset(root)) / confidence_errors};
  p_value = chi2_p_value(chi2, degrees_of_freedom);
  if (unit.empty()) unit = "σ";
  if (finding.empty()) {
    finding = formatted("χ² = {:.1f} for {} degrees of freedom", chi2, degrees_of_freedom);
  }
}

std::string Check::title() const {
  const auto name = printable(subject, longest_title_part);
  if (slice.empty()) return subject.empty() ? kind : kind + ", " + name;
  return formatted("{}{} in slice {}", kind, subject.empty() ? "" : " of " + name,
                   printable(slice, 2 * longest_title_part));
}

std::string Check::amount(double value) const {
  const double shown = unit == "%" ? 100 * value : value;
  const bool is_attached = unit.empty() || unit == "%" || unit == "σ";
  return (std::abs(shown) < 9.95 ? formatted("{:.2g}", shown) : formatted("{:.0f}", shown)) +
         (is_attached ? "" : " ") + printable(unit, longest_title_part);
}

std::string Check::statement() const {
  std::string text = finding;
  if (text.empty()) {
    text = "the deviation is " + amount(deviation.value);
    if (deviation.error > 0) text += " ± " + amount(deviation.error);
  }
  if (outcome == CheckOutcome::failed) {
    if (tolerance > 0) text += formatted(" (tolerance {})", amount(tolerance));
    if (!advice.empty()) text += "; " + advice;
  } else if (outcome == CheckOutcome::not_enough_events) {
    if (is_possible && excluded) {
      text += formatted("; that excludes only {}, and a pass must exclude {}", amount(*excluded),
                        amount(limit_to_exclude(*this)));
    }
    if (events_needed > 0) {
      text += formatted("; it would take about {:.0f} effective events in place of {:.0f}",
                        events_needed, events);
    }
  }
  return text;
}

double Check::severity() const {
  const double scale = tolerance > 0 ? tolerance : deviation.error > 0 ? deviation.error : 1;
  return std::abs(deviation.value) / scale;
}

Check condition_check(std::string kind, bool holds, std::string finding, std::string advice) {
  return {.kind = std::move(kind),
          .finding = std::move(finding),
          .advice = std::move(advice),
          .deviation = {holds ? 0.0 : 2.0}};
}

Verdict judge(std::span<Check> checks) {
  double p_values = 0;
  for (auto& check : checks) {
    if (!check.is_possible) continue;
    complete_statistics(check);
    p_values += check.p_value ? 1 : 0;
  }
  Verdict verdict{.p_threshold = false_alarm_rate / std::max(p_values, 1.0)};
  bool lacks_required = false;
  for (auto& check : checks) {
    check.outcome = check.is_possible ? outcome_at(check, verdict.p_threshold)
                                      : CheckOutcome::not_enough_events;
    const bool is_open = check.outcome == CheckOutcome::not_enough_events;
    if (check.is_possible) check.events_needed = is_open ? events_for_verdict(check) : 0;
    ++(is_open ? verdict.skipped : verdict.checks);
    lacks_required = lacks_required || (is_open && check.is_required);
    verdict.tolerated += check.outcome == CheckOutcome::tolerated ? 1 : 0;
    if (check.outcome != CheckOutcome::failed) continue;
    const double severity = check.severity();
    verdict.failures.push_back({check.kind, check.subject, check.slice,
                                check.title() + ": " + check.statement(),
                                std::isnan(severity) ? INFINITY : severity});
  }
  std::ranges::stable_sort(verdict.failures, std::greater(), &FailedCheck::severity);
  verdict.passed = verdict.failures.empty() && !lacks_required && verdict.checks > 0;
  verdict.summary = summary_of(verdict, checks);
  return verdict;
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(FailedCheck, check, observable, slice, message,
                                                  severity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Verdict, passed, summary, checks, tolerated,
                                                  skipped, p_threshold, failures)

Json checks_json(const Verdict& verdict, std::span<const Check> checks) {
  Json entries = Json::array();
  const auto positive = [](double value) { return value > 0 ? Json(value) : Json(); };
  for (const auto& check : checks) {
    entries.push_back({{"kind", check.kind},
                       {"subject", check.subject},
                       {"slice", check.slice},
                       {"outcome", outcome_name(check.outcome)},
                       {"finding", check.statement()},
                       {"deviation", check.is_possible ? json_of(check.deviation) : Json()},
                       {"unit", check.unit == "%" ? "" : check.unit},
                       {"p_value", json_of(check.p_value)},
                       {"tolerance", check.tolerance},
                       {"reason", check.reason},
                       {"severity", check.severity()},
                       {"excluded", json_of(check.excluded)},
                       {"required", check.is_required},
                       {"events", positive(check.events)},
                       {"events_needed", positive(check.events_needed)}});
  }
  return {{"verdict", verdict}, {"checks", std::move(entries)}};
}

}  // namespace unsmear
