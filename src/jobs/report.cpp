#include "unsmear/report/report.hpp"

#include <algorithm>
#include <list>
#include <numeric>

#include "unsmear/base/output_file.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/card/card.hpp"
#include "unsmear/jobs/event_source.hpp"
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

/// No file gets its name before all are whole.
void write_report(const ReportOptions& options, const DataSpec& data,
                  const RenderedReport& rendered) {
  std::vector<std::filesystem::path> paths{options.output, options.json};
  std::vector<std::string_view> contents{rendered.html, rendered.json};
  for (const auto& pdf : rendered.pdfs) {
    paths.push_back(options.pdf / pdf.name);
    contents.emplace_back(pdf.bytes);
  }
  if (!options.pdf.empty()) std::filesystem::create_directories(options.pdf);
  check_outputs(paths, options.model, data);
  std::list<OutputFile> files;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (!paths[i].empty()) files.emplace_back(paths[i]).write(contents[i]);
  }
  for (auto& file : files) file.commit();
}

}  // namespace

std::string report(const ReportOptions& options, const Monitor& monitor) {
  prepare(options.run);
  const Model model = Model::load(options.model);
  Analysis analysis = override_reading(model.content().analysis, options.run.overrides);
  use_files(analysis, options.data, options.truth);
  check_outputs(std::array{options.output, options.json}, options.model, analysis.data);
  if (!options.pdf.empty() && std::filesystem::exists(options.pdf) &&
      !std::filesystem::is_directory(options.pdf)) {
    throw InputError("--pdf needs a folder, but '{}' is a file", options.pdf.string());
  }
  constexpr double most_samples = 2e7;
  if (options.samples < 2 || options.events == 0) {
    throw InputError("a report needs at least one event and two samples");
  }

  ReportContext context{.title = "Unfolding with " + options.model.filename().string(),
                        .losses = model.content().losses,
                        .best_step = model.content().best_step};
  Monitor recorded = monitor;
  recorded.warn = [&](const std::string& warning) {
    monitor.warn(warning);
    context.warnings.push_back(warning);
  };
  EventSource source(analysis, EventSource::Sides::both, EventSource::Weight::required, recorded);
  std::vector<std::int64_t> rows;
  const auto events = read_events(model, source, options.events, rows);
  if (static_cast<double>(events.events()) * static_cast<double>(options.samples) > most_samples) {
    throw InputError(
        "{} events with {} samples each are past a report's limit of {:.0f} samples; lower -n or "
        "--events",
        events.events(), options.samples, most_samples);
  }
  check_momentum_scale(model, events.reco_rows);
  if (leading_events_fingerprint(events) == provenance_of(model, "leading_events")) {
    recorded.warn(
        "the model was trained on these very events, so this report cannot show overtraining; use "
        "independent ones");
  }

  const Draw draw{options.samples, options.run.seed.value_or(1)};
  const auto closure = unfold_for_closure(
      model, analysis, events, rows, draw,
      {.training = {.seed = draw.seed}, .device = options.run.device, .monitor = monitor});
  FlagCounts counts;
  for (const auto flags : closure.flags) counts.add(flags);
  for (const auto& warning : sampling_warnings(model, counts, closure.profile)) {
    recorded.warn(warning);
  }

  context.facts = {
      {"Model", options.model.string()},
      {"Trained on", std::format("{} events of {}", provenance_of(model, "training_events"),
                                 provenance_of(model, "training_files"))},
      {"Tested on",
       std::format("{}{} events of {}", events.events() == options.events ? "the first " : "",
                   events.events(), join(options.data))},
      {"Event weight", source.is_weighted() ? analysis.data.weight : "none"},
      {"Samples for each event", std::to_string(draw.samples)},
      {"Seed", std::to_string(draw.seed)},
      {"unsmear", version()}};
  const auto validation = validate(closure.sample);
  write_report(options, analysis.data,
               render_report(validation, context, !options.pdf.empty(), monitor));
  monitor.note(std::format("wrote '{}'", options.output.string()));
  return validation.verdict.summary;
}

}  // namespace unsmear
