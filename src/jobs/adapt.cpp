#include <algorithm>

#include "unsmear/base/input_file.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/card/card.hpp"
#include "unsmear/jobs/cross_section_jobs.hpp"
#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/event_stream.hpp"
#include "unsmear/jobs/output_set.hpp"
#include "unsmear/jobs/reporting.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/report/adaptation_report.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/xsec/adapt_model.hpp"

namespace unsmear {
namespace {

constexpr std::size_t chunk_events = 1 << 15;

bool is_cut(const std::string& setting) { return setting.starts_with("selection."); }

PairedSample read_simulation(const Model& model, const Analysis& analysis, const Monitor& monitor) {
  EventSource source(analysis, EventSource::Sides::both, EventSource::Weight::required, monitor);
  PairedSample events{model.truth_side(), model.reco_side()};
  while (const auto chunk = source.next(chunk_events)) {
    const auto more = chunk->paired(events.truth_side, events.reco_side);
    for (std::size_t e = 0; e < more.events(); ++e) {
      events.add(more.truth(e), more.reco(e), more.weights[e]);
    }
    monitor.progress({"reading the simulation", source.cut_flow().events(), source.total()});
  }
  source.summarise();
  check_momentum_scale(model, events.reco_rows);
  return events;
}

RecoSample read_data(const Model& model, const Analysis& analysis, const Monitor& monitor) {
  const bool is_the_trainings = analysis.data.weight == model.content().analysis.data.weight;
  EventSource source(
      analysis, EventSource::Sides::reco,
      is_the_trainings ? EventSource::Weight::optional : EventSource::Weight::required, monitor);
  RecoSample events;
  while (const auto chunk = source.next(chunk_events)) {
    std::ranges::copy(model.reco_side().pack(chunk->objects), std::back_inserter(events.rows));
    for (const auto event : chunk->usable) events.weights.push_back(chunk->weights[event]);
    monitor.progress({"reading the data", source.cut_flow().events(), source.total()});
  }
  source.summarise();
  check_momentum_scale(model, events.rows);
  return events;
}

}  // namespace

std::string adapt(const AdaptOptions& options, const Monitor& monitor) {
  prepare(options.run);
  Model model = Model::load(options.model);
  const Analysis trained = model.content().analysis;
  require_task(trained, Task::unfold, options.model);
  in_context("adapt", [&] { std::ignore = model.content().flow(); });

  if (std::ranges::any_of(options.simulation_overrides, is_cut)) {
    throw InputError("data and simulation need the same cuts; change [selection] with --set");
  }
  for (const auto* all : {&options.run.overrides, &options.simulation_overrides}) {
    for (const auto& own : *all) {
      if (own.starts_with("observables") || own.starts_with("slices")) {
        throw InputError("adapt takes the model's observables; '{}' would have no effect", own);
      }
    }
  }
  auto overrides = options.simulation_overrides;
  std::ranges::copy_if(options.run.overrides, std::back_inserter(overrides), is_cut);
  Analysis simulated = override_reading(trained, overrides),
           observed = override_reading(trained, options.run.overrides);
  use_files(simulated, options.simulation, options.truth);
  observed.data.truth_files.clear();
  observed.data.keep.clear();
  use_files(observed, options.data, {});
  const auto page = options.report.empty()
                        ? std::filesystem::path(options.output.string() + ".html")
                        : options.report;
  check_outputs(std::array{options.output, page, options.json}, options.model, simulated.data,
                options.data);
  check_folder("--pdf", options.pdf);

  ReportContext context{"Adapting " + options.model.filename().string()};
  const Monitor keeping = keeping_warnings(monitor, context.warnings);
  const auto data = read_data(model, observed, keeping);
  const auto simulation = read_simulation(model, simulated, keeping);
  const std::uint64_t seed = options.run.seed.value_or(trained.training.seed);
  const auto result = adapt_model(
      model, simulation, data,
      {options.iterations, !provenance_of(model.content().provenance, "adapted_to").empty()},
      {.training = {.seed = seed}, .device = options.run.device, .monitor = keeping});
  for (const auto& failure : result.verdict.failures) monitor.warn(failure.message);

  ModelContent content = model.content();
  if (result.is_changed) {
    content.analysis.selection = simulated.selection;
    content.provenance["adapted_to"] = join(options.data);
    content.provenance["adapted_with"] = join(options.simulation);
    content.provenance["adaptation"] = result.verdict.summary;
  }
  context.facts = {
      {"Model", options.model.string()},
      {"Data", std::format("{} events of {}", data.weights.size(), join(options.data))},
      {"Simulation",
       std::format("{} events of {}, worth {:.0f} after reweighting", simulation.events(),
                   join(options.simulation), result.adaptation.effective_events)},
      {"Seed", std::to_string(seed)}};
  const auto rendered = render_report(result, context, !options.pdf.empty(), monitor);

  OutputSet outputs({options.model});
  outputs.add(options.output)
      .write(result.is_changed ? Model(std::move(content)).serialise()
                               : read_file(options.model, "model", 1ULL << 34));
  outputs.add(page).write(rendered.html);
  if (!options.json.empty()) outputs.add(options.json).write(rendered.json);
  for (const auto& [name, bytes] : rendered.pdfs) outputs.add(options.pdf / name).write(bytes);
  outputs.commit();
  monitor.note(std::format("wrote '{}' and '{}'", options.output.string(), page.string()));
  return summary_text(result);
}

}  // namespace unsmear
