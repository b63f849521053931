#include <algorithm>
#include <ranges>

#include "unsmear/base/fingerprint.hpp"
#include "unsmear/base/monitor.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/common/on_device.hpp"
#include "unsmear/common/reporting.hpp"
#include "unsmear/common/training.hpp"
#include "unsmear/config/card.hpp"
#include "unsmear/config/unread_settings.hpp"
#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/dataset/input_checks.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/io/provenance.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/xsec/adapt_model.hpp"
#include "unsmear/xsec/commands.hpp"
#include "unsmear/xsec/report/pages.hpp"

namespace unsmear {
namespace {

bool is_cut(const std::string& setting) { return setting.starts_with("selection"); }

Dataset read_simulation(const Model& model, const Analysis& analysis, const Monitor& caller) {
  const Monitor monitor = speaking_of("simulation", caller);
  auto events =
      EventReader(analysis, EventReader::Levels::both, EventReader::Weight::required, monitor)
          .read_rows(model.truth_schema(), model.reco_schema());
  check_momentum_scale(model, events.reco.values);
  check_pairing(analysis, events);
  return events;
}

Dataset read_data(const Model& model, const Analysis& analysis, const Monitor& caller) {
  const Monitor monitor = speaking_of("data", caller);
  const auto weight = EventReader::weight_for(analysis, model.parts().analysis);
  auto events = EventReader(analysis, EventReader::Levels::given, weight, monitor)
                    .read_rows({}, model.reco_schema());
  check_momentum_scale(model, events.reco.values);
  return events;
}

}  // namespace

std::string adapt(const AdaptOptions& options, const Monitor& monitor) {
  prepare(options.run);
  const GivenModel given(options.model);
  given.require(Task::unfold);
  auto model = given.as<Model>();
  const Analysis& trained = given.analysis();
  // One flow is refitted, so this refuses an ensemble and a sampler that is no flow.
  in_context("adapt", [&] { model.parts().require_one_density(); });

  if (std::ranges::any_of(options.simulation_overrides, is_cut)) {
    throw InputError("data and simulation need the same cuts; change [selection] with --set");
  }
  auto overrides = options.simulation_overrides;
  std::ranges::copy_if(options.run.overrides, std::back_inserter(overrides), is_cut);
  Analysis simulated = override_reading(trained, overrides);
  use_files(simulated, options.simulation, options.truth, options.run);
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
  events.add(data.reco.values)
      .add(data.weights)
      .add(simulation.truth.values)
      .add(simulation.reco.values)
      .add(simulation.weights);
  use_checkpoint(fitting, options.output, options.resume, events.text(),
                 formatted("adapt {} {} {}", Fingerprint().add(given.bytes()).text(), seed,
                           options.iterations));
  const auto result = adapt_model(
      model, simulation, data,
      {options.iterations, !provenance_of(model.parts().provenance, "adapted_to").empty()},
      fitting);
  for (const auto& failure : result.verdict.failures) monitor.warn(failure.message);

  ModelParts content = model.parts();
  if (result.is_changed) {
    content.analysis.selection = simulated.selection;
    // The new cuts may need new definitions, which follow the training's.
    std::ranges::copy(simulated.definitions | std::views::drop(trained.definitions.size()),
                      std::back_inserter(content.analysis.definitions));
    content.provenance["adapted_to"] = join(options.data.names());
    content.provenance["adapted_with"] = join(options.simulation.names());
    content.provenance["adaptation"] = result.verdict.summary;
  }
  context.facts = {{"Model", options.model.string()},
                   {"Data", formatted("{} events of {}", data.size(), join(options.data.names()))},
                   {"Simulation", formatted("{} events of {}, worth {:.0f} after reweighting",
                                            simulation.size(), join(options.simulation.names()),
                                            result.adaptation.effective_events)},
                   {"Seed", std::to_string(seed)}};
  const auto rendered = render_report(result, context, !options.pdf.empty(), monitor);

  OutputSet outputs(inputs);
  outputs.add(options.output)
      .write(result.is_changed ? Model(std::move(content)).serialise() : given.bytes());
  add_report(rendered, files, outputs);
  outputs.commit();
  remove_training_checkpoints(options.output);
  monitor.wrote(options.output,
                formatted("wrote '{}' and '{}'", options.output.string(), files.page.string()));
  return summary_text(result);
}

}  // namespace unsmear
