#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "unsmear/base/output_file.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/card/card.hpp"
#include "unsmear/io/writer.hpp"
#include "unsmear/jobs/checkpoint.hpp"
#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/fit_summary.hpp"
#include "unsmear/jobs/integration.hpp"
#include "unsmear/jobs/measurement_input.hpp"
#include "unsmear/jobs/setup.hpp"

namespace unsmear {
namespace {

OutputLayout output_layout(const MeasureOptions& options, const MeasurementModel& model,
                           const HardProcess& process, const Scan& scan,
                           const EventSource& source) {
  OutputLayout layout{source.kept(),
                      {{"log_likelihood", Storage::float32}, {"relative_error", Storage::float32}},
                      scan.size(),
                      {{"unsmear_version", version()},
                       {"command", "measure"},
                       {"model", options.model.string()},
                       {"model_training_files", provenance_of(model.provenance, "training_files")},
                       {"matrix_element", process.name()},
                       {"input", join(options.data)},
                       {"seed", std::to_string(options.run.seed.value_or(1))},
                       {"flags", flag_meanings}}};
  layout.per_event.insert(layout.per_event.end(), {{"flags", Storage::int32},
                                                   {"points", Storage::int32},
                                                   {"effective_points", Storage::float32}});
  if (source.is_weighted()) layout.per_event.push_back({"weight", Storage::float64});
  if (model.background) layout.per_event.push_back({"background_log_likelihood", Storage::float32});
  for (std::size_t point = 0; point < scan.size(); ++point) {
    for (std::size_t d = 0; d < scan.parameters().size(); ++d) {
      layout.axes[scan.parameters()[d].name].push_back(scan.point(point)[d]);
    }
  }
  return layout;
}

void write_events(Writer& writer, std::span<Chunk> chunks, std::span<const EventLikelihood> all,
                  std::size_t points) {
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
  FitSummary summary{fit_parameters(sample, settings), std::nullopt, fitted.size()};
  if (summary.fit.parameters.size() == 1 && !settings.luminosity) {
    auto& parameter = summary.fit.parameters[0];
    const auto covering =
        widen_to_cover(parameter.profile, std::reduce(sample.weights.begin(), sample.weights.end()),
                       likelihood.hard_pool(), Random(0), monitor);
    parameter.at_68 = covering.at_68;
    parameter.at_95 = covering.at_95;
  }
  for (const auto& parameter : summary.fit.parameters) {
    const auto& [low, high] = parameter.at_68[0];
    if (parameter.at_68.size() > 1 ||
        high - low > 4 * (parameter.profile.value_of(1) - parameter.profile.value_of(0)))
      continue;
    monitor.warn(
        std::format("the scan is too coarse for the interval of {}, which may be too narrow; train "
                    "again with a "
                    "smaller range or more points",
                    parameter.profile.parameter.name));
  }
  if (summary.fit.dominant) {
    monitor.warn(std::format(
        "the event in row {} dominates the fit: without it the best value would lie outside the "
        "95% interval",
        fitted[*summary.fit.dominant]));
  }
  if (summary.fit.nuisance) {
    summary.nuisance_name = model.analysis.measurement.nuisance->name;
    if (std::abs(*summary.fit.nuisance) > 0.99 * nuisance_limit) {
      monitor.warn(std::format(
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

SimulatedEvents read_calibration(const MeasureOptions& options, const MeasurementModel& model,
                                 Analysis analysis, const Monitor& monitor) {
  const auto& spec = analysis.measurement;
  if (spec.parameters.size() > 1 || spec.nuisance || model.background || spec.fit.luminosity) {
    throw InputError(
        "--calibration takes a fit of one parameter to the signal's shape, with no nuisance "
        "parameter, background or luminosity");
  }
  analysis.data.weight = model.analysis.data.weight;
  use_files(analysis, options.calibration, {});
  return in_context("--calibration", [&] {
    auto events =
        read_simulated(analysis, &model.topology, std::numeric_limits<std::size_t>::max(), monitor);
    events.put_on_shell();
    return events;
  });
}

}  // namespace

std::string measure(const MeasureOptions& options, const Monitor& monitor) {
  prepare(options.run);
  const auto model = MeasurementModel::load(options.model);
  Analysis analysis = as_recorded(override_reading(model.analysis, options.run.overrides));
  use_files(analysis, options.data, {});
  const auto checkpoint = CheckpointFile::path_for(options.output);
  check_outputs(std::array{options.output, options.json, checkpoint}, options.model, analysis.data,
                options.calibration, options.plugin);
  const auto& spec = analysis.measurement;
  const HardProcess process(spec.theory, spec.parameters, options.plugin);

  const bool is_the_trainings = analysis.data.weight == model.analysis.data.weight;
  EventSource source(
      analysis, EventSource::Sides::reco,
      is_the_trainings ? EventSource::Weight::optional : EventSource::Weight::required, monitor);
  const Scan scan(spec.parameters);
  auto layout = output_layout(options, model, process, scan, source);
  create_writer(options.output, layout);  // A layout that it refuses is better refused now.
  std::vector<Chunk> chunks;
  EventsToIntegrate events;
  std::vector<double> weights;
  while (auto chunk = source.next(std::max<std::size_t>((1 << 20) / scan.size(), 1))) {
    std::ranges::copy(model.topology.reco.pack(std::exchange(chunk->objects, {})),
                      std::back_inserter(events.rows));
    for (const auto event : chunk->usable) {
      events.numbers.push_back(chunk->first + event);
      weights.push_back(chunk->weights[event]);
    }
    chunks.push_back(std::move(*chunk));
  }
  source.summarise();
  if (std::ranges::min(weights) < 0 || std::ranges::max(weights) == 0) {
    throw InputError(
        "a fit takes no negative weights, and needs some above 0; these are from {:g} to {:g}",
        std::ranges::min(weights), std::ranges::max(weights));
  }
  std::optional<SimulatedEvents> simulated;
  if (!options.calibration.empty()) {
    events.add_simulated(simulated.emplace(read_calibration(options, model, analysis, monitor)));
    if (simulated->selected.size() < least_pool * weights.size()) {
      throw InputError(
          "--calibration has {} selected events, but calibrating {} takes {} times as many",
          simulated->selected.size(), weights.size(), least_pool);
    }
  }

  const std::uint64_t seed = options.run.seed.value_or(1);
  const Likelihood likelihood(model, process, spec.fit, seed, monitor);
  const auto all =
      integrate_events(likelihood, events, options.output, options.sharing.resume, monitor);
  const auto own = std::span(all).first(weights.size());
  summarise_integrals(own, monitor);
  auto summary = fit_events(model, likelihood, spec.fit, own, weights, events.numbers, monitor);
  if (simulated) {
    summary.calibrated = calibrate(
        summary.fit.parameters[0].profile, summary.events,
        pool_of(likelihood, *simulated, std::span(all).subspan(own.size())), Random(seed), monitor);
  }

  layout.provenance["fit"] = json_text(summary.json(false));
  const auto writer = create_writer(options.output, layout);
  write_events(*writer, chunks, own, scan.size());
  std::optional<OutputFile> json;
  if (!options.json.empty()) json.emplace(options.json).write(json_text(summary.json(true)) + '\n');
  writer->finish();
  if (json) json->commit();
  std::filesystem::remove(checkpoint);
  monitor.note(std::format("wrote '{}'", options.output.string()));
  return summary.text();
}

}  // namespace unsmear
