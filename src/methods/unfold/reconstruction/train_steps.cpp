#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/quantile.hpp"
#include "unsmear/event/repeated_events.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/unfold/reconstruction/part_fits.hpp"

namespace unsmear {
namespace {

Indices events_at(const Indices& events, const Indices& places) {
  Indices own(places.size());
  std::ranges::transform(places, own.begin(), [&](std::size_t place) { return events[place]; });
  return own;
}

StepInputs fit_step_inputs(const PartFits& fits, const StepKind& kind,
                           const TruthRows::Steps& steps, const PartFits::Rows& rows) {
  const std::size_t size = kind.axes.size(), count = rows.weights.size();
  StepInputs inputs{Scaler::fit(steps.features, steps.features.size() / count)};
  // A value that recurs only with the copies of its event is no point mass.
  const auto shares =
      event_shares(fits.fits.options().first_copies.empty() ? Indices() : rows.first_copies);
  for (std::size_t c = 0; c < size; ++c) {
    const auto lines = [&](bool absolute) {
      std::vector<double> values(count);
      for (std::size_t j = 0; j < count; ++j)
        values[j] = steps.origins[j * size + c].to_line(kind.axes[c], absolute,
                                                        steps.coordinates[j * size + c]);
      return values;
    };
    const auto map_of = [&](bool absolute) {
      return QuantileMap::fit(lines(absolute), rows.weights,
                              kind.axes[c].is_plain_number
                                  ? QuantileMap::PointMasses::spread
                                  : QuantileMap::PointMasses::spread_unless_rounded,
                              absolute ? std::span(shares) : std::span<const double>());
    };
    const auto range = [&](bool absolute) {
      const auto values = lines(absolute);
      return quantile(values, 0.75) - quantile(values, 0.25);
    };
    // A residual would smear a narrow peak, or exact zeros and integers.
    const bool absolute =
        kind.may_be_absolute && (range(true) < 2 * range(false) || map_of(true).has_point_masses());
    inputs.is_absolute.push_back(absolute);
    inputs.maps.push_back(map_of(absolute));
  }
  return inputs;
}

/// The card's [network] holds for each flow. A peak that the detector cannot resolve needs little.
FlowLayout lay_out_step(NetworkSpec network, const StepKind& kind, const PartFits::Rows& rows,
                        std::size_t conditions) {
  const std::size_t size = kind.axes.size();
  const bool is_mass = kind.is_resonance_peak;
  // Half of a draw's products are those of the directions, which a narrower network serves as well.
  const std::size_t widest = size == 2 ? 32 : 64;
  const std::size_t width = is_mass ? 16 : std::min(PartFits::width_for(rows, 48), widest);
  network.hidden = network.hidden.value_or(Indices{width, width});
  network.conditioning = network.conditioning.value_or(Indices());
  if (!network.blocks && network.split.value_or(Split::chain) == Split::chain) {
    network.split = Split::chain;
    network.blocks = is_mass ? 1 : 2 * size;
  }
  return lay_out_flow(flow_network(network, rows.effective, size), size, conditions);
}

StepFlow train_step(PartFits& fits, const StepKind& kind, const StepFlow* earlier,
                    TruthRows::Steps steps, const PartFits::Rows& rows) {
  // A kind of step that no two events have taken cannot be learned. Its assignments are never
  // drawn.
  std::size_t events = 0;
  for (std::size_t j = 0; j < rows.weights.size(); ++j)
    events += rows.first_copies[j] == j && rows.weights[j] > 0 ? 1 : 0;
  if (events < 2) return earlier != nullptr ? *earlier : StepFlow();
  // A new prior may have moved a peak, which its quantile map must follow.
  if (earlier != nullptr && (earlier->flows.empty() || kind.may_be_absolute)) earlier = nullptr;

  StepFlow step{earlier != nullptr ? StepInputs(*earlier)
                                   : fit_step_inputs(fits, kind, steps, rows)};
  Random random = Random(fits.analysis.training.seed).keyed(~8ULL);
  auto points = step.points(kind, steps, &random);
  // An outlier that the quantile maps never saw must not dominate the loss.
  for (float& value : points) value = std::isnan(value) ? 0 : std::clamp(value, -8.0F, 8.0F);
  step.scaler.apply(steps.features);
  const auto layout = earlier != nullptr ? earlier->flows[0].layout()
                                         : lay_out_step(fits.analysis.network, kind, rows,
                                                        step.scaler.centres.size());
  // So few events can show no more than their marginals, which the identity has already.
  constexpr std::size_t min_for_flow = 50;
  if (events < min_for_flow) {
    if (earlier != nullptr) return *earlier;
    step.flows.assign(fits.analysis.network.ensemble,
                      {layout, std::vector<float>(layout.parameters())});
    return step;
  }
  const auto likelihood = [&](const Flow& flow) {
    const std::size_t count = std::min<std::size_t>(rows.weights.size(), 2000);
    const auto logs = mixture_log_densities(
        {&flow, 1}, std::span(steps.features).first(count * step.scaler.centres.size()), 1,
        std::span(points).first(count * kind.axes.size()));
    return std::inner_product(logs.begin(), logs.end(), rows.weights.begin(), 0.0);
  };
  const PartFits::Schedule schedule{25, 0.03, 0.25, 512};
  for (std::size_t k = 0; k < fits.analysis.network.ensemble; ++k) {
    const auto name = k == 0 ? kind.name : formatted("{}, network {}", kind.name, k);
    auto [parameters, spread, record] = fits.fit(
        name, rows, schedule,
        earlier != nullptr ? earlier->flows.at(k).parameters() : std::vector<float>(),
        [&](FitOptions options) {
          if (k > 0)
            options.training.seed = Random(options.training.seed).keyed(~6ULL).keyed(k).bits();
          return fit_flow(layout, points, steps.features, rows.weights, options);
        });
    step.flows.emplace_back(layout, std::move(parameters), std::move(spread));
    // A very short training can end far below its start, and later steps would build on its draws.
    const Flow identity(layout, std::vector<float>(layout.parameters()));
    if (likelihood(step.flows.back()) < likelihood(identity)) step.flows.back() = identity;
  }
  return step;
}

}  // namespace

void train_steps(PartFits& fits, const Indices& events, TruthRows& rows, Reconstruction& model) {
  for (std::size_t kind = 0; kind < rows.steps.size(); ++kind) {
    const auto own = fits.rows_of(events_at(events, rows.steps[kind].events));
    model.steps.push_back(train_step(fits, model.plans.kinds()[kind],
                                     fits.earlier != nullptr ? &fits.earlier->steps[kind] : nullptr,
                                     std::exchange(rows.steps[kind], {}), own));
  }
}

void train_labels(PartFits& fits, const Indices& events, TruthRows& rows, Reconstruction& model) {
  auto& labels = rows.labels;
  const auto scaler = Scaler::fit(labels.features, labels.features.size() / labels.shares.size());
  scaler.apply(labels.features);
  const auto layout = lay_out_mlp(scaler.centres.size(), Indices{16, 16, 1}, Activation::silu);
  const auto own = fits.rows_of(events_at(events, labels.events));
  auto [parameters, spread, record] =
      fits.fit("the labels", own, {8, 0.01, 0.1, 512}, {}, [&](const FitOptions& options) {
        return fit_choice(layout, {labels.features, labels.shares, labels.offsets}, own.weights,
                          options);
      });
  model.labels = {scaler, Mlp(layout, std::move(parameters), std::move(spread))};
}

}  // namespace unsmear
