#include "unsmear/measure/commands/measurement_result.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/json.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/dataset/fingerprints.hpp"
#include "unsmear/exec/shared_work.hpp"
#include "unsmear/measure/fit.hpp"
#include "unsmear/measure/simulated_events.hpp"
#include "unsmear/runtime/model_file.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

void write_likelihoods(Writer& writer, std::span<MeasuredRows> chunks,
                       std::span<const EventLikelihood> all, std::size_t points) {
  auto next = all.begin();
  for (auto& chunk : chunks) {
    Batch curves{.events = chunk.flags.size() * points};
    for (const auto flags : chunk.flags) {
      const EventLikelihood none{.flags = flags};
      const auto& event = flags == 0 ? *next++ : none;
      const bool has_curves = !event.relative_error.empty();
      for (const auto& [name, value] :
           {std::pair<const char*, double>{"flags", event.flags},
            {"points", event.points},
            {"effective_points", event.effective_points},
            {"background_log_likelihood", has_curves ? event.log_background : NAN}}) {
        chunk.kept.columns[name].values.push_back(value);
      }
      for (const auto& [name, curve] : {std::pair{"log_likelihood", &event.log_likelihood},
                                        {"relative_error", &event.relative_error}}) {
        auto& values = curves.columns[name].values;
        for (std::size_t j = 0; j < points; ++j) values.push_back(has_curves ? (*curve)[j] : NAN);
      }
    }
    chunk.kept.columns.try_emplace("weight", Column{.values = chunk.weights});
    writer.write(chunk.kept, curves);
  }
}

std::string fit_lines(const std::string& name, const ParameterFit& parameter,
                      const BestFit& result) {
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

/// What `measure` says of its fit.
struct FitSummary {
  MeasurementFit fit;
  std::optional<BestFit> calibrated;
  std::size_t events = 0;
  std::size_t counted_events = 0;  ///< The events, counted with their weights.
  std::string nuisance_name;

  [[nodiscard]] std::string text() const {
    std::string text;
    for (const auto& parameter : fit.parameters) {
      const auto& name = parameter.profile.parameter.name;
      text += fit_lines(name, parameter, parameter);
      if (parameter.training_error) {
        text += formatted("  training uncertainty, not in the intervals: {:.2g}\n",
                          *parameter.training_error);
      }
      if (calibrated) text += fit_lines("calibrated " + name, parameter, *calibrated);
    }
    if (fit.nuisance) text += formatted("{} = {:.2f}, profiled\n", nuisance_name, *fit.nuisance);
    if (fit.signal_events)
      text += formatted("expected signal events: {:.1f}\n", *fit.signal_events);
    if (fit.background_events)
      text += formatted("background events: {:.1f}\n", *fit.background_events);
    return text + formatted("events in the fit: {}\n", events);
  }

  /// Returns the fit. With `curves`, it includes −log L of each parameter over its scan.
  [[nodiscard]] Json json(bool curves) const {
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
      for (const auto& sampled : parameter.sampled)
        own["sampled_networks"].push_back(curve(sampled));
    }
    if (fit.nuisance) json["nuisance"][nuisance_name] = *fit.nuisance;
    if (fit.signal_events) json["signal_events"] = *fit.signal_events;
    if (fit.background_events) json["background_events"] = *fit.background_events;
    return json;
  }
};

FitSummary fit_events(const MeasurementModel& model, const Likelihood& likelihood,
                      const FitSpec& settings, std::span<const EventLikelihood> all,
                      std::span<const double> weights, const Indices& rows,
                      const Monitor& monitor) {
  FitSample sample{likelihood.scan(), likelihood.variants(), likelihood.log_fiducial(),
                   model.background.has_value()};
  Indices fitted;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].flags != 0) sample.left_out += weights[i];
    if (all[i].flags != 0 || weights[i] == 0) continue;
    sample.events.push_back(&all[i]);
    sample.weights.push_back(weights[i]);
    fitted.push_back(rows[i]);
  }
  if (fitted.empty()) throw InputError("no event with a weight above 0 has a likelihood");
  FitSummary summary{fit_parameters(sample, settings), std::nullopt, fitted.size(),
                     events_counted(sample.weights)};
  if (summary.fit.parameters.size() == 1 && !settings.luminosity) {
    auto& parameter = summary.fit.parameters[0];
    const auto covering = widen_to_cover(parameter.profile, sum_of(sample.weights),
                                         likelihood.parton_pool(), Random(0), monitor);
    parameter.at_68 = covering.at_68;
    parameter.at_95 = covering.at_95;
  }
  for (const auto& parameter : summary.fit.parameters) {
    const auto& [low, high] = parameter.at_68[0];
    if (parameter.at_68.size() > 1 ||
        high - low > 4 * (parameter.profile.value_of(1) - parameter.profile.value_of(0)))
      continue;
    monitor.warn(
        formatted("the scan is too coarse for the interval of {}, which may be too narrow; train "
                  "again with a smaller range or more points",
                  parameter.profile.parameter.name));
  }
  if (summary.fit.dominant) {
    monitor.warn(formatted(
        "the event in row {} dominates the fit: without it the best value would lie outside the "
        "95% interval",
        fitted[*summary.fit.dominant]));
  }
  if (summary.fit.nuisance) {
    summary.nuisance_name = model.analysis.measurement.nuisance->name;
    if (std::abs(*summary.fit.nuisance) > 0.99 * nuisance_limit) {
      monitor.warn(formatted(
          "{} is at its limit, so the events differ from the simulation by more than it allows",
          summary.nuisance_name));
    }
  }
  if (std::ranges::any_of(sample.weights, [](double weight) { return weight != 1; })) {
    monitor.warn(
        "the events have weights, which count as numbers of events; the intervals are those "
        "expected of so many, and not the uncertainty of this sample");
  }
  return summary;
}

/// Checks what was unpacked, gives the simulated events their schemas, and counts the integrals.
std::size_t restore(Measurement& measurement, const MeasurementModel& model) {
  check_unpacked(measurement.layout);
  std::size_t total = 0;
  for (const auto& [flags, weights, kept] : measurement.rows) {
    check_unpacked(kept);
    require_intact(flags.size() == kept.events && weights.size() == kept.events);
    total += std::ranges::count(flags, 0);
  }
  auto& events = measurement.simulated;
  if (events.size() == 0) return total;
  events.truth.schema = model.topology.truth;
  events.parameters.schema = parameter_schema(model.analysis.measurement);
  require_intact(events.truth.values.size() == events.size() * events.truth.width() &&
                 events.parameters.values.size() == events.size() &&
                 events.parameters.width() == 1);
  return total + events.size();
}

/// A shard never names a library for `merge` to load.
void check_plugin(const Measurement& measurement, const std::filesystem::path& plugin) {
  if (measurement.plugin == (plugin.empty() ? "" : file_fingerprint(plugin, "plug-in"))) return;
  if (plugin.empty()) {
    throw InputError(
        "the shards were made with a plug-in, which the fit needs too; give it with --plugin");
  }
  throw InputError("the shards were not made with the plug-in '{}'", plugin.string());
}

std::string merge_integrals(const WorkUnits& work_units, const MergeOptions& options,
                            const Monitor& monitor) {
  Measurement measurement;
  unpack(work_units.context(), measurement);
  check_plugin(measurement, options.plugin);
  const auto model = MeasurementModel::restore(ModelFile::parse(measurement.model));
  const std::size_t total = restore(measurement, model);
  // A layout that it refuses is better refused now.
  create_writer(options.output, measurement.layout);

  const auto spec = model.analysis.overridden(measurement.overrides).measurement;
  const HardProcess process(spec.theory, spec.parameters, options.plugin);
  const Likelihood likelihood(model, process, spec.fit, measurement.seed, monitor);
  EventIntegrals integrals(likelihood, total);
  for (std::size_t number = 0; number < work_units.size(); ++number) {
    monitor.stop_if_cancelled();
    integrals.add(work_units[number]);
  }
  require_intact(integrals.all().size() == total);
  return conclude(std::move(measurement), model, likelihood, spec.fit, integrals.all(),
                  options.output, options.json, monitor);
}

const Merger measure_merger("measure", merge_integrals, {.json = true, .plugin = true});

}  // namespace

Measurement::Usable Measurement::usable() const {
  Usable events;
  for (std::size_t row = 0; const auto& chunk : rows) {
    for (std::size_t i = 0; i < chunk.flags.size(); ++i, ++row) {
      if (chunk.flags[i] != 0) continue;
      events.rows.push_back(row);
      events.weights.push_back(chunk.weights[i]);
    }
  }
  return events;
}

std::size_t events_counted(std::span<const double> weights) {
  return static_cast<std::size_t>(std::clamp(std::round(sum_of(weights)), 1.0, 1e15));
}

std::string conclude(Measurement measurement, const MeasurementModel& model,
                     const Likelihood& likelihood, const FitSpec& settings,
                     std::span<const EventLikelihood> integrals, const OutputTarget& output,
                     const std::filesystem::path& json, const Monitor& monitor) {
  const auto [rows, weights] = measurement.usable();
  const auto own = integrals.first(rows.size());
  summarise_integrals(own, monitor);
  auto summary = fit_events(model, likelihood, settings, own, weights, rows, monitor);
  if (measurement.simulated.size() > 0) {
    summary.calibrated =
        calibrate(summary.fit.parameters[0].profile, summary.counted_events,
                  pool_of(likelihood, measurement.simulated, integrals.subspan(own.size())),
                  Random(measurement.seed), monitor);
  }

  measurement.layout.provenance["fit"] = json_text(summary.json(false));
  const auto writer = create_writer(output, measurement.layout);
  write_likelihoods(*writer, measurement.rows, own, likelihood.scan().size());
  std::optional<OutputFile> curves;
  if (!json.empty()) curves.emplace(json).write(json_text(summary.json(true)) + '\n');
  writer->finish();
  if (curves) curves->commit();
  monitor.wrote(output.path, formatted("wrote '{}'", output.path.string()));
  return summary.text();
}

}  // namespace unsmear
