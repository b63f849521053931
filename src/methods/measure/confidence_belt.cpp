#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/measure/pseudo_experiments.hpp"

// Intervals from pseudo-experiments.
namespace unsmear {
namespace {

/// What pseudo-experiments find at each point of a scan of one parameter, where that bears on the
/// data's intervals.
class Belt {
 public:
  Belt(const Profile& data, const EventPool& pool)
      : biases{data.parameter, std::vector<double>(pool.scan().size())},
        at_68{data.parameter, std::vector(pool.scan().size(), level_68)},
        at_95{data.parameter, std::vector(pool.scan().size(), level_95)},
        data_(data),
        pool_(pool),
        pool_events_(pool.scan().size()) {}

  /// Visits the further points near which the `unbiased` curve comes below `far`; no level is that
  /// high. The other points take the bias of the nearest one that has been visited. Returns false
  /// where none was left.
  bool extend(double far, std::size_t events, Random random, const Monitor& monitor) {
    constexpr std::size_t experiments = 1500;
    auto needed = points_below(far);
    std::erase_if(needed,
                  [&](std::size_t point) { return std::ranges::count(visited_, point) > 0; });
    if (needed.empty()) return false;
    // A wide curve has levels that change slowly, so its neighbouring points share them.
    constexpr std::size_t max_ensembles = 30;
    const std::size_t stride = needed.size() / max_ensembles + 1;
    Ensemble ensemble;
    for (std::size_t i = 0; i < needed.size(); ++i) {
      const std::size_t point = needed[i];
      monitor.stop_if_cancelled();
      monitor.progress({"pseudo-experiments", static_cast<std::int64_t>(i), std::ssize(needed)});
      if (i % stride == 0 || needed[i - 1] + 1 != point) {
        ensemble = run_pseudo_experiments(pool_, point, events, experiments, random)[0];
      }
      pool_events_[point] = ensemble.pool_events;
      biases.curve[point] = ensemble.bias.value;
      at_68.curve[point] = ensemble.level_68;
      at_95.curve[point] = ensemble.level_95;
      visited_.push_back(point);
    }
    for (std::size_t point = 0; point < biases.curve.size(); ++point) {
      biases.curve[point] = biases.curve[std::ranges::min(visited_, {}, [&](std::size_t other) {
        return std::abs(biases.difference(biases.value_of(other), biases.value_of(point)));
      })];
    }
    return true;
  }

  /// Returns the fewest effective events of the pool within Wilks' 95% interval.
  [[nodiscard]] double pool_events() const {
    double min_events = INFINITY;
    for (const auto point : points_below(level_95))
      min_events = std::min(min_events, pool_events_[point]);
    return min_events;
  }

  [[nodiscard]] BestFit result() const {
    return {unbiased().best(), unbiased(&at_68).below(0), unbiased(&at_95).below(0)};
  }

  Profile biases, at_68, at_95;

 private:
  /// Returns the data's curve as a function of the true value, less a level.
  [[nodiscard]] Profile unbiased(const Profile* level = nullptr) const {
    Profile shifted = data_;
    for (std::size_t i = 0; i < shifted.curve.size(); ++i) {
      const double value = data_.value_of(i);
      shifted.curve[i] =
          data_.at(value + biases.at(value)) - (level != nullptr ? level->at(value) : 0);
    }
    return shifted;
  }

  /// Returns the points of the scan within one step of which the `unbiased` curve is at most
  /// `level`.
  [[nodiscard]] Indices points_below(double level) const {
    const auto curve = unbiased().curve;
    const std::size_t factor = (curve.size() - 1) / (biases.curve.size() - 1);
    Indices points;
    for (std::size_t point = 0; point < biases.curve.size(); ++point) {
      const std::size_t first = (std::max<std::size_t>(point, 1) - 1) * factor;
      const std::size_t end = std::min((point + 1) * factor + 1, curve.size());
      if (std::ranges::min(std::span(curve).subspan(first, end - first)) <= level) {
        points.push_back(point);
      }
    }
    return points;
  }

  const Profile& data_;
  const EventPool& pool_;
  Indices visited_;
  std::vector<double> pool_events_;
};

}  // namespace

BestFit calibrate(const Profile& data, std::size_t events, const EventPool& pool, Random random,
                  const Monitor& monitor) {
  Belt belt(data, pool);
  // The biases that are found move the intervals, maybe beyond the points that have been visited.
  for (bool has_grown = true; has_grown;) has_grown = belt.extend(25.0, events, random, monitor);
  if (std::isinf(belt.pool_events())) {
    throw InputError(
        "without the bias that --calibration shows, the fit lies outside the parameter's range");
  }
  if (belt.pool_events() < static_cast<double>(min_pool * events)) {
    throw InputError(
        "near the fit the events of --calibration are worth only {:.0f}, but calibrating {} events "
        "takes {} times as many",
        belt.pool_events(), events, min_pool);
  }
  return belt.result();
}

BestFit widen_to_cover(const Profile& data, double events, const EventPool& pool, Random random,
                       const Monitor& monitor) {
  // More would take long, and fewer only keep the minima more degenerate.
  constexpr double max_events = 2000;
  const double best = data.best();
  const auto count = static_cast<std::size_t>(std::clamp(events, 1.0, max_events));
  const auto parton =
      expected_profiles(pool, pool.weights_at(pool.scan().nearest({&best, 1})), count)[0];
  const double information =
      std::min(std::pow(parton.width_near(best) / data.width_near(best), 2), 1.0);
  Belt belt(data, pool);
  belt.extend(4.0, static_cast<std::size_t>(std::ceil(information * static_cast<double>(count))),
              random, monitor);
  std::ranges::fill(belt.biases.curve, 0);
  for (double& level : belt.at_68.curve) level = std::max(level, level_68);
  for (double& level : belt.at_95.curve) level = std::max(level, level_95);
  return belt.result();
}

}  // namespace unsmear
