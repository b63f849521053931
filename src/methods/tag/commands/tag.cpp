#include <algorithm>
#include <cmath>

#include "unsmear/base/text.hpp"
#include "unsmear/common/given_model.hpp"
#include "unsmear/common/on_device.hpp"
#include "unsmear/config/unread_settings.hpp"
#include "unsmear/dataset/event_stream.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/io/provenance.hpp"
#include "unsmear/tag/card/tagger.hpp"
#include "unsmear/tag/commands.hpp"
#include "unsmear/tag/scoring.hpp"

namespace unsmear {
namespace {

/// A work unit's sums begin with these, and end with `OutsideCounts::by_place`.
struct TagSum {
  enum : std::size_t { all, scored, outside, passing, counts_end };
};

OutputLayout tagged_layout(const TagOptions& options, const GivenModel& given, const Tagger& tagger,
                           const EventReader& source) {
  OutputLayout layout{.per_event = source.kept(),
                      .provenance = given.output_provenance(Task::tag, tagger.parts().provenance)};
  layout.provenance.insert({{"input", join(options.data.names())}, {"flags", flag_meanings}});
  layout.per_event.push_back({"score", Storage::float64});
  layout.per_event.push_back({"flags", Storage::int32});
  if (source.is_weighted()) layout.per_event.push_back({"weight", Storage::float64});
  if (const auto percent = options.working_point) {
    layout.per_event.push_back({"passes", Storage::int32});
    layout.provenance["working_point"] =
        formatted("{}: score >= {}", *percent, tagger.working_point(*percent));
  }
  return layout;
}

EventUnit tag_chunk(const Tagger& tagger, std::optional<std::size_t> percent, bool is_weighted,
                    Chunk& chunk) {
  const auto rows = tagger.schema().pack(chunk.objects);
  const auto tagged = tag_in_parallel(tagger, rows);
  std::vector<double> scores(chunk.flags.size(), NAN), passes(scores.size());
  for (std::size_t i = 0; i < tagged.size(); ++i) {
    const std::size_t event = chunk.usable[i];
    scores[event] = tagged[i].score;
    chunk.flags[event] |= tagged[i].flags;
    passes[event] = percent && tagged[i].score >= tagger.working_point(*percent) ? 1 : 0;
  }
  const auto counts = count_outside(tagger, rows, tagged);
  EventUnit work_unit{std::move(chunk.kept)};
  work_unit.sums = {static_cast<double>(scores.size()), counts.events, counts.outside,
                    static_cast<double>(std::ranges::count(passes, 1))};
  std::ranges::copy(counts.by_place, std::back_inserter(work_unit.sums));

  auto& columns = work_unit.events.columns;
  columns["score"] = {.values = std::move(scores)};
  columns["flags"] = {.values = {chunk.flags.begin(), chunk.flags.end()}};
  if (is_weighted) columns["weight"] = {.values = std::move(chunk.weights)};
  if (percent) columns["passes"] = {.values = std::move(passes)};
  return work_unit;
}

std::string summarise_tagged(const std::string& context, std::span<const double> sums,
                             const std::filesystem::path& output, const Monitor& monitor) {
  std::string file;
  std::optional<std::size_t> percent;
  unpack(context, file, percent);
  const Tagger tagger = Tagger::restore(ModelFile::parse(file));
  require_intact(sums.size() == TagSum::counts_end + tagger.schema().width());
  const OutsideCounts counts{
      sums[TagSum::scored], sums[TagSum::outside], {sums.begin() + TagSum::counts_end, sums.end()}};
  counts.report(tagger, monitor);
  monitor.wrote(output, formatted("wrote the scores of {:.0f} events to '{}'", sums[TagSum::all],
                                  output.string()));
  if (!percent) return "";
  return formatted("{:.0f} of {:.0f} scored events pass working point {}, a score from {}\n",
                   sums[TagSum::passing], sums[TagSum::scored], *percent,
                   tagger.working_point(*percent));
}

const Merger tag_merger("tag", merge_events(summarise_tagged));

}  // namespace

std::string tag(const TagOptions& options, const Monitor& monitor) {
  prepare(options.run);
  const GivenModel given(options.model);
  given.require(Task::tag);
  const auto card = in_context(ModelFile::context(options.model),
                               [&] { return TaggerAnalysis(given.analysis()); });
  const auto tagger = given.as<Tagger>();
  const Analysis analysis = applied_to(options.data, card.overridden(options.run.overrides), {});
  refuse_unread_settings("tag", given.analysis(), options.run.overrides, {"tagger"});
  check_shared_outputs(options.sharing, options.output,
                       input_files({options.model}, analysis.data));

  EventStream stream(analysis, EventReader::weight_for(analysis, given.analysis()), monitor);
  const EventWork work{
      .command = "tag",
      .identity = Identity{{"model", given.fingerprint()},
                           {"working point", std::to_string(options.working_point.value_or(0))}},
      .layout = tagged_layout(options, given, tagger, stream.source()),
      .context = pack(given.bytes(), options.working_point),
      .summarise = summarise_tagged,
      .stage = "tagging"};
  return stream.write(work, options.sharing, options.output, [&](Chunk& chunk) {
    return tag_chunk(tagger, options.working_point, stream.source().is_weighted(), chunk);
  });
}

}  // namespace unsmear
