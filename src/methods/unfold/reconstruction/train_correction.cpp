#include <algorithm>

#include "unsmear/base/parallel.hpp"
#include "unsmear/reconstruction/reconstructor.hpp"
#include "unsmear/train/reconstruction_losses.hpp"
#include "unsmear/unfold/reconstruction/part_fits.hpp"

namespace unsmear {
namespace {

/// Writes each event's `correction_rows`: its truth, and then valid proposals. Where those are too
/// rare, the truth fills their places, which teaches nothing.
void write_rows(const PartFits& fits, const Coordinates& coordinates, const Reconstruction& model,
                std::span<const std::size_t> events, std::size_t width, float* features) {
  constexpr std::size_t max_rounds = 10;
  TruthRows truths(model.plans);
  std::vector<const double*> given;
  for (const auto e : events) {
    given.push_back(fits.events.reco[e]);
    truths.add(model.chains, model.plans, {model.chains, given.back()}, fits.events.truth[e],
               fits.stream_of(e));
  }
  for (std::size_t row = 0; row < events.size() * correction_rows; ++row)
    std::copy_n(&truths.event_features[row / correction_rows * width], width,
                features + row * width);

  Reconstructor reconstructor(model, coordinates, given);
  Indices filled(events.size(), 1);
  for (std::size_t round = 0; round < max_rounds; ++round) {
    Indices owners;
    std::vector<Random> streams;
    for (std::size_t i = 0; i < events.size(); ++i) {
      for (std::size_t k = filled[i]; k < correction_rows; ++k) {
        owners.push_back(i);
        streams.push_back(fits.stream_of(events[i]).keyed(round).keyed(k));
      }
    }
    if (owners.empty()) return;
    const auto made = reconstructor.propose(owners, streams);
    const float* next = made.features.data();
    for (std::size_t j = 0; j < owners.size(); ++j) {
      if (made.grades[j] != Proposals::Grade::valid) continue;
      std::copy_n(next, width,
                  features + (owners[j] * correction_rows + filled[owners[j]]++) * width);
      next += width;
    }
  }
}

}  // namespace

void train_correction(PartFits& fits, const Coordinates& coordinates, Reconstruction& model) {
  constexpr std::size_t max_values = 200'000'000, stretch = 4096, tile = 16;
  const std::size_t width = truth_rows(fits, model, Indices{0}).event_features.size();
  const std::size_t size = correction_rows * width;
  const auto rows = fits.rows_of(fits.at_most(max_values / size, "the correction learns"));
  std::vector<float> features(rows.events.size() * size);
  const Monitor& monitor = fits.fits.options().monitor;
  for (std::size_t start = 0; start < rows.events.size(); start += stretch) {
    const std::size_t length = std::min(stretch, rows.events.size() - start);
    parallel_ranges(length, tile, [&](std::size_t first, std::size_t count) {
      write_rows(fits, coordinates, model, std::span(rows.events).subspan(start + first, count),
                 width, &features[(start + first) * size]);
    });
    monitor.progress(
        {"drawing proposals", static_cast<std::int64_t>(start + length), std::ssize(rows.events)});
    fits.fits.stop_if_cancelled();
  }

  const auto scaler = Scaler::fit(features, width);
  scaler.apply(features);
  const std::size_t hidden = PartFits::width_for(rows, 96);
  const auto layout = lay_out_mlp(width, Indices{hidden, hidden, 1}, Activation::silu);
  // Fewer draws leave α less room above its mean, so this trades the time against the likelihood.
  // With a recoil the draws fall far short where the hardest jet is radiation, and α needs more.
  const double price = model.chains.balance == DecayChains::Balance::recoiled ? 0.005 : 0.02;
  auto [parameters, spread, record] =
      fits.fit("the correction", rows, {15, 0.02, 0.35}, {}, [&](FitOptions options) {
        return fit_on_kernels([&] { return correction_loss(layout, features, price); },
                              blocks_of(layout), layout, rows.weights, std::move(options));
      });
  model.correction = {scaler, Mlp(layout, std::move(parameters), std::move(spread))};
  model.trainings.push_back(std::move(record));
}

}  // namespace unsmear
