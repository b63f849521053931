#include <algorithm>

#include "unsmear/base/text.hpp"
#include "unsmear/card/card.hpp"
#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/generator_tests.hpp"
#include "unsmear/jobs/reporting.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/spec/card_sides.hpp"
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
  return events;
}

/// A model, and the report's events as it takes them.
struct Judged {
  Model model;
  Analysis analysis;
  PairedSample events;
  std::vector<std::int64_t> rows;
};

Judged load_with_events(const std::filesystem::path& path, const ReportOptions& options,
                        const Monitor& monitor) {
  const Model stored = Model::load(path);
  Judged judged{options.fold ? stored.folding() : stored};
  judged.analysis = override_reading(judged.model.content().analysis, options.run.overrides);
  judged.model = with_selection(judged.model, judged.analysis);
  use_files(judged.analysis, options.data, options.truth);
  EventSource source(judged.analysis, EventSource::Sides::both, EventSource::Weight::required,
                     monitor);
  judged.events = read_events(judged.model, source, options.events, judged.rows);
  source.summarise();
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
  EventSource source(analysis, EventSource::Sides::both, EventSource::Weight::required, monitor);
  std::vector<std::int64_t> rows;
  return read_events(judged.model, source, most_events, rows);
}

/// `first` is null for the first model, and its validation for the others.
Validation validate_model(const Judged& judged, const ClosureTest& test, const Validation* first,
                          const ReportOptions& options, const Monitor& monitor) {
  const Task task = judged.analysis.task;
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

/// The files' names without their endings, or their whole paths where those are alike.
std::vector<std::string> model_names(const std::vector<std::filesystem::path>& paths) {
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const auto& path : paths) {
    const bool unique = std::ranges::count(paths, path.stem(), &std::filesystem::path::stem) == 1;
    names.push_back((unique ? path.stem() : path).string());
  }
  return names;
}

RenderedReport compare(const Judged& first, const ClosureTest& test, const ReportOptions& options,
                       ReportContext& context, const Monitor& monitor) {
  auto paths = options.others;
  paths.insert(paths.begin(), options.model);
  const auto names = model_names(paths);
  context.title = "Comparison of " + join(names);
  std::erase_if(context.facts, [](const auto& fact) {
    return fact.first == "Model" || fact.first == "Trained on";
  });
  std::vector<Validation> validations;
  validations.reserve(paths.size());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    Monitor named = monitor;
    named.note = [](const std::string&) {};
    named.warn = [&](const std::string& warning) { monitor.warn(names[i] + ": " + warning); };
    const Judged own = i == 0 ? first : load_with_events(paths[i], options, named);
    if (own.events.truth_side.slots() != first.events.truth_side.slots() ||
        own.rows != first.rows || own.events.truth_rows != first.events.truth_rows ||
        own.events.weights != first.events.weights) {
      throw InputError(
          "'{}' and '{}' cannot be compared; their cards need the same [{}] objects in the same "
          "order, and the same selection and weight",
          paths[0].string(), paths[i].string(), sampled_table(first.analysis.task));
    }
    const auto& content = own.model.content();
    if (i > 0 && leading_events_fingerprint(own.events) ==
                     provenance_of(content.provenance, "leading_events")) {
      named.warn("the model was trained on these very events");
    }
    validations.push_back(
        validate_model(own, test, i > 0 ? validations.data() : nullptr, options, named));
    validations.back().names.samples = names[i];
    context.trainings.push_back({names[i], content.losses, content.best_step});
    context.facts.emplace_back(
        names[i],
        std::format("{} weights, trained on {} events of {}", parameters_of(content.sampler).size(),
                    provenance_of(content.provenance, "training_events"),
                    provenance_of(content.provenance, "training_files")));
  }
  return render_comparison(validations, context, !options.pdf.empty(), monitor);
}

}  // namespace

RenderedReport report_unfolding(const ReportOptions& options, ReportContext& context,
                                const Monitor& monitor) {
  if (options.others.size() >= most_compared_models) {
    throw InputError("a report compares at most {} models", most_compared_models);
  }
  const Judged first = load_with_events(options.model, options, monitor);
  const auto& content = first.model.content();
  describe_test(options, first.analysis, content.provenance, first.events.events(),
                leading_events_fingerprint(first.events), context, monitor);
  const Observables observables(first.analysis, content.coordinates);
  const ClosureTest test{
      observables, first.events, first.rows, {options.samples, options.run.seed.value_or(1)}};
  if (!options.others.empty()) return compare(first, test, options, context, monitor);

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
