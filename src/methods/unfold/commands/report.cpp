#include <algorithm>

#include "unsmear/base/setting.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/common/reporting.hpp"
#include "unsmear/config/card.hpp"
#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/dataset/fingerprints.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/event/sample_cuts.hpp"
#include "unsmear/io/provenance.hpp"
#include "unsmear/reconstruction/reconstruction.hpp"
#include "unsmear/unfold/k_folds.hpp"
#include "unsmear/unfold/method.hpp"
#include "unsmear/unfold/reconstruction/assignment_closure.hpp"
#include "unsmear/unfold/report/unfolding_report.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/unfold/training_set.hpp"
#include "unsmear/unfold/unfold_for_closure.hpp"

namespace unsmear {
namespace {

/// A model, and the report's events as it takes them.
struct Judged {
  Model model;
  Analysis analysis;
  Dataset events;
};

/// Returns the first usable events of the files of `analysis`, as the model takes them.
Dataset read_for(const Model& model, const Analysis& analysis, std::size_t max_events,
                 const Monitor& monitor) {
  return EventReader(analysis, EventReader::Levels::both, EventReader::Weight::required, monitor)
      .read_rows(model.truth_schema(), model.reco_schema(), max_events);
}

Judged load_with_events(const GivenModel& given, const ReportOptions& options,
                        const Monitor& monitor) {
  const auto stored = given.as<Model>();
  Judged judged{options.fold ? stored.folding() : stored};
  judged.analysis = override_reading(judged.model.parts().analysis, options.run.overrides);
  check_changed_cuts(judged.model.parts().analysis, judged.analysis, judged.model.sampled_schema(),
                     CutsApply::to_samples_and_files);
  judged.model = with_selection(judged.model, judged.analysis);
  use_files(judged.analysis, options.data, options.truth, options.run);
  judged.events = read_for(judged.model, judged.analysis, options.sampled_events(), monitor);
  check_momentum_scale(judged.model, judged.events.given().values);
  return judged;
}

/// Returns the events of --training, or else the report's own.
Dataset events_for_abc(const Judged& judged, const ReportOptions& options, const Monitor& monitor) {
  constexpr std::size_t max_events = 500'000;
  if (options.training.empty()) return judged.events;
  Analysis analysis = judged.analysis;
  use_files(analysis, options.training, {}, options.run);
  const Monitor named = speaking_of("--training", without_notes(monitor));
  auto events = read_for(judged.model, analysis, max_events, named);
  in_context("--training", [&] { check_momentum_scale(judged.model, events.given().values); });
  return events;
}

std::vector<float> points_of(const Model& model, const Dataset& events) {
  TrainingSet set(model.parts().coordinates, events.size());
  set.add(model.parts().coordinates, events, 1);
  return set.points;
}

std::vector<float> training_points(const Model& model, const ReportOptions& options,
                                   const Monitor& monitor) {
  constexpr std::size_t max_training_events = 300000;
  Analysis analysis = model.parts().analysis;
  if (!options.training.empty()) analysis.data.files = options.training;
  const Monitor named = speaking_of("the training events", without_notes(monitor));
  try {
    return points_of(model, read_for(model, analysis, max_training_events, named));
  } catch (const InputError& error) {
    if (!options.training.empty()) throw;
    monitor.warn(formatted(
        "copies of training events were not looked for, as {}; name the files with --training",
        error.what()));
    return {};
  }
}

/// Looks for mode collapse, and for copies of the training events if their files are at hand.
/// Returns nothing where `held_out` has too few events.
std::optional<NeighbourTests> test_generator(const Model& model, const Dataset& held_out,
                                             const ReportOptions& options, const Monitor& monitor) {
  constexpr std::size_t min_tested_events = 300, max_events = 3000;
  // Neighbours have no weights, so the events are unweighted by hit or miss.
  Dataset real = held_out.blank();
  const double heaviest = std::ranges::max(held_out.weights);
  Random random(options.run.seed.value_or(1));
  for (std::size_t e = 0; e < held_out.size() && real.size() < max_events; ++e) {
    if (random.uniform() * heaviest < held_out.weights[e])
      real.add(held_out.sampled()[e], held_out.given()[e], 1);
  }
  std::vector<std::uint8_t> flags(real.size());

  Dataset made = real;
  made.sampled().values = sample_in_parallel(model, real.given().values, {1, random.bits()}, flags);
  if (real.size() < min_tested_events || std::ranges::max(flags) != 0) {
    monitor.warn("there are too few events to look for mode collapse or for copies");
    return std::nullopt;
  }
  monitor.progress({"nearest neighbours"});
  return neighbour_tests(points_of(model, real), points_of(model, made),
                         training_points(model, options, monitor),
                         model.parts().coordinates.targets.size());
}

std::vector<TrainingRecord> trainings_of(const ModelParts& model, const std::string& name) {
  const auto* reconstruction = reconstruction_of(model.sampler);
  if (reconstruction == nullptr) return {{name, model.losses, model.best_step}};
  auto all = reconstruction->trainings;
  for (auto& own : all) own.name = name + ", " + own.name;
  return all;
}

/// `first` is null for the first model, and its validation for the others.
Validation validate_model(const Judged& judged, const ClosureTest& test, const Validation* first,
                          const ReportOptions& options, const Monitor& monitor) {
  const Task task = judged.analysis.task;
  // A model recognises its events by what it was trained to sample, which --fold gives it.
  const auto& known = options.fold ? judged.events.given() : judged.events.sampled();
  const auto& parts = judged.model.parts();
  // A k-fold model may be tested on its own events, as long as they keep their numbers.
  if (parts.k_folds.empty() || leading_folds(judged.events.numbers, parts.k_folds.size()) !=
                                   provenance_of(parts.provenance, "leading_folds")) {
    warn_if_trained_on(leading_events_fingerprint(known.schema, known.values), parts.provenance,
                       monitor);
  }
  auto sample = unfold_for_closure(
      judged.model, judged.events, test,
      {.training = {.seed = test.draw.seed}, .device = options.run.device, .monitor = monitor});
  if (first == nullptr && task != Task::generate) {
    add_abc_posteriors(test, events_for_abc(judged, options, monitor), sample);
  }

  auto validation = validate(sample, first);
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
    if (own.events.sampled() != first.events.sampled() ||
        own.events.file_rows != first.events.file_rows ||
        own.events.weights != first.events.weights) {
      throw InputError(
          "'{}' and '{}' cannot be compared; their cards need the same [{}] objects in the same "
          "order, and the same selection and weight",
          models[0].path().string(), models[i].path().string(),
          spelling(first.analysis.sampled_level()));
    }
    const auto& parts = own.model.parts();
    validations.push_back(
        validate_model(own, test, i > 0 ? validations.data() : nullptr, options, named));
    validations.back().names.samples = names[i];
    std::ranges::copy(trainings_of(parts, names[i]), std::back_inserter(context.trainings));
    context.facts.emplace_back(
        names[i], formatted("{} weights, trained on {}", count_parameters(parts.sampler),
                            trained_on(parts.provenance)));
  }
  return render_comparison(validations, context, !options.pdf.empty(), monitor);
}

}  // namespace

RenderedReport report_samplers(std::span<const GivenModel> models, const ReportOptions& options,
                               const Analysis& /*analysis*/, ReportContext& context,
                               const Monitor& monitor) {
  if (models.size() > max_compared_models) {
    throw InputError("a report compares at most {} models", max_compared_models);
  }
  const Judged first = load_with_events(models[0], options, monitor);
  const auto& parts = first.model.parts();
  describe_test(options, first.analysis, parts.provenance, first.events.size(), context);
  const Observables observables(first.analysis, parts.coordinates);
  const ClosureTest test{observables,
                         first.events,
                         with_best_jets(first.model, first.events),
                         {options.samples, options.run.seed.value_or(1)}};
  if (models.size() > 1) return compare(models, first, test, options, context, monitor);

  const Task task = first.analysis.task;
  const std::string doing = task == Task::unfold ? "Unfolding"
                            : task == Task::fold ? "Folding"
                                                 : "Generating";
  context.title = doing + " with " + options.model.filename().string();
  context.trainings = trainings_of(parts, lower_case(doing));
  return render_report(validate_model(first, test, nullptr, options, monitor), context,
                       !options.pdf.empty(), monitor);
}

}  // namespace unsmear
