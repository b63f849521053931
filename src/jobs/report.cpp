#include <list>

#include "unsmear/base/output_file.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/card/card.hpp"
#include "unsmear/jobs/measurement_input.hpp"
#include "unsmear/jobs/reporting.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/jobs/shared_work.hpp"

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

void check_report_outputs(std::span<const std::filesystem::path> paths,
                          const ReportOptions& options, const DataSpec& data) {
  std::vector<std::string> inputs = options.training;
  inputs.insert(inputs.end(), options.others.begin(), options.others.end());
  check_outputs(paths, options.model, data, inputs, options.plugin);
}

}  // namespace

void write_report(const ReportOptions& options, const DataSpec& data,
                  const RenderedReport& rendered, std::span<const NamedBytes> more) {
  std::vector<std::filesystem::path> paths{options.output, options.json};
  std::vector<std::string_view> contents{rendered.html, rendered.json};
  for (const auto& pdf : rendered.pdfs) {
    paths.push_back(options.pdf / pdf.name);
    contents.emplace_back(pdf.bytes);
  }
  for (const auto& [path, bytes] : more) {
    std::filesystem::create_directories(path.parent_path());
    paths.push_back(path);
    contents.emplace_back(bytes);
  }
  if (!options.pdf.empty()) std::filesystem::create_directories(options.pdf);
  check_report_outputs(paths, options, data);
  std::list<OutputFile> files;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (!paths[i].empty()) files.emplace_back(paths[i]).write(contents[i]);
  }
  for (auto& file : files) file.commit();
}

void check_folder(const char* option, const std::filesystem::path& path) {
  if (!path.empty() && std::filesystem::exists(path) && !std::filesystem::is_directory(path)) {
    throw InputError("{} needs a folder, but '{}' is a file", option, path.string());
  }
}

void describe_test(const ReportOptions& options, const Analysis& analysis,
                   const std::map<std::string, std::string>& provenance, std::size_t events,
                   const std::string& leading_events, ReportContext& context,
                   const Monitor& monitor) {
  constexpr double most_samples = 2e7;
  if (static_cast<double>(events) * static_cast<double>(options.samples) > most_samples) {
    throw InputError(
        "{} events with {} samples each are past a report's limit of {:.0f} samples; lower -n or "
        "--events",
        events, options.samples, most_samples);
  }
  if (leading_events == provenance_of(provenance, "leading_events")) {
    monitor.warn(
        "the model was trained on these very events, so this report cannot show overtraining; use "
        "independent ones");
  }
  context.facts = {
      {"Model", options.model.string()},
      {"Trained on", std::format("{} events of {}", provenance_of(provenance, "training_events"),
                                 provenance_of(provenance, "training_files"))},
      {"Tested on", std::format("{}{} events of {}", events == options.events ? "the first " : "",
                                events, join(options.data))},
      {"Event weight", analysis.data.weight.empty() ? "none" : analysis.data.weight},
      {"Samples for each event", std::to_string(options.samples)},
      {"Seed", std::to_string(options.run.seed.value_or(1))},
      {"unsmear", version()}};
}

std::string report(const ReportOptions& given, const Monitor& monitor) {
  const ReportOptions options = with_models_apart(given);
  prepare(options.run);
  Analysis analysis =
      as_recorded(override_reading(ModelFile::load(options.model).analysis, options.run.overrides));
  use_files(analysis, options.data, options.truth);
  for (const auto& other : options.others) {
    if (analysis.task == Task::measure)
      throw InputError("a report takes one measurement at a time");
    require_task(ModelFile::load(other).analysis, analysis.task, other);
  }
  DataSpec inputs = analysis.data;
  std::ranges::copy(analysis.tagger.background.files, std::back_inserter(inputs.files));
  check_report_outputs(std::array{options.output, options.json}, options, inputs);
  check_folder("--pdf", options.pdf);
  if (options.samples < 2 || options.events == 0) {
    throw InputError("a report needs at least one event and two samples");
  }

  ReportContext context;
  const Monitor recorded = keeping_warnings(monitor, context.warnings);
  const auto rendered =
      analysis.task == Task::tag       ? report_taggers(options, analysis, context, recorded)
      : analysis.task == Task::measure ? report_measurement(options, analysis, context, recorded)
                                       : report_unfolding(options, context, recorded);
  write_report(options, inputs, rendered);
  monitor.note(std::format("wrote '{}'", options.output.string()));
  return rendered.verdict;
}

}  // namespace unsmear
