#include "unsmear/measure/commands/fit_summary.hpp"

#include <cmath>

#include "unsmear/base/json.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

std::string lines(const std::string& name, const ParameterFit& parameter, const BestFit& result) {
  // Three digits of the uncertainty.
  const double width = parameter.at_68[0][1] - parameter.at_68[0][0];
  const int digits = static_cast<int>(std::clamp(2 - std::floor(std::log10(width)), 0.0, 15.0));
  const auto& spec = parameter.profile.parameter;
  const auto listed = [&](const std::vector<Interval>& intervals) {
    std::vector<std::string> parts;
    bool is_open = false;
    for (const auto& [low, high] : intervals) {
      parts.push_back(formatted("[{0:.{2}f}, {1:.{2}f}]", low, high, digits));
      is_open = is_open || low == spec.range[0] || high == spec.range[1];
    }
    return join(parts, " and ") + (is_open ? ", up to the end of the scan" : "");
  };
  return formatted("{} = {:.{}f}{}\n  68%: {}\n  95%: {}\n", name, result.best, digits,
                   spec.degrees ? " degrees" : "", listed(result.at_68), listed(result.at_95));
}

Json result_json(const BestFit& result) {
  return {{"best", result.best}, {"intervals_68", result.at_68}, {"intervals_95", result.at_95}};
}

}  // namespace

std::string FitSummary::text() const {
  std::string text;
  for (const auto& parameter : fit.parameters) {
    const auto& name = parameter.profile.parameter.name;
    text += lines(name, parameter, parameter);
    if (parameter.training_error) {
      text += formatted("  training uncertainty, not in the intervals: {:.2g}\n",
                        *parameter.training_error);
    }
    if (calibrated) text += lines("calibrated " + name, parameter, *calibrated);
  }
  if (fit.nuisance) text += formatted("{} = {:.2f}, profiled\n", nuisance_name, *fit.nuisance);
  if (fit.signal_events) text += formatted("expected signal events: {:.1f}\n", *fit.signal_events);
  if (fit.background_events)
    text += formatted("background events: {:.1f}\n", *fit.background_events);
  return text + formatted("events in the fit: {}\n", events);
}

Json FitSummary::json(bool curves) const {
  Json json{{"events", events}};
  for (const auto& parameter : fit.parameters) {
    const auto& spec = parameter.profile.parameter;
    Json& own = json["parameters"][spec.name] = result_json(parameter);
    if (parameter.training_error) own["training_error"] = *parameter.training_error;
    if (calibrated) own["calibrated"] = result_json(*calibrated);
    if (!curves) continue;
    const auto values = Scan({spec}).values();
    const auto curve = [&](const Profile& profile) {
      Json points = Json::array();
      for (const double value : values) points.push_back(profile.at(value));
      return points;
    };
    own["scan"] = values;
    own["negative_log_likelihood"] = curve(parameter.profile);
    for (const auto& sampled : parameter.sampled) own["sampled_networks"].push_back(curve(sampled));
  }
  if (fit.nuisance) json["nuisance"][nuisance_name] = *fit.nuisance;
  if (fit.signal_events) json["signal_events"] = *fit.signal_events;
  if (fit.background_events) json["background_events"] = *fit.background_events;
  return json;
}

}  // namespace unsmear
