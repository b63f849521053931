#include "unsmear/events/coordinates.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "unsmear/base/errors.hpp"
#include "unsmear/events/derive_chart.hpp"
#include "unsmear/events/derive_conditions.hpp"
#include "unsmear/events/derive_dealing.hpp"
#include "unsmear/events/distinct_values.hpp"
#include "unsmear/events/even_weights.hpp"
#include "unsmear/events/repeated_events.hpp"

namespace unsmear {
namespace {

/// A value on a bound goes to ± this, and anything as far out comes back as the bound itself.
constexpr double edge = 36;
/// "Far outside" is beyond the training range by more than this share of its width.
constexpr double margin = 0.1;
/// Quantile maps leave normal tails, but momenta have long ones.
constexpr double largest_condition = 6, largest_cartesian = 50;

using Values = std::array<double, Side::most_numbers>;

/// log(x − low) − log(high − x), without the term of an open side.
double unbound(const Interval& range, double x, double* log_slope) {
  double line = 0, slope = 0;
  if (range == whole_line) return x;
  for (const double gap : {x - range[0], -(range[1] - x)}) {
    if (std::isinf(gap)) continue;
    line += (std::signbit(gap) ? -1 : 1) * std::log(std::abs(gap));
    slope += 1 / std::abs(gap);
  }
  if (log_slope != nullptr && std::isfinite(slope)) *log_slope += std::log(slope);
  return std::clamp(line, -edge, edge);
}

double bound(const Interval& range, double line) {
  if (range == whole_line) return line;
  const double growth = line <= -edge ? 0 : line >= edge ? INFINITY : std::exp(line);
  if (std::isinf(range[1])) return range[0] + growth;
  if (std::isinf(range[0])) return range[1] - 1 / growth;
  return std::max(range[0], range[1] - (range[1] - range[0]) / (1 + growth));
}

/// An angle is taken from its origin first. Anything else is taken from it on the whole line, so
/// that its bounds stay where they are.
double to_line(const Axis& axis, double value, double origin, double* log_slope = nullptr) {
  return axis.periodic ? unbound(axis.range, wrap(value - origin), log_slope)
                       : unbound(axis.range, value, log_slope) - origin;
}

double from_line(const Axis& axis, double line, double origin) {
  return axis.periodic ? bound(axis.range, line) + origin : bound(axis.range, line + origin);
}

/// The origin for an expected value, which may lie beyond a bound.
double origin_at(const Axis& axis, double expected) {
  if (axis.periodic || axis.range == whole_line || std::isnan(expected)) return expected;
  const double inset = std::min(0.05, (axis.range[1] - axis.range[0]) / 50);
  return unbound(axis.range, std::clamp(expected, axis.range[0] + inset, axis.range[1] - inset),
                 nullptr);
}

double interquartile_range(const std::vector<double>& values) {
  const double range = finite_quantile(values, 0.75) - finite_quantile(values, 0.25);
  return std::isnan(range) ? INFINITY : range;
}

/// A plain number on a grid stays on it, but a rounded momentum stands for a continuous one.
std::vector<QuantileMap::PointMasses> point_masses_of(const Chart& chart) {
  std::vector<QuantileMap::PointMasses> all;
  for (const auto& step : chart.steps) {
    all.insert(all.end(), step.coordinates(),
               step.kind == ChartStep::Kind::number
                   ? QuantileMap::PointMasses::spread
                   : QuantileMap::PointMasses::spread_unless_rounded);
  }
  return all;
}

/// The weights with which the flow will see the events, and for which its targets are to be normal.
std::vector<double> evened_weights(const Coordinates& c, const PairedSample& sample) {
  auto weights = sample.weights;
  if (!are_uneven(weights)) return weights;
  const std::size_t width = c.conditions.size();
  std::vector<float> conditions(sample.events() * width);
  for (std::size_t e = 0; e < sample.events(); ++e) {
    c.condition(sample.reco(e), &conditions[e * width]);
  }
  std::ranges::transform(weights, evening_factors(conditions, weights), weights.begin(),
                         std::multiplies());
  return weights;
}

/// `shares` are those of `event_shares`. A value that recurs only with its event is no point mass.
Coordinates fit_views(const Analysis& analysis, const PairedSample& sample,
                      std::span<const double> shares, bool are_dealt) {
  Coordinates c{sample.truth_side, sample.reco_side, derive_chart(analysis, sample)};
  derive_conditions(analysis, sample, c);
  const std::size_t events = sample.events();
  std::vector<double> values(events);

  for (const auto& axis : c.chart.axes()) c.targets.push_back({axis});
  const std::size_t size = c.targets.size();
  std::vector<double> charted(events * size), origins(events * size);
  for (std::size_t e = 0; e < events; ++e) {
    const auto row =
        c.chart.labellings({sample.truth(e), sample.truth(e) + c.truth.width()}, sample.reco(e))[0];
    c.chart.encode(row.data(), sample.reco(e), &charted[e * size]);
    c.expect(sample.reco(e), &origins[e * size]);
    for (std::size_t i = 0; i < size; ++i)
      origins[e * size + i] = origin_at(c.targets[i].axis, origins[e * size + i]);
  }
  const auto column = [&](std::size_t i, bool from_origin) -> const std::vector<double>& {
    for (std::size_t e = 0; e < events; ++e) {
      const double origin = from_origin ? origins[e * size + i] : 0;
      values[e] = to_line(c.targets[i].axis, charted[e * size + i], origin);
    }
    return values;
  };
  // A residual helps only where it is the narrower: a W's mass is known better than a dijet's. It
  // also leaves a resonance's peak for the flow to learn, so it takes a clear gain where the flow
  // is short of events: in a small sample, or in one that is spread over many deals.
  const double gain = events < 20000 || are_dealt ? 2 : 1;
  const auto point_masses = point_masses_of(c.chart);
  const auto weights = evened_weights(c, sample);
  for (std::size_t i = 0; i < size; ++i) {
    const double absolute = interquartile_range(column(i, false));
    c.targets[i].residual =
        interquartile_range(column(i, true)) < absolute / gain &&
        // A residual would smear exact zeros and integers.
        !QuantileMap::fit(column(i, false), weights, point_masses[i], shares).has_point_masses();
  }

  for (std::size_t e = 0; e < events; ++e) c.origins(sample.reco(e), &origins[e * size]);
  for (std::size_t i = 0; i < size; ++i) {
    // Each copy of an event has a residual of its own.
    c.targets[i].map = QuantileMap::fit(column(i, true), weights, point_masses[i],
                                        c.targets[i].residual ? shares.first(0) : shares);
  }
  return c;
}

}  // namespace

Coordinates Coordinates::fit(const Analysis& analysis, const PairedSample& sample) {
  const auto shares = event_shares(first_copies(sample.truth_side, sample.truth_rows));
  Analysis of_views = analysis;
  // Only a flow has the density by which deals are weighed.
  if (analysis.network.method != NetworkMethod::flow)
    return fit_views(analysis, sample, shares, false);
  auto dealing = derive_dealing(of_views, sample);
  if (!dealing.is_active()) return fit_views(analysis, sample, shares, false);
  auto c = fit_views(of_views, dealing.views(sample), shares, true);
  c.dealt = std::exchange(c.reco, sample.reco_side);
  c.dealing = std::move(dealing);
  return c;
}

Coordinates Coordinates::cartesian(const Analysis& analysis, const PairedSample& sample) {
  Coordinates c{sample.truth_side, sample.reco_side, derive_chart(analysis, sample)};
  const auto shares = event_shares(first_copies(c.truth, sample.truth_rows));
  for (const auto place : c.truth.number_places()) {
    if (QuantileMap::fit(real_values(c.truth, sample.truth_rows, place), sample.weights,
                         QuantileMap::PointMasses::spread, shares)
            .has_point_masses()) {
      throw InputError(
          "'{}' often has one exact value, as zeros and integers do, which Cartesian coordinates "
          "cannot sample; leave it out, or use physics coordinates",
          c.truth.name_at(place));
    }
  }
  derive_cartesian_conditions(analysis, sample, c);
  for (const auto& axis : c.chart.axes())
    c.targets.push_back({axis, false, QuantileMap::standardising({})});
  return c;
}

std::vector<double> Coordinates::unwhitened(const PairedSample& sample) const {
  const std::size_t size = targets.size();
  std::vector<double> rows(sample.events() * size);
  for (std::size_t e = 0; e < sample.events(); ++e) {
    double* own = &rows[e * size];
    const auto row =
        chart.labellings({sample.truth(e), sample.truth(e) + truth.width()}, sample.reco(e))[0];
    chart.encode(row.data(), sample.reco(e), own);
    for (std::size_t i = 0; i < size; ++i) own[i] = to_line(targets[i].axis, own[i], 0);
  }
  return rows;
}

std::vector<float> Coordinates::cartesian_points(std::span<const double> rows) const {
  // Nothing in a Cartesian chart depends on the other side.
  const std::vector<double> zeros(std::max(reco.width(), targets.size()));
  std::vector<float> points(rows.size() / truth.width() * targets.size());
  for (std::size_t e = 0; e * truth.width() < rows.size(); ++e) {
    encode(&rows[e * truth.width()], zeros.data(), zeros.data(), nullptr,
           &points[e * targets.size()]);
  }
  return points;
}

std::uint8_t Coordinates::condition(const double* reco_row, float* out) const {
  std::uint8_t flags = view_side().flags(reco_row);
  if ((flags & flag::unusable) != 0) return flags;
  const double largest = is_cartesian() ? largest_cartesian : largest_condition;
  for (const auto& [feature, may_be_missing, map] : conditions) {
    double value = feature.value(reco_row);
    if (feature.kind == Feature::Kind::number) {
      value = with_stand_in(sentinels, feature.first[0], value);
    }
    const double slack = margin * (map.x.back() - map.x.front()) + 1e-6 * std::abs(map.x.back());
    const bool inside = std::isnan(value)
                            ? may_be_missing
                            : value >= map.x.front() - slack && value <= map.x.back() + slack;
    if (!inside) flags |= flag::outside;
    *out++ = std::isfinite(value)
                 ? static_cast<float>(std::clamp(map.to_normal(value), -largest, largest))
                 : 0;
  }
  return flags;
}

void Coordinates::expect(const double* reco_row, double* out) const {
  chart.expect(reco_row, out);
  if (sentinels.empty()) return;
  for (const auto& step : chart.steps) {
    if (step.kind == ChartStep::Kind::number && !step.measured_by.empty()) {
      *out = with_stand_in(sentinels, step.measured_by[0], *out);
    }
    out += step.coordinates();
  }
}

void Coordinates::origins(const double* reco_row, double* out) const {
  expect(reco_row, out);
  const double zero = azimuth.empty() ? 0 : sum_at(azimuth, reco_row).phi();
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const auto& [axis, residual, map] = targets[i];
    out[i] = residual && !std::isnan(out[i]) ? origin_at(axis, out[i]) : axis.periodic ? zero : 0;
  }
}

double Coordinates::encode(const double* truth_row, const double* reco_row, const double* origins,
                           Random* random, float* point) const {
  Values values;
  double log_slope = -chart.encode(truth_row, reco_row, values.data());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const auto& [axis, residual, map] = targets[i];
    values[i] = to_line(axis, values[i], origins[i], &log_slope);
    point[i] = static_cast<float>(
        map.to_normal(values[i], random != nullptr ? random->uniform() : 0.5, &log_slope));
  }
  whitening.whiten(values.data(), point);
  return log_slope + whitening.log_determinant;
}

bool Coordinates::decode(const float* point, const double* reco_row, const double* origins,
                         double* truth_row) const {
  Values values;
  whitening.colour(point, values.data());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const double line = is_cartesian() ? values[i] : targets[i].map.from_normal(point[i]);
    values[i] = from_line(targets[i].axis, line, origins[i]);
    if (!std::isfinite(values[i])) return false;
  }
  return chart.decode(values.data(), reco_row, truth_row);
}

}  // namespace unsmear
