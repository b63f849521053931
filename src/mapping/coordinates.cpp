#include "unsmear/mapping/coordinates.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/tensor_file.hpp"
#include "unsmear/event/even_weights.hpp"
#include "unsmear/event/repeated_events.hpp"
#include "unsmear/mapping/phase_space.hpp"

namespace unsmear {
namespace {

/// Quantile maps leave normal tails, but momenta have long ones.
constexpr double largest_condition = 6, largest_cartesian = 50;

using Values = std::array<double, EventSchema::max_numbers>;

double interquartile_range(const std::vector<double>& values) {
  const double range = quantile(values, 0.75) - quantile(values, 0.25);
  return std::isnan(range) ? INFINITY : range;
}

/// Returns the weights with which the flow will see the events, and for which its targets are to be
/// normal.
std::vector<double> evened_weights(const Coordinates& c, const Dataset& sample) {
  auto weights = sample.weights;
  if (!are_uneven(weights)) return weights;
  const std::size_t width = c.conditions.size();
  std::vector<float> conditions(sample.size() * width);
  for (std::size_t e = 0; e < sample.size(); ++e) {
    c.condition(sample.given()[e], &conditions[e * width]);
  }
  std::ranges::transform(weights, evening_factors(conditions, weights), weights.begin(),
                         std::multiplies());
  return weights;
}

/// Returns the phase-space coordinates of each event, in the labelling that fits it best.
std::vector<double> mapped_rows(const PhaseSpaceMapping& mapping, const Dataset& sample) {
  const std::size_t size = mapping.axes().size();
  std::vector<double> rows(sample.size() * size);
  for (std::size_t e = 0; e < sample.size(); ++e) {
    const auto row = mapping.labellings(sample.sampled().rows(e), sample.given()[e])[0];
    mapping.encode(row.data(), sample.given()[e], &rows[e * size]);
  }
  return rows;
}

}  // namespace

Coordinates Coordinates::fit(const Analysis& analysis, const Dataset& sample) {
  // A value that recurs only with the copies of its event is no point mass.
  const auto counts = event_shares(first_copies(sample.sampled().schema, sample.sampled().values));
  const std::span shares(counts);
  Coordinates c{sample.sampled().schema, sample.given().schema,
                derive_phase_space(analysis, sample)};
  derive_conditions(analysis, sample, c);
  const std::size_t events = sample.size();
  std::vector<double> values(events);

  for (const auto& axis : c.mapping.axes()) c.targets.push_back({axis});
  const std::size_t size = c.targets.size();
  const auto mapped = mapped_rows(c.mapping, sample);
  std::vector<double> origins(events * size);
  for (std::size_t e = 0; e < events; ++e) {
    double* own = &origins[e * size];
    c.mapping.expect(sample.given()[e], c.sentinels, own);
    for (std::size_t i = 0; i < size; ++i) own[i] = c.targets[i].axis.origin_at(own[i]);
  }
  const auto column = [&](std::size_t i, bool from_origin) -> const std::vector<double>& {
    for (std::size_t e = 0; e < events; ++e) {
      const double origin = from_origin ? origins[e * size + i] : 0;
      values[e] = c.targets[i].axis.to_line(mapped[e * size + i], origin);
    }
    return values;
  };
  // A residual helps only where it is the narrower: a W's mass is known better than a dijet's. It
  // also leaves a resonance's peak for the flow to learn, so it takes a clear gain where the flow
  // is short of events.
  const double gain = events < 20000 ? 2 : 1;
  // A plain number on a grid stays on it, but a rounded momentum stands for a continuous one.
  const auto point_masses = [&](std::size_t i) {
    return c.targets[i].axis.is_plain_number ? QuantileMap::PointMasses::spread
                                             : QuantileMap::PointMasses::spread_unless_rounded;
  };
  const auto weights = evened_weights(c, sample);
  for (std::size_t i = 0; i < size; ++i) {
    const double absolute = interquartile_range(column(i, false));
    c.targets[i].residual =
        interquartile_range(column(i, true)) < absolute / gain &&
        // A residual would smear exact zeros and integers.
        !QuantileMap::fit(column(i, false), weights, point_masses(i), shares).has_point_masses();
  }

  for (std::size_t e = 0; e < events; ++e) c.origins(sample.given()[e], &origins[e * size]);
  for (std::size_t i = 0; i < size; ++i) {
    // Each copy of an event has a residual of its own.
    c.targets[i].map = QuantileMap::fit(column(i, true), weights, point_masses(i),
                                        c.targets[i].residual ? shares.first(0) : shares);
  }
  return c;
}

Coordinates Coordinates::cartesian(const Analysis& analysis, const Dataset& sample) {
  Coordinates c{sample.sampled().schema, sample.given().schema,
                derive_phase_space(analysis, sample)};
  const auto shares = event_shares(first_copies(c.sampled, sample.sampled().values));
  for (const auto place : c.sampled.number_places()) {
    if (QuantileMap::fit(real_values(c.sampled, sample.sampled().values, place), sample.weights,
                         QuantileMap::PointMasses::spread, shares)
            .has_point_masses()) {
      throw InputError(
          "'{}' often has one exact value, as zeros and integers do, which Cartesian coordinates "
          "cannot sample; leave it out, or use physics coordinates",
          c.sampled.name_at(place));
    }
  }
  derive_cartesian_conditions(analysis, sample, c);
  for (const auto& axis : c.mapping.axes())
    c.targets.push_back({axis, false, QuantileMap::standardising({})});
  return c;
}

std::vector<double> Coordinates::unwhitened(const Dataset& sample) const {
  auto rows = mapped_rows(mapping, sample);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i] = targets[i % targets.size()].axis.to_line(rows[i], 0);
  }
  return rows;
}

std::vector<float> Coordinates::cartesian_points(std::span<const double> rows) const {
  // Nothing in a Cartesian mapping depends on the given event.
  const std::vector<double> zeros(std::max(given.width(), targets.size()));
  std::vector<float> points(rows.size() / sampled.width() * targets.size());
  for (std::size_t e = 0; e * sampled.width() < rows.size(); ++e) {
    encode(&rows[e * sampled.width()], zeros.data(), zeros.data(), nullptr,
           &points[e * targets.size()]);
  }
  return points;
}

std::uint8_t Coordinates::condition(const double* given_row, float* out) const {
  std::uint8_t flags = view_schema().flags(given_row);
  if ((flags & flag::unusable) != 0) return flags;
  const double largest = is_cartesian() ? largest_cartesian : largest_condition;
  for (const auto& [feature, may_be_missing, map] : conditions) {
    double value = feature.value(given_row);
    if (feature.kind == Feature::Kind::number) {
      value = with_stand_in(sentinels, feature.first[0], value);
    }
    if (std::isnan(value) ? !may_be_missing : map.is_far_outside(value)) flags |= flag::outside;
    *out++ = std::isfinite(value)
                 ? static_cast<float>(std::clamp(map.to_normal(value), -largest, largest))
                 : 0;
  }
  return flags;
}

void Coordinates::origins(const double* given_row, double* out) const {
  mapping.expect(given_row, sentinels, out);
  const double zero = azimuth.empty() ? 0 : sum_at(azimuth, given_row).phi();
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const auto& [axis, residual, map] = targets[i];
    out[i] = residual && !std::isnan(out[i]) ? axis.origin_at(out[i]) : axis.periodic ? zero : 0;
  }
}

double Coordinates::encode(const double* sampled_row, const double* given_row,
                           const double* origins, Random* random, float* point) const {
  Values values;
  double log_det = -mapping.encode(sampled_row, given_row, values.data());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const auto& [axis, residual, map] = targets[i];
    values[i] = axis.to_line(values[i], origins[i], &log_det);
    point[i] = static_cast<float>(
        map.to_normal(values[i], random != nullptr ? random->uniform() : 0.5, &log_det));
  }
  whitening.whiten(values.data(), point);
  return log_det + whitening.log_determinant;
}

bool Coordinates::decode(const float* point, const double* given_row, const double* origins,
                         double* sampled_row) const {
  Values values;
  whitening.colour(point, values.data());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const double line = is_cartesian() ? values[i] : targets[i].map.from_normal(point[i]);
    values[i] = targets[i].axis.from_line(line, origins[i]);
    if (!std::isfinite(values[i])) return false;
  }
  return mapping.decode(values.data(), given_row, sampled_row);
}

// The keys "truth" and "reco" hold the sampled and the given objects, which a fold has the other
// way round.
Json Coordinates::store(const std::string& name, TensorFile& file) const {
  Json json{{"truth", sampled.store()}, {"reco", given.store()},    {"chart", mapping.store()},
            {"azimuth", azimuth},       {"targets", Json::array()}, {"conditions", Json::array()}};
  for (const auto& target : targets) {
    target.map.store(formatted("{}.targets.{}", name, json["targets"].size()), file);
    json["targets"].push_back({{"residual", target.residual}});
  }
  for (const auto& [feature, may_be_missing, map] : conditions) {
    map.store(formatted("{}.conditions.{}", name, json["conditions"].size()), file);
    json["conditions"].emplace_back(feature.store())["may_be_missing"] = may_be_missing;
  }
  for (const auto& set : sets) {
    json["sets"].push_back(set.objects);
    json["set_attributes"].push_back(set.attributes);
  }
  if (!thresholds.empty()) json["thresholds"] = store_thresholds(thresholds);
  store_sentinels(sentinels, json);
  if (is_cartesian()) json["whitening"] = whitening.store(name + ".whitening", file);
  if (jet_assignment.is_active()) json["dealing"] = jet_assignment.store();
  return json;
}

Coordinates Coordinates::restore(const Setting& json, const std::string& name,
                                 const TensorFile& file) {
  Coordinates c{EventSchema::restore(json["truth"]), EventSchema::restore(json["reco"])};
  require_sound(c.sampled.width() > 0, json.path());
  // Format 1 gives a generator one reco number of this name, which is always 0.
  const bool has_placeholder = c.given.find("(nothing)") != nullptr;
  if (has_placeholder) c.given = {};
  if (const auto jet_assignment = json.find("dealing")) {
    c.jet_assignment = JetAssignment::restore(*jet_assignment, c.sampled, c.given);
    c.assigned = c.jet_assignment.view_schema(c.given);
  }
  if (const auto sets = json.find("sets")) {
    const auto sizes = sets->counts(1, EventSchema::max_objects);
    const auto stored = json.find("set_attributes");
    const auto attributes =
        stored ? stored->counts(0, EventSchema::max_numbers) : Indices(sizes.size());
    require_sound(attributes.size() == sizes.size(), json.path());
    for (std::size_t i = 0; i < sizes.size(); ++i) c.sets.push_back({sizes[i], attributes[i]});
  }
  const EventSchema& view = c.view_schema();
  c.mapping = PhaseSpaceMapping::restore(json["chart"], c.sampled, view);
  c.azimuth = json["azimuth"].places(view.width(), 4);
  c.sentinels = restore_sentinels(json, view);
  if (const auto list = json.find("thresholds"))
    c.thresholds = restore_thresholds(*list, c.sampled);

  const auto axes = c.mapping.axes();
  const auto targets = json["targets"].list();
  require_sound(targets.size() == axes.size() && axes.size() <= EventSchema::max_numbers,
                json.path());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    c.targets.push_back({axes[i], targets[i]["residual"].flag(),
                         QuantileMap::restore(formatted("{}.targets.{}", name, i), file)});
  }
  if (const auto own = json.find("whitening"))
    c.whitening = Whitening::restore(*own, name + ".whitening", file, axes.size());
  for (const auto& entry : json["conditions"].list()) {
    auto feature = has_placeholder ? Feature{entry["name"].text(), Feature::Kind::constant}
                                   : Feature::restore(entry, view);
    auto map = QuantileMap::restore(formatted("{}.conditions.{}", name, c.conditions.size()), file);
    c.conditions.push_back({std::move(feature), entry["may_be_missing"].flag(), std::move(map)});
  }
  return c;
}

}  // namespace unsmear
