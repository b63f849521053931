#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/format.hpp"
#include "unsmear/xsec/checks/cross_sections.hpp"

namespace unsmear {
namespace {

/// A stress test's bias may reach this many standard deviations, or else this share of a bin.
constexpr double stress_errors = 2, stress_share = 0.01;
constexpr double cross_check_tolerance = 0.05;
constexpr double one_sigma_coverage = 0.683, min_coverage = 0.63;

Check closure_check(const CrossSections::Closure& closure,
                    const CrossSections::Observable& observable) {
  Check check{"closure on " + closure.name, observable.name};
  if (closure.replicas && *closure.replicas < observable.bins() + 3) {
    check.finding = formatted("it needs at least {} replicas", observable.bins() + 3);
    check.is_possible = false;
    return check;
  }
  const auto indices = observable.bin_indices();
  std::vector<double> gaps(indices.size());
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    gaps[i] = closure.values[indices[i]] - closure.truth[indices[i]];
  }
  // A covariance that is known is as good as one from very many replicas.
  const std::size_t replicas = closure.replicas.value_or(1'000'000);
  const auto full = test_difference(gaps, closure.covariance.part(indices), replicas);
  const auto bare = test_difference(gaps, closure.statistical.part(indices), replicas);
  check.finding = observable.first == 0
                      ? formatted("{:.5g} pb against a true {:.5g} pb, {:.1f}σ apart",
                                  closure.values[0], closure.truth[0], std::sqrt(full.chi2))
                      : formatted("χ² = {:.1f} for {} bins", full.chi2, full.bins);
  check.finding += formatted("; statistical uncertainties alone give p = {:.2g}", bare.p_value);
  check.reason = "the uncertainties are the result's own, so any significant deviation counts";
  check.set_chi2(full.chi2, static_cast<int>(full.bins));
  check.p_value = full.p_value;
  return check;
}

Check stress_check(const CrossSections& result, const CrossSections::Alternative& stress,
                   const BinValues& errors) {
  BinValues severities(errors.size());
  for (std::size_t i = 0; i < errors.size(); ++i) {
    severities[i] = std::abs(stress.values[i]) /
                    std::max(stress_errors * errors[i], stress_share * result.fitted[i]);
  }
  const std::size_t worst = std::ranges::max_element(severities) - severities.begin();
  return {.kind = "stress test",
          .subject = stress.name,
          .finding = formatted("the worst bias is {:+.1f}% with an uncertainty of {:.1f}%, in {}",
                               100 * stress.values[worst] / result.fitted[worst],
                               100 * errors[worst] / result.fitted[worst], result.bin_name(worst)),
          .advice = "the result leans on the simulation there, so widen those bins",
          .deviation = {stress.values[worst] / result.fitted[worst]},
          .unit = "%",
          .tolerance = std::max(stress_errors * errors[worst] / result.fitted[worst], stress_share),
          .reason =
              "a bias of up to 2σ is within the stated uncertainty, and one of 1% is below the "
              "luminosity's"};
}

Check cross_check(const CrossSections& result, const CrossSections::Alternative& other,
                  BinValues errors) {
  // Where two methods see the same events, the noisier one's variance bounds their difference's.
  for (std::size_t i = 0; i < errors.size(); ++i) {
    const double noise = other.noise.empty() ? 0 : other.noise[i];
    errors[i] = std::hypot(std::max(errors[i], noise), other.errors[i]);
  }
  const auto bins = static_cast<double>(errors.size());
  const auto gap = [&](std::size_t i) { return other.values[i] - result.values[i]; };
  const auto chance = [&](std::size_t i) {
    return bins * std::erfc(std::abs(gap(i)) / errors[i] / std::sqrt(2));
  };
  // The largest of the significant deviations, or else the most significant.
  std::vector<std::size_t> indices(errors.size());
  std::iota(indices.begin(), indices.end(), 0);
  const auto worst = std::ranges::max(indices, {}, [&](std::size_t i) {
    return chance(i) < 1e-4 ? std::abs(gap(i)) / result.fitted[i] : -chance(i);
  });
  return {.kind = "cross-check",
          .subject = other.name,
          .finding = formatted("it differs most by {:+.1f}% with an uncertainty of {:.1f}%, in {}",
                               100 * gap(worst) / result.fitted[worst],
                               100 * errors[worst] / result.fitted[worst], result.bin_name(worst)),
          .advice =
              "few iterations leave a cross-check near the simulation, so see whether more "
              "close the gap",
          .deviation = {gap(worst) / result.fitted[worst]},
          .unit = "%",
          .p_value = std::min(chance(worst), 1.0),
          .tolerance = cross_check_tolerance,
          .reason = "a method that stops after a few iterations is itself off by about as much",
          .is_required = false};
}

Check coverage_check(const CrossSections& result) {
  const double mean = std::reduce(result.coverage.begin(), result.coverage.end()) /
                      static_cast<double>(result.coverage.size());
  return {
      .kind = "coverage",
      .finding = formatted("68% intervals cover in ({:.1f} ± {:.1f})% of {} pseudo-experiments, "
                           "on average over the bins",
                           100 * mean, 100 * result.coverage_error, result.pseudo_experiments),
      .advice = "the uncertainties are too small",
      .deviation = {std::max(one_sigma_coverage - mean, 0.0), result.coverage_error},
      .unit = "%",
      .tolerance = one_sigma_coverage - min_coverage,
      .reason = "intervals that cover 63% are a tenth too narrow",
      .must_exclude = one_sigma_coverage - 0.5,
      .events = static_cast<double>(result.pseudo_experiments)};
}

}  // namespace

void judge(CrossSections& result) {
  auto& checks = result.checks = checks_of(result.adaptation);
  const auto lacks = [&](const char* source) {
    return std::ranges::count(result.sources, source, &CrossSections::Source::name) == 0;
  };
  for (const auto& closure : result.closures) {
    // One that has replicas takes the result's `prior`, and would fail for the want of it.
    if (closure.replicas && lacks("prior")) continue;
    for (const auto& observable : result.observables) {
      checks.push_back(closure_check(closure, observable));
    }
  }
  // Systematic variations would move a test's result and its reference alike.
  const auto errors = errors_of(result.covariance(CrossSections::Source::Kind::method));
  const auto withhold = [&](const char* finding) {
    checks.push_back({.kind = "uncertainties", .finding = finding, .is_possible = false});
  };
  if (lacks("data")) {
    withhold("without replicas there is no statistical uncertainty");
  } else if (lacks("prior")) {
    withhold("uncertainties.priors is too low, so the total lacks what the data leave open");
  } else {
    for (const auto& stress : result.stresses)
      checks.push_back(stress_check(result, stress, errors));
    if (!result.coverage.empty()) checks.push_back(coverage_check(result));
    for (const auto& other : result.cross_checks)
      checks.push_back(cross_check(result, other, errors));
  }
  result.verdict = judge(checks);
}

}  // namespace unsmear
