#include <algorithm>
#include <limits>

#include "unsmear/base/monitor.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/common/given_model.hpp"
#include "unsmear/common/on_device.hpp"
#include "unsmear/config/unread_settings.hpp"
#include "unsmear/dataset/fingerprints.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/exec/shared_work.hpp"
#include "unsmear/io/provenance.hpp"
#include "unsmear/measure/commands.hpp"
#include "unsmear/measure/commands/measurement_result.hpp"
#include "unsmear/measure/simulated_events.hpp"

namespace unsmear {
namespace {

OutputLayout measured_layout(const MeasureOptions& options, const GivenModel& given,
                             const MeasurementModel& model, const HardProcess& process,
                             const Scan& scan, const EventReader& reader) {
  OutputLayout layout{reader.kept(),
                      {{"log_likelihood", Storage::float32}, {"relative_error", Storage::float32}},
                      scan.size(),
                      given.output_provenance(Task::measure, model.provenance)};
  layout.provenance.insert({{"matrix_element", process.name()},
                            {"input", join(options.data.names())},
                            {"seed", std::to_string(options.run.seed.value_or(1))},
                            {"flags", flag_meanings},
                            device_entry(options.run)});
  layout.per_event.insert(layout.per_event.end(), {{"flags", Storage::int32},
                                                   {"points", Storage::int32},
                                                   {"effective_points", Storage::float32}});
  if (reader.is_weighted()) layout.per_event.push_back({"weight", Storage::float64});
  if (model.background) layout.per_event.push_back({"background_log_likelihood", Storage::float32});
  for (std::size_t point = 0; point < scan.size(); ++point) {
    for (std::size_t d = 0; d < scan.parameters().size(); ++d) {
      layout.axes[scan.parameters()[d].name].push_back(scan.point(point)[d]);
    }
  }
  return layout;
}

Dataset read_calibration(const MeasureOptions& options, const MeasurementModel& model,
                         MeasurementAnalysis analysis, const Monitor& monitor) {
  const auto& spec = analysis.measurement;
  if (spec.parameters.size() > 1 || spec.nuisance || model.background || spec.fit.luminosity) {
    throw InputError(
        "--calibration takes a fit of one parameter to the signal's shape, with no nuisance "
        "parameter, background or luminosity");
  }
  analysis.data.weight = model.analysis.data.weight;
  use_files(analysis, options.calibration, {}, options.run);
  return in_context("--calibration", [&] {
    auto events =
        read_simulated(analysis, &model.topology, std::numeric_limits<std::size_t>::max(), monitor);
    put_on_shell(events.truth);
    return selected_events(events);
  });
}

/// Adds the input's rows to `measurement`, and returns those that are to be integrated.
EventTable read_events(EventReader& reader, const MeasurementModel& model, Measurement& measurement,
                       Identity& identity) {
  EventTable events{model.topology.reco};
  InputFingerprint input;
  while (auto chunk =
             reader.next(std::max<std::size_t>((1 << 20) / measurement.layout.samples, 1))) {
    input.add(*chunk);
    std::ranges::copy(model.topology.reco.pack(chunk->objects), std::back_inserter(events.values));
    measurement.rows.emplace_back(std::move(chunk->flags), std::move(chunk->weights),
                                  std::move(chunk->kept));
  }
  identity["input"] = input.text();
  reader.summarise();
  const auto [rows, weights] = measurement.usable();
  events.keys.assign(rows.begin(), rows.end());
  if (std::ranges::min(weights) < 0 || std::ranges::max(weights) == 0) {
    throw InputError(
        "a fit takes no negative weights, and needs some above 0; these are from {:g} to {:g}",
        std::ranges::min(weights), std::ranges::max(weights));
  }
  return events;
}

std::string fingerprint_of(const Dataset& events) {
  Fingerprint content;
  for (const auto* values : {&events.reco.values, &events.parameters.values, &events.weights}) {
    add_rounded(content, *values);
  }
  return content.add(events.reco.keys).text();
}

}  // namespace

std::string measure(const MeasureOptions& options, const Monitor& caller) {
  std::vector<std::string> warnings;
  const Monitor monitor = keeping_warnings(caller, warnings);
  const Sharing& sharing = options.sharing;
  if (sharing.shard && !options.json.empty()) {
    throw InputError("a shard takes no --json; give that to `unsmear merge`");
  }
  prepare(options.run);
  const GivenModel given(options.model);
  given.require(Task::measure);
  const auto model = on_device(given.as<MeasurementModel>(), options.run);
  auto analysis = as_recorded(model.analysis.overridden(options.run.overrides));
  refuse_unread_settings("measure", model.analysis, options.run.overrides, {"observables"});
  use_files(analysis, options.data, {}, options.run);
  check_shared_outputs(
      sharing, options.output,
      input_files({options.model, options.plugin}, analysis.data, options.calibration),
      options.json);
  const auto& spec = analysis.measurement;
  const HardProcess process(spec.theory, spec.parameters, options.plugin);

  EventReader reader(analysis, EventReader::Levels::given,
                     EventReader::weight_for(analysis, model.analysis), monitor);
  Measurement measurement{
      .model = given.bytes(),
      .overrides = options.run.overrides,
      .plugin = options.plugin.empty() ? "" : file_fingerprint(options.plugin, "plug-in"),
      .seed = options.run.seed.value_or(1),
      .layout = measured_layout(options, given, model, process, Scan(spec.parameters), reader)};
  // A layout that it refuses is better refused now.
  if (sharing.finishes()) create_writer(options.output, measurement.layout);

  Work work{.command = "measure", .stage = "integrating", .warnings = &warnings};
  work.identity = {{"model", given.fingerprint()},
                   {"settings", settings_fingerprint(analysis)},
                   {"plug-in", measurement.plugin},
                   {"seed", std::to_string(measurement.seed)},
                   device_entry(options.run)};
  auto events = read_events(reader, model, measurement, work.identity);
  if (!options.calibration.empty()) {
    const auto& simulated = measurement.simulated =
        read_calibration(options, model, analysis, monitor);
    const std::size_t counted = events_counted(measurement.usable().weights);
    if (simulated.size() < min_pool * counted) {
      throw InputError(
          "--calibration has {} selected events, but calibrating {} takes {} times as many",
          simulated.size(), counted, min_pool);
    }
    std::ranges::copy(simulated.reco.values, std::back_inserter(events.values));
    std::ranges::copy(simulated.reco.keys, std::back_inserter(events.keys));
    work.identity["calibration"] = fingerprint_of(simulated);
  }

  const Likelihood likelihood(model, process, spec.fit, measurement.seed, monitor);
  EventIntegrals integrals(likelihood, events.size());
  work.context = pack(measurement);
  work.count = integrals.work_units();
  work.make = [&](std::size_t number) { return integrals.make(events, number, sharing.stride()); };
  work.take = [&](std::size_t, std::string_view work_unit) { integrals.add(work_unit); };
  return share_out(work, sharing, options.output.path, caller, [&](const WorkUnits&) {
    return conclude(std::move(measurement), model, likelihood, spec.fit, integrals.all(),
                    options.output, options.json, caller);
  });
}

}  // namespace unsmear
