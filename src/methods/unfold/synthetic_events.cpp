#include "unsmear/unfold/synthetic_events.hpp"

#include <algorithm>

#include "unsmear/base/parallel.hpp"
#include "unsmear/base/resample.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/train/defaults.hpp"

namespace unsmear {

SyntheticEvents::SyntheticEvents(const FlowRows& real, std::span<const double> weights,
                                 const TrainingSpec& training, NamedFits& fits)
    : real_(real), weights_(weights), fits_(fits) {
  const std::size_t features = real.points.size() / weights.size(),
                    width = real.conditions.size() / weights.size();
  const double events = fits.options().events.value();
  // One deep network gives the mean of all conditions, and each then has two small blocks.
  const auto layout = lay_out_flow({.blocks = 2 * width,
                                    .hidden = Indices{32, 32},
                                    .conditioning = Indices{64, 64, 64, 64, 32},
                                    .split = Split::chain},
                                   width, features);
  FitOptions settings{.first_copies = fits.options().first_copies};
  settings.training = flow_training({.steps = 4000,
                                     .batch_size = 512,
                                     .learning_rate = 0.012,
                                     .validation_fraction = training.validation_fraction,
                                     .patience = 0,
                                     .seed = training.seed},
                                    events, width);
  const Flow detector(layout, fits.get("the detector",
                                       [&](FitOptions options) {
                                         options.training = settings.training;
                                         return fit_flow(layout, real.conditions, real.points,
                                                         weights, options);
                                       })
                                  .parameters);

  std::vector shares(weights.begin(), weights.end());
  for (const auto row : validation_rows(weights, settings)) shares[row] = 0;
  constexpr std::size_t copies = 10, max_values = 50'000'000;
  const auto rows =
      resample(shares, std::min(copies * weights.size(), max_values / (features + width)), 0.5);
  drawn_.points.resize(rows.size() * features);
  drawn_.conditions.resize(rows.size() * width);
  parallel_ranges(rows.size(), 1024, [&](std::size_t first, std::size_t count) {
    std::vector<Random> streams;
    streams.reserve(count);
    for (std::size_t i = first; i < first + count; ++i) {
      std::copy_n(&real.points[rows[i] * features], features, &drawn_.points[i * features]);
      streams.push_back(Random(training.seed).keyed(~9ULL).keyed(i));
    }
    const auto drawn = std::span(drawn_.conditions).subspan(first * width, count * width);
    draw_from_mixture({&detector, 1},
                      std::span(drawn_.points).subspan(first * features, count * features), 1,
                      streams, drawn);
    // Real conditions end there too.
    for (float& value : drawn) value = std::isnan(value) ? 0 : std::clamp(value, -6.0F, 6.0F);
  });
}

GrownFlow SyntheticEvents::train(const FlowPlan& plan, const std::string& name,
                                 std::uint64_t seed) {
  const std::vector<double> equal(drawn_.points.size() / plan.layout.features, 1);
  auto start = fits_.get(name + ", synthetic events", [&](FitOptions options) {
    options.training = plan.training;
    options.training.seed = seed;
    options.training.validation_fraction = 0.01;
    options.first_copies = {};
    options.events.reset();
    return fit_flow(plan.layout, drawn_.points, drawn_.conditions, equal, options);
  });
  auto [parameters, spread, record] = fits_.get(name + ", real events", [&](FitOptions options) {
    auto& training = options.training = plan.training;
    training.steps = std::min<std::size_t>(training.steps.value() / 4, 1000);
    training.learning_rate.value() /= 10;
    options.start = std::move(start.parameters);
    return fit_flow(plan.layout, real_.points, real_.conditions, weights_, options);
  });
  return {plan, {std::move(parameters), {}, std::move(record.losses), record.best_step}, true};
}

}  // namespace unsmear
