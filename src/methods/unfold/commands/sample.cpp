#include <algorithm>

#include "unsmear/base/parallel.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/common/given_model.hpp"
#include "unsmear/common/on_device.hpp"
#include "unsmear/config/unread_settings.hpp"
#include "unsmear/dataset/event_stream.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/event/sample_cuts.hpp"
#include "unsmear/io/provenance.hpp"
#include "unsmear/unfold/commands.hpp"
#include "unsmear/unfold/reconstruction/assignment_columns.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/unfold/summaries.hpp"

// The commands that draw samples from a trained model: unfold, fold and generate.

namespace unsmear {
namespace {

/// A work unit holds no more than this, which bounds the memory and what a kill loses.
constexpr std::size_t samples_in_unit = 1 << 17, values_in_unit = 1 << 22;
constexpr std::size_t max_values_for_event = 20'000'000;

/// A work unit's sums begin with the events read and its `FlagCounts`, and end with its profile.
struct SampleSum {
  enum : std::size_t { read, usable, outside, unsolved, crowded, counts_end };
};

/// Returns a row for every event, with zeros for those that are not usable.
std::vector<double> given_rows(const EventSchema& schema, const Chunk& chunk) {
  const auto packed = schema.pack(chunk.objects);
  std::vector<double> rows(chunk.flags.size() * schema.width());
  for (std::size_t i = 0; i < chunk.usable.size(); ++i) {
    std::copy_n(&packed[i * schema.width()], schema.width(),
                &rows[chunk.usable[i] * schema.width()]);
  }
  return rows;
}

/// Returns the log density of `rows`, which hold so many `samples` for each `given` row.
std::vector<double> log_densities(const Model& model, std::span<const double> rows,
                                  std::span<const double> given = {}, std::size_t samples = 1) {
  constexpr std::size_t tile = 1024;
  const std::size_t width = model.sampled_schema().width(), in = model.given_schema().width();
  std::vector<double> result(rows.size() / width);
  // A tile holds whole events, or a part of one.
  const std::size_t step = samples < tile ? tile / samples * samples : samples;
  parallel_ranges(result.size(), step, [&](std::size_t first, std::size_t length) {
    for (std::size_t done = 0; done < length; done += tile) {
      const std::size_t count = std::min(tile, length - done);
      std::ranges::copy(
          model.log_density_rows(rows.subspan((first + done) * width, count * width),
                                 given.subspan(first / samples * in, length / samples * in)),
          &result[first + done]);
    }
  });
  return result;
}

/// Does that for a k-fold model, and events of these `numbers`.
std::vector<double> k_fold_densities(const Model& model, std::span<const double> rows,
                                     std::span<const double> given,
                                     std::span<const std::int64_t> numbers) {
  const std::size_t samples = rows.size() / numbers.size() / model.sampled_schema().width();
  std::vector<double> result(numbers.size() * samples);
  for (const auto& [member, events] : by_k_fold(model, numbers)) {
    const auto own = [&](std::span<const double> all) {
      const std::size_t width = all.size() / numbers.size();
      std::vector<double> part;
      for (const auto e : events)
        std::ranges::copy(all.subspan(e * width, width), std::back_inserter(part));
      return part;
    };
    const auto logs = log_densities(member, own(rows), own(given), samples);
    for (std::size_t i = 0; i < events.size(); ++i)
      std::copy_n(&logs[i * samples], samples, &result[events[i] * samples]);
  }
  return result;
}

/// What an output holds beside the samples.
struct Extras {
  std::optional<PosteriorSummaries> summaries;
  bool log_density = false;
};

EventUnit sample_chunk(const Model& model, const EventReader& source, Draw draw,
                       const Extras& extras, Chunk& chunk) {
  draw.event = chunk.first;
  RecoProfile profile = model.parts().profile.blank();
  const auto given = given_rows(model.given_schema(), chunk);
  BestAssignments best;
  const auto rows = sample_in_parallel(model, given, draw, chunk.flags, &profile, chunk.weights,
                                       &best, chunk.numbers);
  EventUnit unit{std::move(chunk.kept),
                 fill_output_columns(model.parts().outputs, model.sampled_schema(), rows,
                                     in_gev(source.unit()))};
  if (extras.summaries) extras.summaries->add(rows, unit.samples, unit.events);
  add_assignments(model, given, rows, best, chunk, unit.samples, unit.events);
  if (extras.log_density) {
    unit.samples.columns["log_density"].values =
        chunk.numbers.empty() ? log_densities(model, rows, given, draw.samples)
                              : k_fold_densities(model, rows, given, chunk.numbers);
  }
  if (source.is_weighted()) {
    auto& weights = unit.samples.columns["weight"].values;
    for (const double weight : chunk.weights) weights.insert(weights.end(), draw.samples, weight);
  }
  unit.events.columns["flags"] = {.values = {chunk.flags.begin(), chunk.flags.end()}};

  FlagCounts counts;
  for (const auto event : chunk.usable) counts.add(chunk.flags[event]);
  const std::array<std::int64_t, SampleSum::counts_end> numbers{
      std::ssize(chunk.flags), counts.events, counts.outside, counts.unsolved, counts.crowded};
  unit.sums.assign(numbers.begin(), numbers.end());
  unit.sums.insert(unit.sums.end(), profile.sums.begin(), profile.sums.end());
  unit.sums.insert(unit.sums.end(), profile.squares.begin(), profile.squares.end());
  return unit;
}

/// An INN's unfolding also folds.
bool runs_backwards(Task task, const Analysis& trained) {
  return task == Task::fold && trained.task == Task::unfold &&
         trained.network.method == NetworkMethod::inn;
}

Model for_task(Task task, const Model& model) {
  return runs_backwards(task, model.parts().analysis) ? model.folding() : model;
}

std::string summarise_unfolded(const std::string& context, std::span<const double> sums,
                               const std::filesystem::path& output, const Monitor& monitor) {
  Task task{};
  std::string file;
  std::size_t samples = 0;
  unpack(context, task, file, samples);
  const Model model = for_task(task, Model::parse(file));
  RecoProfile profile = model.parts().profile.blank();
  const std::size_t bins = profile.sums.size();
  require_intact(sums.size() == SampleSum::counts_end + 2 * bins);
  std::ranges::copy(sums.subspan(SampleSum::counts_end, bins), profile.sums.begin());
  std::ranges::copy(sums.last(bins), profile.squares.begin());
  const auto count = [&](std::size_t which) { return static_cast<std::int64_t>(sums[which]); };
  const FlagCounts counts{count(SampleSum::usable), count(SampleSum::outside),
                          count(SampleSum::unsolved), count(SampleSum::crowded)};
  for (const auto& warning : sampling_warnings(model, counts, profile)) monitor.warn(warning);
  monitor.wrote(output,
                formatted("wrote {} sample{} for each of {} events to '{}'", samples,
                          samples == 1 ? "" : "s", count(SampleSum::read), output.string()));
  return "";
}

const Merger unfold_merger("unfold", merge_events(summarise_unfolded));
const Merger fold_merger("fold", merge_events(summarise_unfolded));

Batch draw_events(const Model& model, const Draw& draw, std::size_t count, Unit unit) {
  const auto& parts = model.parts();
  std::vector<std::uint8_t> flags(count);
  const auto rows = sample_in_parallel(model, {}, draw, flags);
  if (std::ranges::any_of(flags, [](auto own) { return (own & flag::unusable) != 0; })) {
    throw InputError(
        "the model makes hardly any event that is physical and passes its cuts; train it for "
        "longer");
  }
  Batch events = fill_output_columns(parts.outputs, model.sampled_schema(), rows, in_gev(unit));
  if (parts.has_density()) events.columns["log_density"] = {.values = log_densities(model, rows)};
  return events;
}

std::string summarise_generated(const std::string& events, std::span<const double>,
                                const std::filesystem::path& output, const Monitor& monitor) {
  monitor.wrote(output, formatted("wrote {} events to '{}'", events, output.string()));
  return "";
}

const Merger generate_merger("generate", merge_events(summarise_generated));

/// Returns the model that the command draws from, on the CPU.
Model chosen_model(Task task, const GivenModel& given, std::optional<std::uint64_t> network) {
  if (!runs_backwards(task, given.analysis())) given.require(task);
  const Model model = for_task(task, given.as<Model>());
  return network ? model.sampled(*network) : model;
}

/// Returns the work with all that decides the samples, in its identity and in its provenance.
EventWork sampling_work(const Model& model, const GivenModel& given, const RunOptions& run,
                        std::optional<std::uint64_t> network, Unit unit) {
  const auto& parts = model.parts();
  EventWork work{
      .command = spelling(parts.analysis.task),
      .identity = Identity{{"seed", std::to_string(run.seed.value_or(1))}, device_entry(run)},
      .layout = {.provenance = given.output_provenance(parts.analysis.task, parts.provenance)}};
  if (network) work.identity["network"] = std::to_string(*network);
  work.layout.provenance.insert(work.identity.begin(), work.identity.end());
  work.layout.provenance["unit"] = spelling(unit);
  work.identity["model"] = given.fingerprint();
  return work;
}

void sample_each_event(Task task, const UnfoldOptions& options, const Monitor& monitor) {
  prepare(options.run);
  const GivenModel given(options.model);
  Model model = chosen_model(task, given, options.network);
  const Analysis analysis = applied_to(options.data, model.parts().analysis, options.run.overrides);
  refuse_unread_settings(spelling(task), model.parts().analysis, options.run.overrides,
                         options.medians ? std::vector<std::string>{"slices"}
                                         : std::vector<std::string>{"observables", "slices"});
  check_changed_cuts(model.parts().analysis, analysis, model.sampled_schema(),
                     CutsApply::to_samples);
  model = on_device(with_selection(model, analysis), options.run);
  check_shared_outputs(options.sharing, options.output,
                       input_files({options.model}, analysis.data));

  const std::size_t width = model.sampled_schema().width();
  if (options.samples == 0 || options.samples > max_values_for_event / width) {
    throw InputError("{} samples were asked for; this model draws 1 to {} for each event",
                     options.samples, max_values_for_event / width);
  }
  constexpr std::size_t min_for_spread = 5;
  if (options.medians && options.samples < min_for_spread)
    throw InputError("a median and a spread need at least {} samples", min_for_spread);
  Extras extras{.log_density = options.log_density};
  if (options.medians)
    extras.summaries.emplace(analysis, model.parts().coordinates, model.parts().outputs);
  if (options.log_density && !model.parts().has_density()) std::ignore = model.parts().flows();

  const Analysis reading = with_stored_indices(model, analysis);
  EventStream stream(reading, EventReader::weight_for(analysis, given.analysis()), monitor);
  const Draw draw{options.samples, options.run.seed.value_or(1)};
  auto work = sampling_work(model, given, options.run, options.network, stream.source().unit());
  work.context = pack(task, given.bytes(), draw.samples);
  work.summarise = summarise_unfolded;
  work.stage = spelling(task) + "ing";
  work.events_in_unit = std::clamp<std::size_t>(
      std::min(samples_in_unit, values_in_unit / width) / draw.samples, 1, 1 << 15);
  auto& layout = work.layout;
  layout.per_event = stream.source().kept();
  layout.per_event.push_back({"flags", Storage::int32});
  for (const auto& column : model.parts().outputs) layout.per_sample.push_back(column.info);
  if (extras.summaries)
    std::ranges::copy(extras.summaries->columns(), std::back_inserter(layout.per_event));
  add_assignment_columns(model, layout.per_sample, layout.per_event);
  if (extras.log_density) layout.per_sample.push_back({"log_density", Storage::float32});
  if (stream.source().is_weighted()) layout.per_sample.push_back({"weight", Storage::float64});
  layout.samples = draw.samples;
  layout.provenance.insert({{"input", join(options.data.names())}, {"flags", flag_meanings}});

  bool has_checked_unit = false;
  stream.write(
      work, options.sharing, options.output,
      [&](Chunk& chunk) { return sample_chunk(model, stream.source(), draw, extras, chunk); },
      [&](const Chunk& chunk) {
        // The first events tell the unit. A stray one later on is flagged, not refused.
        if (chunk.usable.empty() || std::exchange(has_checked_unit, true)) return;
        check_momentum_scale(model, model.given_schema().pack(chunk.objects));
      });
}

}  // namespace

void unfold(const UnfoldOptions& options, const Monitor& monitor) {
  sample_each_event(Task::unfold, options, monitor);
}

void fold(const FoldOptions& options, const Monitor& monitor) {
  sample_each_event(Task::fold, options, monitor);
}

void generate(const GenerateOptions& options, const Monitor& monitor) {
  prepare(options.run);
  const GivenModel given(options.model);
  const auto model = on_device(chosen_model(Task::generate, given, options.network), options.run);
  const auto& parts = model.parts();
  check_shared_outputs(options.sharing, options.output, {options.model});

  const Unit unit = parts.analysis.data.unit.value_or(Unit::gev);
  auto work = sampling_work(model, given, options.run, options.network, unit);
  work.context = std::to_string(options.events);
  work.summarise = summarise_generated;
  work.stage = "generating";
  work.events_in_unit =
      std::min<std::size_t>(values_in_unit / model.sampled_schema().width(), 1 << 15);
  for (const auto& column : parts.outputs) work.layout.per_event.push_back(column.info);
  if (parts.has_density()) work.layout.per_event.push_back({"log_density", Storage::float32});
  stream_events(work, options.sharing, options.output, monitor, options.events,
                [&](std::size_t first, std::size_t count) {
                  const Draw draw{1, options.run.seed.value_or(1), first};
                  return EventUnit{draw_events(model, draw, count, unit)};
                });
}

}  // namespace unsmear
