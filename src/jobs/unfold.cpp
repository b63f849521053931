#include <algorithm>

#include "unsmear/base/text.hpp"
#include "unsmear/card/unread_settings.hpp"
#include "unsmear/events/sample_cuts.hpp"
#include "unsmear/jobs/event_stream.hpp"
#include "unsmear/jobs/given_model.hpp"
#include "unsmear/jobs/on_device.hpp"
#include "unsmear/jobs/provenance.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/spec/card_sides.hpp"
#include "unsmear/spec/settings.hpp"
#include "unsmear/unfold/sampling.hpp"

namespace unsmear {
namespace {

/// The most that one piece of the work holds, which bounds the memory and what a kill loses.
constexpr std::size_t samples_in_piece = 1 << 17, values_in_piece = 1 << 22;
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

OutputLayout unfolded_layout(const UnfoldOptions& options, const GivenModel& given,
                             const Model& model, const EventSource& source, const Draw& draw) {
  OutputLayout layout{
      source.kept(),
      {},
      draw.samples,
      given.output_provenance(model.content().analysis.task, model.content().provenance)};
  layout.provenance.insert({{"input", join(options.data)},
                            {"seed", std::to_string(draw.seed)},
                            {"unit", spelling(source.unit())},
                            {"flags", flag_meanings},
                            device_entry(options.run)});
  if (options.network) layout.provenance["network"] = std::to_string(*options.network);
  for (const auto& column : model.content().outputs) layout.per_sample.push_back(column.info);
  layout.per_event.push_back({"flags", Storage::int32});
  if (source.is_weighted()) layout.per_sample.push_back({"weight", Storage::float64});
  return layout;
}

/// A piece's sums begin with these, and end with its profile.
struct UnfoldSum {
  enum : std::size_t { read, usable, outside, unsolved, crowded, counts_end };
};

EventPiece sample_chunk(const Model& model, const EventSource& source, Draw draw, Chunk& chunk) {
  draw.event = chunk.first;
  RecoProfile profile = model.content().profile.blank();
  const auto truth = sample_in_parallel(model, reco_rows(model.reco_side(), chunk), chunk.weights,
                                        draw, chunk.flags, profile);
  EventPiece piece{std::move(chunk.kept),
                   fill_output_columns(model.content().outputs, model.truth_side(), truth,
                                       in_gev(source.unit()))};
  if (source.is_weighted()) {
    auto& weights = piece.samples.columns["weight"].values;
    for (const double weight : chunk.weights) weights.insert(weights.end(), draw.samples, weight);
  }
  piece.events.columns["flags"] = {.values = {chunk.flags.begin(), chunk.flags.end()}};

  FlagCounts counts;
  for (const auto event : chunk.usable) counts.add(chunk.flags[event]);
  const std::array<std::int64_t, UnfoldSum::counts_end> numbers{
      std::ssize(chunk.flags), counts.events, counts.outside, counts.unsolved, counts.crowded};
  piece.sums.assign(numbers.begin(), numbers.end());
  piece.sums.insert(piece.sums.end(), profile.sums.begin(), profile.sums.end());
  piece.sums.insert(piece.sums.end(), profile.squares.begin(), profile.squares.end());
  return piece;
}

/// An INN's unfolding also folds.
bool runs_backwards(Task task, const Analysis& trained) {
  return task == Task::fold && trained.task == Task::unfold &&
         trained.network.method == NetworkMethod::inn;
}

Model for_task(Task task, const Model& model) {
  return runs_backwards(task, model.content().analysis) ? model.folding() : model;
}

std::string summarise_unfolded(const std::string& context, std::span<const double> sums,
                               const std::filesystem::path& output, const Monitor& monitor) {
  Task task{};
  std::string file;
  std::size_t samples = 0;
  unpack(context, task, file, samples);
  const Model model = for_task(task, Model::parse(file));
  RecoProfile profile = model.content().profile.blank();
  const std::size_t bins = profile.sums.size();
  require_intact(sums.size() == UnfoldSum::counts_end + 2 * bins);
  std::ranges::copy(sums.subspan(UnfoldSum::counts_end, bins), profile.sums.begin());
  std::ranges::copy(sums.last(bins), profile.squares.begin());
  const auto count = [&](std::size_t which) { return static_cast<std::int64_t>(sums[which]); };
  const FlagCounts counts{count(UnfoldSum::usable), count(UnfoldSum::outside),
                          count(UnfoldSum::unsolved), count(UnfoldSum::crowded)};
  for (const auto& warning : sampling_warnings(model, counts, profile)) monitor.warn(warning);
  monitor.note(formatted("wrote {} sample{} for each of {} events to '{}'", samples,
                         samples == 1 ? "" : "s", count(UnfoldSum::read), output.string()));
  return "";
}

const Merger unfold_merger("unfold", merge_events(summarise_unfolded));
const Merger fold_merger("fold", merge_events(summarise_unfolded));

void sample_each_event(Task task, const UnfoldOptions& options, const Monitor& monitor) {
  prepare(options.run);
  const GivenModel given(options.model);
  if (!runs_backwards(task, given.analysis())) given.require(task);
  Model model = for_task(task, given.as<Model>());
  if (options.network) model = model.sampled(*options.network);
  const Analysis analysis =
      applied_to(options.data, model.content().analysis, options.run.overrides);
  refuse_unread_settings(spelling(task), model.content().analysis, options.run.overrides,
                         {"observables", "slices"});
  check_changed_cuts(model.content().analysis, analysis, model.truth_side(), CutsApply::to_samples);
  model = on_device(with_selection(model, analysis), options.run);
  check_shared_outputs(options.sharing, options.output,
                       input_files({options.model}, analysis.data));

  const std::size_t width = model.truth_side().width();
  if (options.samples == 0 || options.samples > most_values_for_event / width) {
    throw InputError("{} samples were asked for; this model draws 1 to {} for each event",
                     options.samples, most_values_for_event / width);
  }

  EventStream stream(analysis, EventSource::weight_for(analysis, given.analysis()), monitor);
  const Draw draw{options.samples, options.run.seed.value_or(1)};
  EventWork work{
      .command = spelling(task),
      .identity = Identity{{"model", given.fingerprint()},
                           {"seed", std::to_string(draw.seed)},
                           device_entry(options.run)},
      .layout = unfolded_layout(options, given, model, stream.source(), draw),
      .context = pack(task, given.bytes(), draw.samples),
      .summarise = summarise_unfolded,
      .stage = spelling(task) + "ing",
      .events_in_piece = std::clamp<std::size_t>(
          std::min(samples_in_piece, values_in_piece / width) / draw.samples, 1, 1 << 15)};
  if (options.network) work.identity["network"] = std::to_string(*options.network);

  bool has_checked_unit = false;
  stream.write(
      work, options.sharing, options.output,
      [&](Chunk& chunk) { return sample_chunk(model, stream.source(), draw, chunk); },
      [&](const Chunk& chunk) {
        // The first events tell the unit. A stray one later on is flagged, not refused.
        if (chunk.usable.empty() || std::exchange(has_checked_unit, true)) return;
        check_momentum_scale(model, model.reco_side().pack(chunk.objects));
      });
}

}  // namespace

void unfold(const UnfoldOptions& options, const Monitor& monitor) {
  sample_each_event(Task::unfold, options, monitor);
}

void fold(const FoldOptions& options, const Monitor& monitor) {
  sample_each_event(Task::fold, options, monitor);
}

}  // namespace unsmear
