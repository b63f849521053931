#include <algorithm>

#include "unsmear/base/text.hpp"
#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/generator_tests.hpp"
#include "unsmear/jobs/reporting.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/unfold/closure_sample.hpp"
#include "unsmear/unfold/sampling.hpp"

namespace unsmear {
namespace {

/// The first usable events, and their rows in the file.
PairedSample read_events(const Model& model, EventSource& source, std::size_t most,
                         std::vector<std::int64_t>& rows) {
  PairedSample events{model.truth_side(), model.reco_side()};
  while (events.events() < most) {
    const auto chunk = source.next(std::clamp<std::size_t>(most - events.events(), 1000, 1 << 15));
    if (!chunk) break;
    const auto more = chunk->paired(events.truth_side, events.reco_side);
    for (std::size_t e = 0; e < more.events() && events.events() < most; ++e) {
      events.add(more.truth(e), more.reco(e), more.weights[e]);
      rows.push_back(static_cast<std::int64_t>(chunk->first + chunk->usable[e]));
    }
  }
  source.summarise();
  return events;
}

}  // namespace

RenderedReport report_unfolding(const ReportOptions& options, const Analysis& analysis,
                                ReportContext& context, const Monitor& monitor) {
  const Model model = Model::load(options.model);
  const std::string doing = analysis.task == Task::unfold ? "Unfolding"
                            : analysis.task == Task::fold ? "Folding"
                                                          : "Generating";
  context.title = doing + " with " + options.model.filename().string();
  context.trainings = {{lower_case(doing), model.content().losses, model.content().best_step}};
  EventSource source(analysis, EventSource::Sides::both, EventSource::Weight::required, monitor);
  std::vector<std::int64_t> rows;
  const auto events = read_events(model, source, options.events, rows);
  check_momentum_scale(model, events.reco_rows);
  describe_test(options, analysis, model.content().provenance, events.events(),
                leading_events_fingerprint(events), context, monitor);

  const Draw draw{options.samples, options.run.seed.value_or(1)};
  const auto closure = unfold_for_closure(
      model, analysis, events, rows, draw,
      {.training = {.seed = draw.seed}, .device = options.run.device, .monitor = monitor});
  FlagCounts counts;
  for (const auto flags : closure.flags) counts.add(flags);
  for (const auto& warning : sampling_warnings(model, counts, closure.profile)) {
    monitor.warn(warning);
  }

  auto validation = validate(closure.sample);
  if (analysis.task == Task::fold) validation.names = {"Simulation", "Truth", "Folded"};
  if (analysis.task == Task::generate) {
    validation.names = {"Held out", "", "Generated"};
    validation.responses.clear();
    validation.examples.clear();
    validation.neighbours = test_generator(model, events, options, monitor);
    judge(validation);
  }
  return render_report(validation, context, !options.pdf.empty(), monitor);
}

}  // namespace unsmear
