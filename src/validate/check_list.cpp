#include "unsmear/validate/check_list.hpp"

#include <algorithm>

#include "unsmear/base/format.hpp"
#include "unsmear/validate/json_values.hpp"

namespace unsmear {

Verdict judge(std::span<NamedCheck> checks) {
  const auto tests =
      std::ranges::count_if(checks, [](const auto& check) { return check.p_value.has_value(); });
  Verdict verdict;
  verdict.p_threshold = VerdictRules().false_alarm_rate / std::max(1.0, static_cast<double>(tests));
  for (auto& check : checks) {
    ++(check.is_possible ? verdict.checks : verdict.skipped);
    if (!check.is_possible) continue;
    // Written so that NaN fails.
    const bool is_large = !(check.severity <= 1);
    const bool is_significant = check.p_value ? !(*check.p_value >= verdict.p_threshold) : is_large;
    check.outcome = !is_significant ? CheckOutcome::passed
                    : is_large      ? CheckOutcome::failed
                                    : CheckOutcome::tolerated;
    verdict.tolerated += check.outcome == CheckOutcome::tolerated ? 1 : 0;
    if (check.outcome != CheckOutcome::failed) continue;
    verdict.failures.push_back({check.kind, check.subject, "",
                                formatted("{}: {}{}{}", check.title(), check.finding,
                                          check.advice.empty() ? "" : "; ", check.advice),
                                check.severity});
  }
  std::ranges::stable_sort(verdict.failures, std::greater(), &FailedCheck::severity);
  verdict.passed = verdict.failures.empty() && verdict.skipped == 0;
  if (!verdict.failures.empty()) {
    verdict.summary = formatted("Failed {} of {} checks; the worst: {}", verdict.failures.size(),
                                verdict.checks, verdict.failures[0].message);
  } else if (verdict.skipped > 0) {
    verdict.summary =
        formatted("No verdict: {} checks passed, but {} lack the events or replicas that they need",
                  verdict.checks, verdict.skipped);
  } else {
    verdict.summary = formatted("Passed all {} checks", verdict.checks);
    if (verdict.tolerated > 0) {
      verdict.summary +=
          formatted(", {} of them with a small but significant deviation", verdict.tolerated);
    }
  }
  return verdict;
}

Json checks_json(const Verdict& verdict, std::span<const NamedCheck> checks) {
  Json json{{"verdict",
             {{"passed", verdict.passed},
              {"summary", verdict.summary},
              {"p_threshold", verdict.p_threshold}}},
            {"checks", Json::array()}};
  for (const auto& check : checks) {
    json["checks"].push_back({{"kind", check.kind},
                              {"subject", check.subject},
                              {"outcome", outcome_name(check.outcome)},
                              {"finding", check.finding},
                              {"p_value", json_of(check.p_value)},
                              {"severity", check.severity}});
  }
  return json;
}

}  // namespace unsmear
