#include "unsmear/xsec/summaries.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "unsmear/base/normal.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/runtime/conditioned.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/train/defaults.hpp"

namespace unsmear {
namespace {

constexpr std::size_t tile = 1024, max_summaries = 48, max_regression_steps = 2000;
/// The basis is set from about so many events of each sample.
constexpr std::size_t max_surveyed = 50'000;
constexpr double repeating_correlation = 0.995;
/// An estimate that explains less of a variable's variance than this says nothing.
constexpr double min_explained = 0.005;

std::size_t half_of(const EventTable& events, std::size_t e) {
  return Random(events.keys.empty() ? e : events.keys[e]).keyed(2).below(2);
}

/// Returns the conditions that say more than the variables' reconstructed values, the most telling
/// first. Those take a collection's jets in order, so with an assignment network their momenta are
/// new too.
Indices telling_conditions(const Coordinates& c) {
  using enum Feature::Kind;
  std::vector kinds{number, is_sentinel, acollinearity_along, acollinearity_across,
                    log_rest_energy};
  if (c.jet_assignment.is_active())
    kinds.insert(kinds.end(), {log_mass, log_pt, log_delta_r, rapidity});
  kinds.push_back(attribute);
  Indices chosen;
  for (const auto kind : kinds) {
    for (std::size_t i = 0; i < c.conditions.size() && chosen.size() < max_summaries; ++i) {
      if (c.conditions[i].feature.kind == kind) chosen.push_back(i);
    }
  }
  return chosen;
}

/// Returns the rows with each best assignment's jets first, in the order of their particles. The
/// other jets follow as they came.
std::vector<double> in_assigned_order(const Model& model, std::span<const double> rows) {
  std::vector ordered(rows.begin(), rows.end());
  const auto best = model.best_assignments(rows).objects;
  const auto collections = model.assigned_collections();
  auto next = best.begin();
  for (std::size_t first = 0; first < rows.size(); first += model.given_schema().width()) {
    for (const auto& [name, particles] : collections) {
      const Slot& slot = model.given_schema().slot(name);
      const std::span chosen(std::exchange(next, next + std::ssize(particles)), particles.size());
      std::vector<int> order(slot.objects_in(&rows[first]));
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](int jet) { return std::ranges::find(chosen, jet); });
      for (std::size_t i = 0; i < order.size(); ++i)
        std::copy_n(&rows[first + slot.place(order[i])], slot.stride(),
                    &ordered[first + slot.place(i)]);
    }
  }
  return ordered;
}

double correlation(std::span<const double> a, std::span<const double> b) {
  double n = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0;
  for (std::size_t e = 0; e < a.size(); ++e) {
    if (std::isnan(a[e] + b[e])) continue;
    n += 1, x += a[e], y += b[e], xx += a[e] * a[e], yy += b[e] * b[e], xy += a[e] * b[e];
  }
  return (n * xy - x * y) / std::sqrt((n * xx - x * x) * (n * yy - y * y));
}

/// Returns the normal score of each value, or NaN if it is not finite. The result is empty where
/// the values are all the same.
std::vector<double> normal_scores(std::span<const double> values, std::span<const double> weights) {
  const Knots knots(values, weights, 1e-3);
  std::vector<double> scores;
  if (knots.size() < 2) return scores;
  for (const double value : values)
    scores.push_back(std::isfinite(value) ? spline_at(knots.place(value), knots.scores()) : NAN);
  return scores;
}

}  // namespace

Summaries::Summaries(const Context& context, const RecoRows& simulation, const Table& truth,
                     const RecoRows& data, const FitOptions& options)
    : context_(context) {
  const auto conditions = conditions_of(simulation.events);
  learn_estimates(simulation, conditions, truth, options);
  const auto simulated_values = candidates(simulation.events, conditions);
  const Table& simulated = simulated_values.table;

  // A reco value may be on another scale than the truth, and a bin is to hold the same events.
  for (std::size_t i = 0; i < context.variables.measured(); ++i) {
    auto& [from, to] = calibrations_.emplace_back();
    if (simulated[i].empty()) continue;
    const auto rows =
        defined_rows(plus(simulated[i], truth[i]), all_rows(half_evened(simulation.weights)));
    const EmpiricalDistribution seen(simulated[i], rows), known(truth[i], rows);
    const int reach =
        static_cast<int>(-2 * normal_quantile(std::min(100.0 / (rows.size() + 1), 0.15)));
    for (int step = -reach; step <= reach && !rows.empty(); ++step) {
      const double share = normal_cdf(step / 2.0);
      if (!from.empty() && seen.quantile(share) == from.back()) continue;
      from.push_back(seen.quantile(share));
      to.push_back(known.quantile(share));
    }
  }

  const auto observed = candidates(data.events, conditions_of(data.events));

  // The knots follow the mean of the two distributions, so that they resolve both.
  Table mixed(simulated.size());
  std::vector<std::uint8_t> is_fiducial;
  std::vector<double> weights;
  std::size_t events = simulation.weights.size();
  for (const auto& [values, own] :
       {std::pair{&simulated_values, simulation.weights}, {&observed, data.weights}}) {
    const std::size_t stride = 1 + own.size() / max_surveyed;
    const double share = static_cast<double>(stride) / sum_of(own);
    for (std::size_t e = 0; e < own.size(); e += stride) {
      for (std::size_t i = 0; i < mixed.size(); ++i) {
        if (!values->table[i].empty()) mixed[i].push_back(values->table[i][e]);
      }
      is_fiducial.push_back(values->is_fiducial[e]);
      weights.push_back(share * own[e]);
    }
    events = std::min(events, own.size());
  }
  choose(mixed, half_evened(weights));
  BinIndices mixed_bins;
  std::size_t bins = 0;
  std::vector<Peak> peaks;
  if (context.binning != nullptr) {
    bins = context.binning->fit_bins().size();
    mixed_bins = context.binning->fit_bins().bin_indices(calibrated(mixed), is_fiducial);
    peaks = take_excesses(find_excesses({observed.table, data.weights, data.events.keys},
                                        {simulated, simulation.weights, simulation.events.keys},
                                        truth, context.variables.measured()));
  }
  Table table;
  for (const auto i : chosen_) table.push_back(std::move(mixed[i]));
  basis_.emplace(Basis::Level::reco, std::vector<Basis::Variable>(table.size()),
                 Basis::Sample{table, mixed_bins, weights, {}, peaks}, bins,
                 static_cast<double>(events));
}

std::vector<float> Summaries::conditions_of(const EventTable& events) const {
  const Coordinates& c = context_.coordinates;
  const std::size_t width = c.conditions.size();
  std::vector<float> conditions(events.size() * width);
  parallel_ranges(events.size(), tile, [&](std::size_t first, std::size_t length) {
    if (context_.model != nullptr && context_.model->parts().assignment_network) {
      std::vector<std::uint8_t> flags(length);
      const Conditioned usable(context_.model->parts(), events.rows(first, length), flags);
      for (const auto& event : usable.events()) {
        const auto shares = usable.log_shares(event);
        c.condition(
            usable.row(event.first_view + (std::ranges::max_element(shares) - shares.begin())),
            &conditions[(first + event.event) * width]);
      }
      return;
    }
    const auto own = events.rows(first, length);
    const auto rows = context_.model != nullptr ? in_assigned_order(*context_.model, own)
                                                : std::vector(own.begin(), own.end());
    std::vector<double> view;
    for (std::size_t e = first; e < first + length; ++e) {
      if ((c.given.flags(events[e]) & flag::unusable) != 0) continue;
      view.clear();
      AssignedEvent(c.jet_assignment, c.given, &rows[(e - first) * events.width()])
          .append_view(0, view);
      c.condition(view.data(), &conditions[e * width]);
    }
  });
  return conditions;
}

void Summaries::learn_estimates(const RecoRows& simulation, std::span<const float> conditions,
                                const Table& truth, FitOptions options) {
  const Coordinates& c = context_.coordinates;
  const auto direct = context_.variables.of_reco(simulation.events.rows(0)).table;
  const auto weights = half_evened(simulation.weights);
  Table targets;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    if (!direct[i].empty() && !c.jet_assignment.is_active() && !c.is_reconstructed) continue;
    auto scores = normal_scores(truth[i], weights);
    if (scores.empty()) continue;
    estimated_.push_back(i);
    targets.push_back(std::move(scores));
  }
  if (targets.empty()) return;

  const std::size_t width = c.conditions.size();
  const auto layout =
      lay_out_mlp(width, std::array<std::size_t, 3>{96, 96, targets.size()}, Activation::silu);
  options = without_checkpoints(std::move(options));
  options.stage = "learning what the detector tells";
  options.training =
      classifier_training(static_cast<double>(weights.size()), options.training.seed);
  options.training.steps = std::min(*options.training.steps, max_regression_steps);
  for (std::size_t half = 0; half < 2; ++half) {
    std::vector<float> inputs, answers;
    std::vector<double> own;
    for (std::size_t e = 0; e < weights.size(); ++e) {
      if (half_of(simulation.events, e) == half || weights[e] == 0) continue;
      std::ranges::copy(conditions.subspan(e * width, width), std::back_inserter(inputs));
      for (const auto& scores : targets)
        answers.push_back(std::isnan(scores[e]) ? 0 : static_cast<float>(scores[e]));
      own.push_back(weights[e]);
    }
    networks_.emplace_back(layout,
                           fit_regression(layout, inputs, answers, own, options).parameters);
  }
  is_telling_.assign(targets.size(), 1);
  const auto estimates = candidates(simulation.events, conditions).table;
  for (std::size_t k = 0; k < targets.size(); ++k) {
    is_telling_[k] = correlation(estimates[estimated_[k]], targets[k]) > std::sqrt(min_explained);
  }
}

Variables::Values Summaries::candidates(const EventTable& events,
                                        std::span<const float> conditions) const {
  const std::size_t width = context_.coordinates.conditions.size();
  const std::size_t count = conditions.size() / width, outputs = estimated_.size();
  auto found = context_.variables.of_reco(events.values);
  Table& table = found.table;
  for (const auto i : telling_conditions(context_.coordinates)) {
    auto& values = table.emplace_back(count);
    for (std::size_t e = 0; e < count; ++e) values[e] = conditions[e * width + i];
  }
  if (networks_.empty()) return found;

  for (std::size_t k = 0; k < outputs; ++k) {
    if (is_telling_[k] != 0) table[estimated_[k]].resize(count);
  }
  parallel_ranges(count, tile, [&](std::size_t first, std::size_t length) {
    for (std::size_t half = 0; half < 2; ++half) {
      const auto answers =
          networks_[half].evaluate(conditions.subspan(first * width, length * width));
      for (std::size_t e = 0; e < length; ++e) {
        if (half_of(events, first + e) != half) continue;
        for (std::size_t k = 0; k < outputs; ++k) {
          if (is_telling_[k] != 0) table[estimated_[k]][first + e] = answers[e * outputs + k];
        }
      }
    }
  });
  return found;
}

Table Summaries::calibrated(const Table& candidates) const {
  // A variable that nothing tells of is NaN, and so in no bin.
  Table table(calibrations_.size(), std::vector<double>(candidates[chosen_[0]].size(), NAN));
  for (std::size_t i = 0; i < calibrations_.size(); ++i) {
    const auto& [from, to] = calibrations_[i];
    if (from.size() < 2) continue;
    std::ranges::transform(candidates[i], table[i].begin(), [&](double value) {
      const std::size_t k =
          std::upper_bound(from.begin() + 1, from.end() - 1, value) - from.begin();
      return std::lerp(to[k - 1], to[k], (value - from[k - 1]) / (from[k] - from[k - 1]));
    });
  }
  return table;
}

/// Takes the candidates that vary, and do not just repeat an earlier one.
void Summaries::choose(const Table& candidates, std::span<const double> weights) {
  Table taken;
  for (std::size_t i = 0; i < candidates.size() && taken.size() < max_summaries; ++i) {
    if (candidates[i].empty()) continue;
    auto scores = normal_scores(candidates[i], weights);
    if (scores.empty() || std::ranges::any_of(taken, [&](const auto& earlier) {
          return std::abs(correlation(earlier, scores)) > repeating_correlation;
        })) {
      continue;
    }
    chosen_.push_back(i);
    taken.push_back(std::move(scores));
  }
  if (taken.empty()) throw InputError("the reco objects are the same in nearly all events");
}

std::vector<Peak> Summaries::take_excesses(std::span<const Excess> excesses) {
  std::vector<Peak> peaks;
  for (const auto& [seen, known] : excesses) {
    const auto place = std::ranges::find(chosen_, seen.variable);
    if (place == chosen_.end()) continue;
    excesses_.push_back(known);
    peaks.emplace_back(seen).variable = place - chosen_.begin();
  }
  return peaks;
}

SeenEvents Summaries::see(const EventTable& events) const {
  SeenEvents seen{.conditions = conditions_of(events)};
  auto [all, is_fiducial] = candidates(events, seen.conditions);
  BinIndices fit_bins;
  if (context_.binning != nullptr) {
    const auto binned = calibrated(all);
    seen.bin_indices = context_.binning->bin_indices(binned);
    fit_bins = context_.binning->fit_bins().bin_indices(binned, is_fiducial);
  }
  Table table;
  for (const auto i : chosen_) table.push_back(std::move(all[i]));
  seen.placed = basis_->place(table, std::move(fit_bins));
  return seen;
}

}  // namespace unsmear
