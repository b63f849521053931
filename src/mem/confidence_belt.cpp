#include <algorithm>
#include <cmath>
#include <utility>

#include "unsmear/base/errors.hpp"
#include "unsmear/mem/pseudo_experiments.hpp"

// Intervals from pseudo-experiments.
namespace unsmear {
namespace {

/// What pseudo-experiments find at each point of a scan of one parameter.
struct Belt {
  /// Only where the data's curve comes below `far`; no level is that high.
  Belt(const Profile& data, std::size_t events, const EventPool& pool, double far, Random random,
       const Monitor& monitor)
      : biases{data.parameter, std::vector<double>(pool.scan().size())},
        at_68{data.parameter, std::vector(pool.scan().size(), level_68)},
        at_95{data.parameter, std::vector(pool.scan().size(), level_95)} {
    constexpr std::size_t trials = 1500;
    const std::size_t factor = (data.curve.size() - 1) / (pool.scan().size() - 1);
    std::vector<std::pair<std::size_t, double>> needed;
    for (std::size_t point = 0; point < pool.scan().size(); ++point) {
      const std::size_t first = (std::max<std::size_t>(point, 1) - 1) * factor;
      const double lowest = std::ranges::min(
          std::span(data.curve)
              .subspan(first, std::min((point + 1) * factor + 1, data.curve.size()) - first));
      if (lowest <= far) needed.emplace_back(point, lowest);
    }
    // A wide curve has levels that change slowly, so its neighbouring points share them.
    constexpr std::size_t most_ensembles = 30;
    const std::size_t stride = needed.size() / most_ensembles + 1;
    Ensemble ensemble;
    for (std::size_t i = 0; i < needed.size(); ++i) {
      const auto [point, lowest] = needed[i];
      monitor.stop_if_cancelled();
      monitor.progress({"pseudo-experiments", static_cast<std::int64_t>(i), std::ssize(needed)});
      if (i % stride == 0 || needed[i - 1].first + 1 != point) {
        ensemble = run_pseudo_experiments(pool, point, events, trials, random)[0];
      }
      if (lowest < level_95) pool_events = std::min(pool_events, ensemble.pool_events);
      biases.curve[point] = ensemble.bias.value;
      at_68.curve[point] = ensemble.level_68;
      at_95.curve[point] = ensemble.level_95;
    }
  }

  [[nodiscard]] CalibratedFit apply(const Profile& data) const {
    // The data's curve as a function of the true value, less a level.
    const auto unbiased = [&](const Profile* level) {
      Profile result = data;
      for (std::size_t i = 0; i < result.curve.size(); ++i) {
        const double value = data.value_of(i);
        result.curve[i] =
            data.at(value + biases.at(value)) - (level != nullptr ? level->at(value) : 0);
      }
      return result;
    };
    return {unbiased(nullptr).best(), unbiased(&at_68).below(0), unbiased(&at_95).below(0)};
  }

  Profile biases, at_68, at_95;
  double pool_events = INFINITY;  ///< The fewest effective ones, within the data's 95% interval.
};

}  // namespace

CalibratedFit calibrate(const Profile& data, std::size_t events, const EventPool& pool,
                        Random random, const Monitor& monitor) {
  const Belt belt(data, events, pool, 25, random, monitor);
  if (belt.pool_events < static_cast<double>(least_pool * events)) {
    throw InputError(
        "near the fit the events of --calibration are worth only {:.0f}, but calibrating {} events "
        "takes {} times as many",
        belt.pool_events, events, least_pool);
  }
  return belt.apply(data);
}

CalibratedFit widen_to_cover(const Profile& data, double events, const EventPool& pool,
                             Random random, const Monitor& monitor) {
  // More would take long, and fewer only keep the minima more degenerate.
  constexpr double most_events = 2000;
  const double best = data.best();
  const auto count = static_cast<std::size_t>(std::clamp(events, 1.0, most_events));
  const auto hard =
      expected_profiles(pool, pool.weights_at(pool.scan().nearest({&best, 1})), count)[0];
  const double information =
      std::min(std::pow(hard.width_near(best) / data.width_near(best), 2), 1.0);
  Belt belt(data, static_cast<std::size_t>(std::ceil(information * static_cast<double>(count))),
            pool, 4, random, monitor);
  std::ranges::fill(belt.biases.curve, 0);
  for (double& level : belt.at_68.curve) level = std::max(level, level_68);
  for (double& level : belt.at_95.curve) level = std::max(level, level_95);
  return belt.apply(data);
}

}  // namespace unsmear
