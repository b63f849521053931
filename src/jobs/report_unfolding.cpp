#include <algorithm>

#include "unsmear/base/text.hpp"
#include "unsmear/card/card.hpp"
#include "unsmear/events/sample_cuts.hpp"
#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/fingerprints.hpp"
#include "unsmear/jobs/generator_tests.hpp"
#include "unsmear/jobs/monitors.hpp"
#include "unsmear/jobs/reporting.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/spec/card_sides.hpp"
#include "unsmear/unfold/closure_sample.hpp"
#include "unsmear/unfold/sampling.hpp"

namespace unsmear {
namespace {

/// A model, and the report's events as it takes them.
struct Judged {
  Model model;
  Analysis analysis;
  PairedSample events;
  std::vector<std::int64_t> rows;
};

Judged load_with_events(const GivenModel& given, const ReportOptions& options,
                        const Monitor& monitor) {
  const auto stored = given.as<Model>();
  Judged judged{options.fold ? stored.folding() : stored};
  judged.analysis = override_reading(judged.model.content().analysis, options.run.overrides);
  check_changed_cuts(judged.model.content().analysis, judged.analysis, judged.model.truth_side(),
                     CutsApply::to_samples_and_files);
  judged.model = with_selection(judged.model, judged.analysis);
  use_files(judged.analysis, options.data, options.truth);
  EventSource source(judged.analysis, EventSource::Sides::both, EventSource::Weight::required,
                     monitor);
  judged.events = source.read_rows(judged.model.truth_side(), judged.model.reco_side(),
                                   options.sampled_events(), &judged.rows);
  check_momentum_scale(judged.model, judged.events.reco_rows);
  return judged;
}

/// The events of --training, or else the report's own.
PairedSample events_for_abc(const Judged& judged, const ReportOptions& options,
                            const Monitor& monitor) {
  constexpr std::size_t most_events = 500'000;
  if (options.training.empty()) return judged.events;
  Analysis analysis = judged.analysis;
  use_files(analysis, options.training, {});
  const Monitor named = speaking_of("--training", without_notes(monitor));
  EventSource source(analysis, EventSource::Sides::both, EventSource::Weight::required, named);
  auto events = source.read_rows(judged.model.truth_side(), judged.model.reco_side(), most_events);
  in_context("--training", [&] { check_momentum_scale(judged.model, events.reco_rows); });
  return events;
}

/// `first` is null for the first model, and its validation for the others.
Validation validate_model(const Judged& judged, const ClosureTest& test, const Validation* first,
                          const ReportOptions& options, const Monitor& monitor) {
  const Task task = judged.analysis.task;
  // A model recognises its events by the truth, which an INN's fold is given.
  const auto& events = judged.events;
  warn_if_trained_on(options.fold
                         ? leading_events_fingerprint(events.reco_side, events.reco_rows)
                         : leading_events_fingerprint(events.truth_side, events.truth_rows),
                     judged.model.content().provenance, monitor);
  auto closure = unfold_for_closure(
      judged.model, judged.events, test,
      {.training = {.seed = test.draw.seed}, .device = options.run.device, .monitor = monitor});
  FlagCounts counts;
  for (const auto flags : closure.flags) counts.add(flags);
  for (const auto& warning : sampling_warnings(judged.model, counts, closure.profile))
    monitor.warn(warning);
  if (first == nullptr && task != Task::generate) {
    add_abc_posteriors(test, events_for_abc(judged, options, monitor), closure.sample);
  }

  auto validation = validate(closure.sample, {}, first);
  if (task == Task::fold) validation.names = {"Simulation", "Truth", "Folded"};
  if (task == Task::generate) {
    validation.names = {"Held out", "", "Generated"};
    validation.responses.clear();
    validation.examples.clear();
    validation.neighbours = test_generator(judged.model, judged.events, options, monitor);
    judge(validation);
  }
  return validation;
}

RenderedReport compare(std::span<const GivenModel> models, const Judged& first,
                       const ClosureTest& test, const ReportOptions& options,
                       ReportContext& context, const Monitor& monitor) {
  const auto names = model_names(models);
  context.title = "Comparison of " + join(names);
  std::erase_if(context.facts, [](const auto& fact) {
    return fact.first == "Model" || fact.first == "Trained on";
  });
  std::vector<Validation> validations;
  validations.reserve(models.size());
  for (std::size_t i = 0; i < models.size(); ++i) {
    const Monitor named = without_notes(speaking_of(names[i], monitor));
    const Judged own = i == 0 ? first : load_with_events(models[i], options, named);
    if (own.events.truth_side.slots() != first.events.truth_side.slots() ||
        own.rows != first.rows || own.events.truth_rows != first.events.truth_rows ||
        own.events.weights != first.events.weights) {
      throw InputError(
          "'{}' and '{}' cannot be compared; their cards need the same [{}] objects in the same "
          "order, and the same selection and weight",
          models[0].path().string(), models[i].path().string(), sampled_table(first.analysis.task));
    }
    const auto& content = own.model.content();
    validations.push_back(
        validate_model(own, test, i > 0 ? validations.data() : nullptr, options, named));
    validations.back().names.samples = names[i];
    context.trainings.push_back({names[i], content.losses, content.best_step});
    context.facts.emplace_back(
        names[i], formatted("{} weights, trained on {}", parameters_of(content.sampler).size(),
                            trained_on(content.provenance)));
  }
  return render_comparison(validations, context, !options.pdf.empty(), monitor);
}

}  // namespace

RenderedReport report_unfolding(std::span<const GivenModel> models, const ReportOptions& options,
                                ReportContext& context, const Monitor& monitor) {
  if (models.size() > most_compared_models) {
    throw InputError("a report compares at most {} models", most_compared_models);
  }
  const Judged first = load_with_events(models[0], options, monitor);
  const auto& content = first.model.content();
  describe_test(options, first.analysis, content.provenance, first.events.events(), context);
  const Observables observables(first.analysis, content.coordinates);
  const ClosureTest test{
      observables, first.events, first.rows, {options.samples, options.run.seed.value_or(1)}};
  if (models.size() > 1) return compare(models, first, test, options, context, monitor);

  const Task task = first.analysis.task;
  const std::string doing = task == Task::unfold ? "Unfolding"
                            : task == Task::fold ? "Folding"
                                                 : "Generating";
  context.title = doing + " with " + options.model.filename().string();
  context.trainings = {{lower_case(doing), content.losses, content.best_step}};
  return render_report(validate_model(first, test, nullptr, options, monitor), context,
                       !options.pdf.empty(), monitor);
}

}  // namespace unsmear
