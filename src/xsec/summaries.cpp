#include "unsmear/xsec/summaries.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/runtime/conditioned.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

constexpr std::size_t tile = 1024;
/// Knots are set from about so many events of each sample.
constexpr std::size_t most_surveyed = 50'000;
constexpr double repeating_correlation = 0.98;

/// Writes each event's conditions. Unless `centres` is null, it gets the truth at the flow's
/// centre, where that is physical.
void view_tile(const ModelContent& model, std::span<const double> reco, float* conditions,
               double* centres) {
  const Coordinates& c = model.coordinates;
  std::vector<std::uint8_t> flags(reco.size() / c.reco.width());
  const Conditioned usable(model, reco, flags);
  Indices views;
  std::vector<float> given;
  for (const auto& event : usable.events()) {
    const auto shares = usable.log_shares(event);
    views.push_back(event.first_view + (std::ranges::max_element(shares) - shares.begin()));
    c.condition(usable.row(views.back()), conditions + event.event * c.conditions.size());
    std::ranges::copy(usable.conditions(views.back()), std::back_inserter(given));
  }
  if (centres == nullptr) return;
  std::vector<float> points(views.size() * c.targets.size());
  model.flow().map(Direction::to_data, given, 1, points);
  for (std::size_t i = 0; i < views.size(); ++i) {
    const auto& event = usable.events()[i];
    double* row = centres + event.event * c.truth.width();
    if (c.decode(&points[i * c.targets.size()], usable.row(views[i]), usable.origins(views[i]),
                 row)) {
      event.mirror.apply(c.truth, row);
    } else {
      std::fill_n(row, c.truth.width(), NAN);
    }
  }
}

/// The conditions that say more than the variables' reconstructed values, the most telling first.
/// Those take a collection's members in order, so with a dealer their momenta are new too.
Indices telling_conditions(const Coordinates& c) {
  using enum Feature::Kind;
  std::vector kinds{number, is_sentinel, acollinearity_along, acollinearity_across,
                    log_rest_energy};
  if (c.dealing.is_active()) kinds.insert(kinds.end(), {log_mass, log_pt, log_delta_r, rapidity});
  Indices chosen;
  for (const auto kind : kinds) {
    for (std::size_t i = 0; i < c.conditions.size() && chosen.size() < Summaries::most; ++i) {
      if (c.conditions[i].feature.kind == kind) chosen.push_back(i);
    }
  }
  return chosen;
}

double correlation(const Places& a, const Places& b) {
  double n = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0;
  for (std::size_t e = 0; e < a.size(); ++e) {
    if (std::isnan(a[e] + b[e])) continue;
    n += 1, x += a[e], y += b[e], xx += a[e] * a[e], yy += b[e] * b[e], xy += a[e] * b[e];
  }
  return (n * xy - x * y) / std::sqrt((n * xx - x * x) * (n * yy - y * y));
}

}  // namespace

RecoView::RecoView(const Model& model, const Variables& variables,
                   std::span<const double> reco_rows)
    : candidates(variables.of_reco(reco_rows)) {
  const Coordinates& c = model.content().coordinates;
  const std::size_t in = c.reco.width(), events = reco_rows.size() / in;
  const std::size_t width = c.conditions.size();
  conditions.resize(events * width);
  const bool needs_centres =
      std::ranges::any_of(candidates, [](const auto& own) { return own.empty(); });
  std::vector<double> centres(needs_centres ? events * c.truth.width() : 0, NAN);
  parallel_ranges(events, tile, [&](std::size_t first, std::size_t length) {
    view_tile(model.content(), reco_rows.subspan(first * in, length * in),
              &conditions[first * width],
              needs_centres ? &centres[first * c.truth.width()] : nullptr);
  });
  auto central = variables.of_truth(centres).table;
  for (std::size_t i = 0; i < central.size(); ++i) {
    if (candidates[i].empty()) candidates[i] = std::move(central[i]);
  }
  for (const auto i : telling_conditions(c)) {
    auto& values = candidates.emplace_back(events);
    for (std::size_t e = 0; e < events; ++e) values[e] = conditions[e * width + i];
  }
}

Summaries::Summaries(const RecoView& simulation, std::span<const double> simulation_weights,
                     const RecoView& data, std::span<const double> data_weights) {
  const double events =
      std::min(effective_events(simulation_weights), 2.5 * effective_events(data_weights));
  std::vector<Places> taken;
  for (std::size_t i = 0; i < simulation.candidates.size() && taken.size() < most; ++i) {
    std::vector<double> values, weights;
    for (const auto& [view, own] :
         {std::pair{&simulation, simulation_weights}, {&data, data_weights}}) {
      const std::size_t stride = 1 + own.size() / most_surveyed;
      const double share = static_cast<double>(stride) / sum_of(own);
      for (std::size_t e = 0; e < own.size(); e += stride) {
        values.push_back(view->candidates[i][e]);
        weights.push_back(share * own[e]);
      }
    }
    const Knots knots(values, weights, events);
    if (knots.size() < 2) continue;
    auto places = knots.place(values);
    if (std::ranges::any_of(taken, [&](const Places& earlier) {
          return std::abs(correlation(earlier, places)) > repeating_correlation;
        })) {
      continue;
    }
    chosen_.push_back(i);
    knots_.push_back(knots);
    taken.push_back(std::move(places));
  }
  if (taken.empty()) throw InputError("the reco side is the same in nearly all events");
}

Indices Summaries::sizes() const {
  Indices sizes(knots_.size());
  std::ranges::transform(knots_, sizes.begin(), &Knots::size);
  return sizes;
}

std::vector<Places> Summaries::place(const RecoView& events) const {
  std::vector<Places> places(knots_.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    places[i] = knots_[i].place(events.candidates[chosen_[i]]);
  }
  return places;
}

}  // namespace unsmear
