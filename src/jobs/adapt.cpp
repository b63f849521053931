#include <algorithm>
#include <ranges>

#include "unsmear/base/fingerprint.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/card/card.hpp"
#include "unsmear/card/unread_settings.hpp"
#include "unsmear/jobs/cross_section_jobs.hpp"
#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/monitors.hpp"
#include "unsmear/jobs/pairing_check.hpp"
#include "unsmear/jobs/provenance.hpp"
#include "unsmear/jobs/reporting.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/jobs/training_checkpoint.hpp"
#include "unsmear/report/adaptation_report.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/xsec/adapt_model.hpp"

namespace unsmear {
namespace {

bool is_cut(const std::string& setting) { return setting.starts_with("selection"); }

PairedSample read_simulation(const Model& model, const Analysis& analysis, const Monitor& caller) {
  const Monitor monitor = speaking_of("simulation", caller);
  auto events =
      EventSource(analysis, EventSource::Sides::both, EventSource::Weight::required, monitor)
          .read_rows(model.truth_side(), model.reco_side());
  check_momentum_scale(model, events.reco_rows);
  check_pairing(analysis, events);
  return events;
}

RecoSample read_data(const Model& model, const Analysis& analysis, const Monitor& caller) {
  const Monitor monitor = speaking_of("data", caller);
  const auto weight = EventSource::weight_for(analysis, model.content().analysis);
  auto events = EventSource(analysis, EventSource::Sides::reco, weight, monitor)
                    .read_rows({}, model.reco_side());
  check_momentum_scale(model, events.reco_rows);
  return {.rows = std::move(events.reco_rows), .weights = std::move(events.weights)};
}

}  // namespace

std::string adapt(const AdaptOptions& options, const Monitor& monitor) {
  prepare(options.run);
  const GivenModel given(options.model);
  given.require(Task::unfold);
  auto model = given.as<Model>();
  const Analysis& trained = given.analysis();
  in_context("adapt", [&] { std::ignore = model.content().flow(); });

  if (std::ranges::any_of(options.simulation_overrides, is_cut)) {
    throw InputError("data and simulation need the same cuts; change [selection] with --set");
  }
  auto overrides = options.simulation_overrides;
  std::ranges::copy_if(options.run.overrides, std::back_inserter(overrides), is_cut);
  Analysis simulated = override_reading(trained, overrides);
  use_files(simulated, options.simulation, options.truth);
  Analysis observed = applied_to(options.data, trained, options.run.overrides);
  refuse_unread_settings("adapt", trained, overrides, {"observables", "slices"});
  // The data have no truth, so a setting for it was meant for the simulation.
  in_context("for the data", [&] {
    refuse_unread_settings("adapt", trained, options.run.overrides,
                           {"truth", "observables", "slices", "data.truth_files", "data.join"});
  });
  observed.data.keep.clear();
  ReportFiles files{options.report, options.json, options.pdf};
  if (files.page.empty()) files.page = options.output.string() + ".html";
  const auto inputs = input_files({options.model}, simulated.data, options.data);
  check_outputs({options.output, files.page, files.json}, inputs);
  check_folder("--pdf", options.pdf);

  ReportContext context{"Adapting " + options.model.filename().string()};
  const Monitor keeping = keeping_warnings(monitor, context.warnings);
  const auto data = read_data(model, observed, keeping);
  const auto simulation = read_simulation(model, simulated, keeping);
  const std::uint64_t seed = options.run.seed.value_or(trained.training.seed);
  FitOptions fitting{.training = {.seed = seed}, .device = options.run.device, .monitor = keeping};
  Fingerprint events;
  events.add(data.rows)
      .add(data.weights)
      .add(simulation.truth_rows)
      .add(simulation.reco_rows)
      .add(simulation.weights);
  use_checkpoint(fitting, options.output, options.resume, events.text(),
                 formatted("adapt {} {} {}", Fingerprint().add(given.bytes()).text(), seed,
                           options.iterations));
  const auto result = adapt_model(
      model, simulation, data,
      {options.iterations, !provenance_of(model.content().provenance, "adapted_to").empty()},
      fitting);
  for (const auto& failure : result.verdict.failures) monitor.warn(failure.message);

  ModelContent content = model.content();
  if (result.is_changed) {
    content.analysis.selection = simulated.selection;
    // The new cuts may need new definitions, which follow the training's.
    std::ranges::copy(simulated.definitions | std::views::drop(trained.definitions.size()),
                      std::back_inserter(content.analysis.definitions));
    content.provenance["adapted_to"] = join(options.data);
    content.provenance["adapted_with"] = join(options.simulation);
    content.provenance["adaptation"] = result.verdict.summary;
  }
  context.facts = {{"Model", options.model.string()},
                   {"Data", formatted("{} events of {}", data.weights.size(), join(options.data))},
                   {"Simulation", formatted("{} events of {}, worth {:.0f} after reweighting",
                                            simulation.events(), join(options.simulation),
                                            result.adaptation.effective_events)},
                   {"Seed", std::to_string(seed)}};
  const auto rendered = render_report(result, context, !options.pdf.empty(), monitor);

  OutputSet outputs(inputs);
  outputs.add(options.output)
      .write(result.is_changed ? Model(std::move(content)).serialise() : given.bytes());
  add_report(rendered, files, outputs);
  outputs.commit();
  remove_training_checkpoints(options.output);
  monitor.note(formatted("wrote '{}' and '{}'", options.output.string(), files.page.string()));
  return summary_text(result);
}

}  // namespace unsmear
