#include <algorithm>
#include <numeric>

#include "unsmear/base/parallel.hpp"
#include "unsmear/event/repeated_events.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/xsec/refit.hpp"

namespace unsmear {

Mlp train_assignment_network(const Coordinates& c, const TrainingSet& set,
                             std::span<const double> weights, FitOptions options) {
  // A random part of a large sample is enough, and bounds the memory.
  constexpr std::size_t max_inputs = 100'000'000;
  const std::size_t width = c.conditions.size();
  const auto assigned = [&](std::size_t e) {
    return AssignedEvent(c.jet_assignment, c.given, &set.reco_rows[e * c.given.width()]);
  };
  Indices events(weights.size()), offsets{0};
  std::iota(events.begin(), events.end(), 0);
  Random(options.training.seed).keyed(~3ULL).shuffle(events);
  std::vector<double> own_weights;
  for (const auto e : events) {
    if (offsets.back() * width > max_inputs) break;
    offsets.push_back(offsets.back() + assigned(e).assignments());
    own_weights.push_back(weights[e]);
  }

  std::vector<float> inputs(offsets.back() * width), shares(offsets.back());
  parallel_for(own_weights.size(), 64, [&](std::size_t i) {
    const auto event = assigned(events[i]);
    std::vector<double> view;
    for (std::size_t assignment = 0; assignment < event.assignments(); ++assignment) {
      view.clear();
      event.append_view(assignment, view);
      c.condition(view.data(), &inputs[(offsets[i] + assignment) * width]);
    }
    shares[offsets[i] + set.assignments[events[i]]] = 1;
  });

  const double effective = options.events.value() * static_cast<double>(own_weights.size()) /
                           static_cast<double>(weights.size());
  options.stage = "learning the jet assignment";
  options.events = effective;
  std::vector<std::uint64_t> keys;
  for (std::size_t i = 0; i < own_weights.size() && !set.first_copies.empty(); ++i) {
    keys.push_back(1 + set.first_copies[events[i]]);
  }
  const auto firsts = first_copies(keys);
  options.first_copies = firsts;
  options.training = classifier_training(effective, options.training.seed);
  options.training.steps = static_cast<std::size_t>(std::clamp(effective / 25, 300.0, 8000.0));
  options.training.learning_rate = 0.01;
  const auto layout = classifier_network(width);
  auto fit =
      fit_choice(layout, {inputs, shares, offsets}, own_weights, without_checkpoints(options));
  return {layout, std::move(fit.parameters), std::move(fit.spread)};
}

}  // namespace unsmear
