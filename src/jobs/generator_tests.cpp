#include "unsmear/jobs/generator_tests.hpp"

#include <algorithm>

#include "unsmear/jobs/event_source.hpp"
#include "unsmear/jobs/monitors.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/unfold/training_set.hpp"

namespace unsmear {
namespace {

constexpr std::size_t fewest_tested_events = 300, most_events = 3000, most_training_events = 300000;

std::vector<float> points_of(const Model& model, const PairedSample& events) {
  TrainingSet set(model.content().coordinates, events.events());
  set.add(model.content().coordinates, events, 1);
  return set.points;
}

std::vector<float> training_points(const Model& model, const ReportOptions& options,
                                   const Monitor& monitor) {
  Analysis analysis = model.content().analysis;
  if (!options.training.empty()) analysis.data.files = options.training;
  const Monitor named = speaking_of("the training events", without_notes(monitor));
  try {
    EventSource source(analysis, EventSource::Sides::both, EventSource::Weight::required, named);
    return points_of(model,
                     source.read_rows(model.truth_side(), model.reco_side(), most_training_events));
  } catch (const InputError& error) {
    if (!options.training.empty()) throw;
    monitor.warn(formatted(
        "copies of training events were not looked for, as {}; name the files with --training",
        error.what()));
    return {};
  }
}

}  // namespace

std::optional<NeighbourTests> test_generator(const Model& model, const PairedSample& held_out,
                                             const ReportOptions& options, const Monitor& monitor) {
  // Neighbours have no weights, so the events are unweighted by hit or miss.
  PairedSample real{held_out.truth_side, held_out.reco_side};
  const double heaviest = std::ranges::max(held_out.weights);
  Random random(options.run.seed.value_or(1));
  for (std::size_t e = 0; e < held_out.events() && real.events() < most_events; ++e) {
    if (random.uniform() * heaviest < held_out.weights[e])
      real.add(held_out.truth(e), held_out.reco(e), 1);
  }
  std::vector<std::uint8_t> flags(real.events());
  RecoProfile unused(model.content().coordinates.conditions.size());
  PairedSample made = real;
  made.truth_rows =
      sample_in_parallel(model, real.reco_rows, real.weights, {1, random.bits()}, flags, unused);
  if (real.events() < fewest_tested_events || std::ranges::max(flags) != 0) {
    monitor.warn("there are too few events to look for mode collapse or for copies");
    return std::nullopt;
  }
  monitor.progress({"nearest neighbours"});
  return neighbour_tests(points_of(model, real), points_of(model, made),
                         training_points(model, options, monitor),
                         model.content().coordinates.targets.size());
}

}  // namespace unsmear
