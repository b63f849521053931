#include <algorithm>

#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/card/card.hpp"
#include "unsmear/io/writer.hpp"
#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/spec/settings.hpp"
#include "unsmear/unfold/sampling.hpp"

namespace unsmear {
namespace {

/// The truth values that one batch holds, which bounds the memory.
constexpr std::size_t values_in_batch = 1 << 22;
constexpr std::size_t most_values_for_event = 20'000'000;

/// A row for every event, with zeros for those that are not usable.
std::vector<double> reco_rows(const Side& side, const Chunk& chunk) {
  const auto packed = side.pack(chunk.objects);
  std::vector<double> rows(chunk.flags.size() * side.width());
  for (std::size_t i = 0; i < chunk.usable.size(); ++i) {
    std::copy_n(&packed[i * side.width()], side.width(), &rows[chunk.usable[i] * side.width()]);
  }
  return rows;
}

OutputLayout output_layout(const UnfoldOptions& options, const Model& model,
                           const EventSource& source, const Draw& draw) {
  OutputLayout layout{
      source.kept(),
      {},
      draw.samples,
      {{"unsmear_version", version()},
       {"command", spelling(model.content().analysis.task)},
       {"model", options.model.string()},
       {"model_training_files", provenance_of(model.content().provenance, "training_files")},
       {"input", join(options.data)},
       {"seed", std::to_string(draw.seed)},
       {"unit", spelling(source.unit())},
       {"flags", flag_meanings}}};
  if (options.network) layout.provenance["network"] = std::to_string(*options.network);
  for (const auto& column : model.content().outputs) layout.per_sample.push_back(column.info);
  layout.per_event.push_back({"flags", Storage::int32});
  if (source.is_weighted()) layout.per_sample.push_back({"weight", Storage::float64});
  return layout;
}

void sample_each_event(Task task, const UnfoldOptions& options, const Monitor& monitor) {
  prepare(options.run);
  Model model = Model::load(options.model);
  if (task == Task::fold && std::holds_alternative<Inn>(model.content().sampler))
    model = model.folding();
  require_task(model.content().analysis, task, options.model);
  if (options.network) model = model.sampled(*options.network);
  Analysis analysis = override_reading(model.content().analysis, options.run.overrides);
  analysis.data.truth_files.clear();
  use_files(analysis, options.data, {});
  check_outputs({&options.output, 1}, options.model, analysis.data);
  const std::size_t width = model.truth_side().width();
  if (options.samples == 0 || options.samples > most_values_for_event / width) {
    throw InputError("{} samples were asked for; this model draws 1 to {} for each event",
                     options.samples, most_values_for_event / width);
  }

  const bool is_the_trainings = analysis.data.weight == model.content().analysis.data.weight;
  EventSource source(
      analysis, EventSource::Sides::reco,
      is_the_trainings ? EventSource::Weight::optional : EventSource::Weight::required, monitor);
  Draw draw{options.samples, options.run.seed.value_or(1)};
  const auto writer = create_writer(options.output, output_layout(options, model, source, draw));

  RecoProfile profile(model.content().coordinates.conditions.size());
  FlagCounts counts;
  while (auto chunk = source.next(
             std::clamp<std::size_t>(values_in_batch / (draw.samples * width), 1, 1 << 15))) {
    const auto reco = reco_rows(model.reco_side(), *chunk);
    // The first events tell the unit. A stray one later on is flagged, not refused.
    if (counts.events == 0) check_momentum_scale(model, reco);
    draw.event = chunk->first;
    const auto truth = sample_in_parallel(model, reco, chunk->weights, draw, chunk->flags, profile);
    for (const auto event : chunk->usable) counts.add(chunk->flags[event]);

    Batch samples = fill_output_columns(model.content().outputs, model.truth_side(), truth,
                                        in_gev(source.unit()));
    if (source.is_weighted()) {
      auto& weights = samples.columns["weight"].values;
      for (const double weight : chunk->weights) {
        weights.insert(weights.end(), draw.samples, weight);
      }
    }
    chunk->kept.columns["flags"] = {.values = {chunk->flags.begin(), chunk->flags.end()}};
    writer->write(chunk->kept, samples);
    monitor.progress({spelling(task) + "ing", source.cut_flow().events(), source.total()});
  }
  writer->finish();

  source.summarise();
  for (const auto& warning : sampling_warnings(model, counts, profile)) monitor.warn(warning);
  monitor.note(std::format("wrote {} samples for each of {} events to '{}'", draw.samples,
                           source.cut_flow().events(), options.output.string()));
}

}  // namespace

void unfold(const UnfoldOptions& options, const Monitor& monitor) {
  sample_each_event(Task::unfold, options, monitor);
}

void fold(const FoldOptions& options, const Monitor& monitor) {
  sample_each_event(Task::fold, options, monitor);
}

}  // namespace unsmear
