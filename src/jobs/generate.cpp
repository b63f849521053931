#include <algorithm>

#include "unsmear/base/parallel.hpp"
#include "unsmear/jobs/event_stream.hpp"
#include "unsmear/jobs/given_model.hpp"
#include "unsmear/jobs/on_device.hpp"
#include "unsmear/jobs/setup.hpp"
#include "unsmear/spec/settings.hpp"
#include "unsmear/unfold/sampling.hpp"

namespace unsmear {
namespace {

std::vector<double> log_densities(const Model& model, std::span<const double> rows) {
  constexpr std::size_t tile = 1024;
  const std::size_t width = model.truth_side().width(), count = rows.size() / width;
  std::vector<double> result(count);
  parallel_ranges(count, tile, [&](std::size_t first, std::size_t length) {
    const auto own = rows.subspan(first * width, length * width);
    std::ranges::copy(model.log_density_rows(own, std::array{0.0}), &result[first]);
  });
  return result;
}

Batch draw_events(const Model& model, const Draw& draw, std::size_t count, Unit unit) {
  const auto& content = model.content();
  RecoProfile unused(content.coordinates.conditions.size());
  std::vector<std::uint8_t> flags(count);
  const std::vector<double> nothing(count);
  const auto rows = sample_in_parallel(model, nothing, nothing, draw, flags, unused);
  if (std::ranges::any_of(flags, [](auto own) { return (own & flag::unusable) != 0; })) {
    throw InputError(
        "the model makes hardly any event that is physical and passes its cuts; train it for "
        "longer");
  }
  Batch events = fill_output_columns(content.outputs, model.truth_side(), rows, in_gev(unit));
  if (content.has_density()) events.columns["log_density"] = {.values = log_densities(model, rows)};
  return events;
}

std::string summarise_generated(const std::string& events, std::span<const double>,
                                const std::filesystem::path& output, const Monitor& monitor) {
  monitor.note(formatted("wrote {} events to '{}'", events, output.string()));
  return "";
}

const Merger generate_merger("generate", merge_events(summarise_generated));

}  // namespace

void generate(const GenerateOptions& options, const Monitor& monitor) {
  prepare(options.run);
  const GivenModel given(options.model);
  given.require(Task::generate);
  auto model = given.as<Model>();
  if (options.network) model = model.sampled(*options.network);
  model = on_device(model, options.run);
  const auto& content = model.content();
  check_shared_outputs(options.sharing, options.output, {options.model});

  const Unit unit = content.analysis.data.unit.value_or(Unit::gev);
  const std::uint64_t seed = options.run.seed.value_or(1);
  OutputLayout layout{.provenance = given.output_provenance(Task::generate, content.provenance)};
  layout.provenance.insert(
      {{"seed", std::to_string(seed)}, {"unit", spelling(unit)}, device_entry(options.run)});
  if (options.network) layout.provenance["network"] = std::to_string(*options.network);
  for (const auto& column : content.outputs) layout.per_event.push_back(column.info);
  if (content.has_density()) layout.per_event.push_back({"log_density", Storage::float32});

  EventWork work{
      .command = "generate",
      .identity = Identity{{"model", given.fingerprint()},
                           {"seed", std::to_string(seed)},
                           device_entry(options.run)},
      .layout = std::move(layout),
      .context = std::to_string(options.events),
      .summarise = summarise_generated,
      .stage = "generating",
      .events_in_piece = std::min<std::size_t>((1 << 22) / model.truth_side().width(), 1 << 15)};
  if (options.network) work.identity["network"] = std::to_string(*options.network);
  stream_events(work, options.sharing, options.output, monitor, options.events,
                [&](std::size_t first, std::size_t count) {
                  return EventPiece{draw_events(model, {1, seed, first}, count, unit)};
                });
}

}  // namespace unsmear
