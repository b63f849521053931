#include <algorithm>

#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/card/card.hpp"
#include "unsmear/card/unread_settings.hpp"
#include "unsmear/jobs/measurement_input.hpp"
#include "unsmear/jobs/monitors.hpp"
#include "unsmear/jobs/provenance.hpp"
#include "unsmear/jobs/reporting.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/spec/settings.hpp"

namespace unsmear {
namespace {

ReportOptions with_models_apart(ReportOptions options) {
  while (!options.data.empty() &&
         (is_model(options.data[0]) || options.data[0].ends_with(".safetensors"))) {
    options.others.emplace_back(options.data[0]);
    options.data.erase(options.data.begin());
  }
  if (options.data.empty())
    throw InputError("only models are named; give the event files after them");
  return options;
}

std::vector<GivenModel> read_models(const ReportOptions& options) {
  std::vector<GivenModel> models;
  models.reserve(1 + options.others.size());
  const Task task = models.emplace_back(options.model).analysis().task;
  for (const auto& path : options.others) {
    const Task own = models.emplace_back(path).analysis().task;
    if (own != task) {
      throw InputError(
          "'{}' was trained for `unsmear {}` and '{}' for `unsmear {}`, so they cannot be compared",
          options.model.string(), spelling(task), path.string(), spelling(own));
    }
    if (task == Task::measure) throw InputError("a report takes one measurement at a time");
  }
  return models;
}

void check_options(const ReportOptions& options, Task task) {
  const bool samples = task != Task::tag && task != Task::measure;
  for (const auto& [name, is_stray] :
       {std::pair{"--fold", options.fold && !samples},
        {"--training", !options.training.empty() && !samples},
        {"--plugin", !options.plugin.empty() && task != Task::measure}}) {
    if (!is_stray) continue;
    throw InputError("{} has no effect on the report of '{}', which was trained for `unsmear {}`",
                     name, options.model.string(), spelling(task));
  }
  if (options.samples < 2 || options.events == 0) {
    throw InputError("a report needs at least one event and two samples");
  }
}

Paths report_inputs(const ReportOptions& options, const Analysis& analysis) {
  Paths files = options.others;
  files.insert(files.end(), {options.model, options.plugin});
  auto sources = options.training;
  std::ranges::copy(analysis.tagger.background.files, std::back_inserter(sources));
  return input_files(std::move(files), analysis.data, sources);
}

}  // namespace

void add_report(const RenderedReport& rendered, const ReportFiles& files, OutputSet& outputs) {
  outputs.add(files.page).write(rendered.html);
  if (!files.json.empty()) outputs.add(files.json).write(rendered.json);
  for (const auto& [name, bytes] : rendered.pdfs) outputs.add(files.pdf / name).write(bytes);
}

std::vector<std::string> model_names(std::span<const GivenModel> models) {
  const auto stem = [](const GivenModel& model) { return model.path().stem(); };
  std::vector<std::string> names;
  names.reserve(models.size());
  for (const auto& model : models) {
    const bool is_unique = std::ranges::count(models, stem(model), stem) == 1;
    names.push_back((is_unique ? stem(model) : model.path()).string());
  }
  return names;
}

std::string trained_on(const std::map<std::string, std::string>& provenance) {
  return formatted("{} events of {}", provenance_of(provenance, "training_events"),
                   provenance_of(provenance, "training_files"));
}

void warn_if_trained_on(const std::string& leading_events,
                        const std::map<std::string, std::string>& provenance,
                        const Monitor& monitor) {
  if (leading_events != provenance_of(provenance, "leading_events")) return;
  monitor.warn(
      "the model was trained on these very events, so this report cannot show overtraining; use "
      "independent ones");
}

void describe_test(const ReportOptions& options, const Analysis& analysis,
                   const std::map<std::string, std::string>& provenance, std::size_t events,
                   ReportContext& context) {
  constexpr double most_samples = 2e7;
  if (static_cast<double>(events) * static_cast<double>(options.samples) > most_samples) {
    throw InputError(
        "{} events with {} samples each are past a report's limit of {:.0f} samples; lower -n or "
        "--events",
        events, options.samples, most_samples);
  }
  context.facts = {{"Model", options.model.string()},
                   {"Trained on", trained_on(provenance)},
                   {"Tested on", formatted("{}{} events of {}",
                                           events == options.sampled_events() ? "the first " : "",
                                           events, join(options.data))},
                   {"Event weight", analysis.data.weight.empty() ? "none" : analysis.data.weight},
                   {"Samples for each event", std::to_string(options.samples)},
                   {"Seed", std::to_string(options.run.seed.value_or(1))},
                   {"unsmear", version()}};
}

std::string report(const ReportOptions& given, const Monitor& monitor) {
  const ReportOptions options = with_models_apart(given);
  prepare(options.run);
  const auto models = read_models(options);
  const Task task = models[0].analysis().task;
  check_options(options, task);
  Analysis analysis = as_recorded(override_reading(models[0].analysis(), options.run.overrides));
  // Of several models, the others may use a definition that the first does not.
  if (models.size() == 1) {
    refuse_unread_settings("report", models[0].analysis(), options.run.overrides, {});
  }
  use_files(analysis, options.data, options.truth);
  const auto inputs = report_inputs(options, analysis);
  check_outputs({options.output, options.json}, inputs);
  check_folder("--pdf", options.pdf);

  ReportContext context;
  const Monitor recorded = keeping_warnings(monitor, context.warnings);
  const auto rendered =
      task == Task::tag       ? report_taggers(models, options, analysis, context, recorded)
      : task == Task::measure ? report_measurement(models[0], options, analysis, context, recorded)
                              : report_unfolding(models, options, context, recorded);
  OutputSet outputs(inputs);
  add_report(rendered, {options.output, options.json, options.pdf}, outputs);
  outputs.commit();
  monitor.note(formatted("wrote '{}'", options.output.string()));
  return rendered.verdict;
}

}  // namespace unsmear
