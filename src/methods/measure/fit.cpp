#include "unsmear/measure/fit.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/log_terms.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/minimise.hpp"

namespace unsmear {
namespace {

/// −log L at one point of the scan, for the nominal networks (variant 0) or sampled ones.
class PointLikelihood {
 public:
  /// The nuisance parameter is profiled unless it is `fixed`.
  PointLikelihood(const FitSample& sample, const FitSpec& settings, std::size_t point,
                  std::size_t variant = 0, std::optional<double> fixed = {})
      : sample_(sample), settings_(settings), total_(sum_of(sample.weights)) {
    const auto parabola = [&](const auto& curves) {
      return sample.variants.parabola(curves, sample.scan.size(), point, variant);
    };
    fiducial_ = parabola(sample.log_fiducial);
    events_.reserve(sample.events.size());
    for (const auto* event : sample.events) events_.push_back(parabola(event->log_likelihood));

    BoundedParameter nu{fixed.value_or(0)}, b{settings.background_events.value_or(0)};
    if (sample.variants.has_nuisance && !fixed) nu = {0, 0.3, -nuisance_limit, nuisance_limit};
    if (sample.has_background && !settings.background_events)
      b = {total_ / 2, total_ / 10, 0, total_};
    const auto best = minimise([&](auto at) { return value_at(at[0], at[1]); }, std::array{nu, b});
    nuisance = best[0];
    background = best[1];
  }

  [[nodiscard]] double value() const { return value_at(nuisance, background); }
  [[nodiscard]] double signal() const { return signal_at(nuisance, background); }
  /// Returns what one event adds to `value`, less its share of the normalisation.
  [[nodiscard]] double term(std::size_t event) const {
    return term_at(event, nuisance, std::log(signal()), std::log(background)) +
           sample_.weights[event] * std::log(signal() + background);
  }

  double nuisance = 0, background = 0;

 private:
  [[nodiscard]] double signal_at(double nu, double b) const {
    return settings_.luminosity
               ? *settings_.luminosity * settings_.branching_fraction * std::exp(fiducial_.at(nu))
               : total_ - b;
  }
  [[nodiscard]] double term_at(std::size_t event, double nu, double log_s, double log_b) const {
    const std::array parts{log_s + events_[event].at(nu),
                           log_b + sample_.events[event]->log_background};
    return -sample_.weights[event] * (std::isinf(log_b) ? parts[0] : log_sum(parts));
  }
  [[nodiscard]] double value_at(double nu, double b) const {
    const double s = signal_at(nu, b), log_s = std::log(s), log_b = std::log(b);
    double sum = s + b + nu * nu / 2 - sample_.left_out * std::log(s + b);
    for (std::size_t e = 0; e < events_.size(); ++e) sum += term_at(e, nu, log_s, log_b);
    return sum;
  }

  const FitSample& sample_;
  const FitSpec& settings_;
  double total_;
  Parabola fiducial_;
  std::vector<Parabola> events_;
};

std::vector<double> scan_likelihood(const FitSample& sample, const FitSpec& settings,
                                    std::size_t variant = 0, std::optional<double> nuisance = {}) {
  std::vector<double> values(sample.scan.size());
  parallel_for(values.size(), [&](std::size_t point) {
    values[point] = PointLikelihood(sample, settings, point, variant, nuisance).value();
  });
  return values;
}

std::optional<std::size_t> dominant_event(const FitSample& sample, const FitSpec& settings,
                                          std::span<const double> values) {
  const std::size_t events = sample.events.size();
  // For each event, the lowest −log L without it, and −log L of all events at that point.
  std::vector<double> lowest(events, INFINITY), full(events);
  for (std::size_t point = 0; point < values.size(); ++point) {
    const PointLikelihood here(sample, settings, point);
    for (std::size_t e = 0; e < events; ++e) {
      const double without = values[point] - here.term(e);
      if (without >= lowest[e]) continue;
      lowest[e] = without;
      full[e] = values[point];
    }
  }
  const auto worst = std::ranges::max_element(full);
  if (events < 2 || *worst - std::ranges::min(values) < level_95) return std::nullopt;
  return worst - full.begin();
}

}  // namespace

MeasurementFit fit_parameters(const FitSample& sample, const FitSpec& settings) {
  const double total = sum_of(sample.weights);
  if (!settings.luminosity && settings.background_events >= total) {
    throw InputError("fit.background_events is {:g}, but the fit has only {:g} events",
                     *settings.background_events, total);
  }
  const auto values = scan_likelihood(sample, settings);
  MeasurementFit fit{.dominant = dominant_event(sample, settings, values)};
  for (const auto& own : profile(sample.scan, values)) {
    fit.parameters.push_back({{own.best(), own.below(level_68), own.below(level_95)}, own});
  }
  std::vector<double> best;
  best.reserve(fit.parameters.size());
  for (const auto& parameter : fit.parameters) best.push_back(parameter.best);
  for (const auto& [point, share] : sample.scan.corners(best)) {
    const PointLikelihood corner(sample, settings, point);
    if (sample.variants.has_nuisance)
      fit.nuisance = fit.nuisance.value_or(0) + share * corner.nuisance;
    if (sample.has_background)
      fit.background_events = fit.background_events.value_or(0) + share * corner.background;
    if (settings.luminosity)
      fit.signal_events = fit.signal_events.value_or(0) + share * corner.signal();
  }

  // How a sampled network depends on the nuisance parameter is not known, so that stays fixed.
  const auto nominal = profile(sample.scan, scan_likelihood(sample, settings, 0, fit.nuisance));
  for (std::size_t v = sample.variants.first_network(); v < sample.variants.size(); ++v) {
    const auto profiles = profile(sample.scan, scan_likelihood(sample, settings, v, fit.nuisance));
    for (std::size_t d = 0; d < profiles.size(); ++d)
      fit.parameters[d].sampled.push_back(profiles[d]);
  }
  for (std::size_t d = 0; d < nominal.size(); ++d) {
    auto& parameter = fit.parameters[d];
    parameter.training_error = nominal[d].scatter_near(parameter.best, parameter.sampled);
  }
  return fit;
}

}  // namespace unsmear
