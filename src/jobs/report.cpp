#include <algorithm>

#include "unsmear/base/setting.hpp"
#include "unsmear/common/on_device.hpp"
#include "unsmear/common/reporting.hpp"
#include "unsmear/config/unread_settings.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/jobs/card/cards.hpp"
#include "unsmear/jobs/jobs.hpp"
#include "unsmear/jobs/methods.hpp"

namespace unsmear {
namespace {

ReportOptions with_models_apart(ReportOptions options) {
  while (!options.data.empty() &&
         (is_model(options.data[0].name) || options.data[0].name.ends_with(".safetensors"))) {
    options.others.emplace_back(options.data[0].name);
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
  for (const auto& model : models)
    checked_by_method(model.analysis(), ModelFile::context(model.path()));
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
  std::ranges::copy(analysis.background.files, std::back_inserter(sources));
  return input_files(std::move(files), analysis.data, sources);
}

}  // namespace

std::string report(const ReportOptions& given, const Monitor& monitor) {
  const ReportOptions options = with_models_apart(given);
  prepare(options.run);
  const auto models = read_models(options);
  const Task task = models[0].analysis().task;
  check_options(options, task);
  const Method& method = method_of(models[0].analysis());
  Analysis analysis = method.for_testing(models[0].analysis(), options.run.overrides);
  // Of several models, the others may use a definition that the first does not.
  if (models.size() == 1) {
    refuse_unread_settings("report", models[0].analysis(), options.run.overrides, {});
  }
  use_files(analysis, options.data, options.truth, options.run);
  const auto inputs = report_inputs(options, analysis);
  check_outputs({options.output, options.json}, inputs);
  check_folder("--pdf", options.pdf);

  ReportContext context;
  const Monitor recorded = keeping_warnings(monitor, context.warnings);
  const auto rendered = method.report(models, options, analysis, context, recorded);
  OutputSet outputs(inputs);
  add_report(rendered, {options.output, options.json, options.pdf}, outputs);
  outputs.commit();
  monitor.wrote(options.output, formatted("wrote '{}'", options.output.string()));
  return rendered.verdict;
}

}  // namespace unsmear
