#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/event/distinct_values.hpp"
#include "unsmear/event/rounding.hpp"
#include "unsmear/mapping/coordinates.hpp"
#include "unsmear/mapping/straight_map.hpp"

namespace unsmear {
namespace {

/// Returns the map for conditions that are a few small whole numbers already. A map's ends are the
/// training range, beyond which an event is flagged.
QuantileMap identity_map(double low, double high) { return {{low, high}, {low, high}, {1, 1}}; }

/// Returns the map for a flavour. Rounding may hide any lepton's flavour, so all three of its
/// values are always in range.
QuantileMap flavour_map(Feature::Kind kind, std::span<const double> values) {
  if (kind == Feature::Kind::lepton_flavour) return identity_map(-1, 1);
  const auto classes = distinct_values(values);
  return identity_map(classes.front().value, classes.back().value);
}

bool is_flavour(Feature::Kind kind) {
  return kind == Feature::Kind::lepton_flavour || kind == Feature::Kind::mass_class;
}

/// Returns the features' values for all events, one feature after the other, with NaN for
/// sentinels.
std::vector<double> values_of(std::span<const Feature> features, const Dataset& sample,
                              std::span<const Sentinel> sentinels) {
  if (features[0].kind == Feature::Kind::number) {
    return real_values(sample.given().schema, sample.given().values, features[0].first[0],
                       sentinels);
  }
  std::vector<double> values;
  values.reserve(features.size() * sample.size());
  for (const auto& feature : features) {
    for (std::size_t e = 0; e < sample.size(); ++e) {
      values.push_back(feature.value(sample.given()[e]));
    }
  }
  return values;
}

bool may_be_missing(const Feature& feature, std::span<const double> values) {
  return feature.kind != Feature::Kind::number &&
         std::ranges::any_of(values, [](double value) { return std::isnan(value); });
}

/// Returns the first feature, with a map that serves them all.
Coordinates::Condition fit_condition(std::span<const Feature> features, const Dataset& sample,
                                     std::span<const Sentinel> sentinels) {
  const auto values = values_of(features, sample, sentinels);
  // Half of the map's range goes by weight, and half by count. By weight alone, the light tail of a
  // spectrum would be squeezed into its end, where the network cannot tell events apart.
  double mean = 0;
  for (const double weight : sample.weights) mean += std::abs(weight);
  mean /= static_cast<double>(sample.size());
  std::vector<double> weights(values.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double size = std::abs(sample.weights[i % sample.size()]);
    weights[i] = size > 0 ? size + mean : 0;
  }
  return {features[0], may_be_missing(features[0], values),
          is_flavour(features[0].kind)
              ? flavour_map(features[0].kind, values)
              : QuantileMap::fit(values, weights, QuantileMap::PointMasses::keep_continuous)};
}

/// Gives a sentinel the stand-in that leaves its events with the usual residual, where its number
/// measures a sampled one and so is the origin of a residual.
void centre_stand_in(Sentinel& sentinel, const Coordinates& c, const Dataset& sample) {
  const auto numbers = c.mapping.all<maps::Number>();
  const auto step = std::ranges::find(numbers, Indices{sentinel.place}, &maps::Map::measured_by);
  if (step == numbers.end()) return;
  const auto real = real_values(c.given, sample.given().values, sentinel.place, c.sentinels);
  std::vector<double> truths, residuals;
  for (std::size_t e = 0; e < sample.size(); ++e) {
    const double truth = sample.sampled()[e][step->node];
    if (sentinel.matches(sample.given()[e][sentinel.place])) truths.push_back(truth);
    residuals.push_back(truth - real[e]);
  }
  const double centre = median(truths) - median(residuals);
  if (std::isnan(centre)) return;
  sentinel.stand_in = std::clamp(centre, quantile(real, 0.01), quantile(real, 0.99));
}

void add_sentinels(const Analysis& analysis, const Dataset& sample, Coordinates& c) {
  c.sentinels = find_sentinels(c.given, sample.given().values);
  // The numbers that a view adds to the card's are computed, and their zeros are real values.
  std::erase_if(c.sentinels, [&](const Sentinel& own) {
    return std::ranges::count(analysis.given(), c.given.slot_at(own.place).name,
                              &ObjectSpec::name) == 0;
  });
  for (auto& sentinel : c.sentinels) {
    centre_stand_in(sentinel, c, sample);
    const Feature indicator{.name = sentinel_name(c.given, sentinel),
                            .kind = Feature::Kind::is_sentinel,
                            .first = {sentinel.place},
                            .sentinel = sentinel.value};
    c.conditions.push_back({indicator, false, identity_map(0, 1)});
  }
}

/// Returns whether 1% of the vectors lie in a higher mass class than another 1%, beyond their
/// rounding.
bool mixes_mass_classes(std::span<const RoundedVector> vectors) {
  std::vector<double> at_least, at_most;
  for (const auto& own : vectors) {
    const double doubt = 4 * own.mass2_error + 1e-6 * own.p.e * own.p.e;
    at_least.push_back(own.p.mass2() - doubt);
    at_most.push_back(own.p.mass2() + doubt);
  }
  return mass_class_of(quantile(at_least, 0.99)) > mass_class_of(quantile(at_most, 0.01));
}

bool mixes_lepton_flavours(std::vector<Feature> features, const Dataset& sample) {
  for (auto& feature : features) feature.kind = Feature::Kind::lepton_flavour;
  const auto flavours = values_of(features, sample, {});
  const auto electrons = std::ranges::count(flavours, -1), muons = std::ranges::count(flavours, 1);
  const auto known = electrons + muons;
  return 100 * std::min(electrons, muons) > known && 2 * known > std::ranges::count(flavours, 0);
}

/// Returns what there is to learn from these features, which share a map. Of a mass that is fixed,
/// or has one value for each flavour, all but the flavour is rounding.
std::vector<Feature::Kind> telling_kinds(const std::vector<Feature>& features,
                                         const Dataset& sample) {
  if (features[0].kind != Feature::Kind::own_mass) return {features[0].kind};
  std::vector<RoundedVector> vectors;
  for (const auto& feature : features) {
    std::ranges::copy(rounded_sums(sample.given().values, sample.given().width(), feature.first),
                      std::back_inserter(vectors));
  }
  if (!fixed_mass(vectors, true)) return {Feature::Kind::own_mass};
  std::vector<Feature::Kind> kinds;
  if (mixes_mass_classes(vectors)) kinds.push_back(Feature::Kind::mass_class);
  if (mixes_lepton_flavours(features, sample)) kinds.push_back(Feature::Kind::lepton_flavour);
  return kinds;
}

/// Tells the features that hold little but rounding errors, such as a total pT that is zero, by
/// how far they move when the events are rounded once more.
class RoundingNoise {
 public:
  explicit RoundingNoise(const Dataset& sample) : width_(sample.given().width()) {
    constexpr std::size_t max_examined = 1000;
    for (std::size_t e = 0; e < sample.size(); e += sample.size() / max_examined + 1) {
      rows_.insert(rows_.end(), sample.given()[e], sample.given()[e] + width_);
    }
    moved_ = rows_;
    Random random(0);
    for (const auto& slot : sample.given().schema.slots()) {
      for (std::size_t i = 0; slot.has_particles() && i < slot.size; ++i) {
        move_particle(slot.place(i), random);
      }
    }
  }

  [[nodiscard]] bool drowns(const Feature& feature) const {
    std::vector<double> values, changes;
    for (std::size_t first = 0; first < rows_.size(); first += width_) {
      values.push_back(feature.value(&rows_[first]));
      changes.push_back(std::abs(feature.value(&moved_[first]) - values.back()));
    }
    const auto present = std::ranges::count_if(values, [](double v) { return !std::isnan(v); });
    // Pure noise has a median change of a quarter of this range.
    return present >= 20 && median(changes) > 0.1 * (quantile(values, 0.9) - quantile(values, 0.1));
  }

 private:
  void move_particle(std::size_t offset, Random& random) {
    constexpr double float_precision = 1e-7;
    const Rounding rounding(rows_, width_, offset);
    for (std::size_t first = offset; first < rows_.size(); first += width_) {
      auto p = FourVector::load(&rows_[first]);
      for (const auto& [e, px, py, pz] : rounding.shifts(p)) {
        const double size = random.normal();
        p += {size * e, size * px, size * py, size * pz};
      }
      p.store(&moved_[first]);
      for (double& value : std::span(moved_).subspan(first, 4)) {
        value *= 1 + float_precision * random.normal();
      }
    }
  }

  std::size_t width_;
  std::vector<double> rows_, moved_;
};

/// Adds the conditions of a set. Its objects share their maps, or their places would show.
void add_set(const ObjectSet& set, std::span<const Feature> features, const Dataset& sample,
             Coordinates& c) {
  const std::size_t first = c.conditions.size(), objects = set.objects,
                    object_features = set.features();
  c.conditions.resize(first + features.size());
  for (std::size_t own = 0; own < object_features; ++own) {
    std::vector<Feature> alike;
    alike.reserve(objects);
    for (std::size_t i = 0; i < objects; ++i) alike.push_back(features[i * object_features + own]);
    // An object has one place for its mass, even where that tells nothing.
    const auto kinds = telling_kinds(alike, sample);
    for (auto& feature : alike)
      feature.kind = kinds.empty() ? Feature::Kind::lepton_flavour : kinds[0];
    const auto shared = fit_condition(alike, sample, {});
    for (std::size_t i = 0; i < objects; ++i) {
      c.conditions[first + i * object_features + own] = {alike[i], shared.may_be_missing,
                                                         shared.map};
    }
  }
}

}  // namespace

void derive_conditions(const Analysis& analysis, const Dataset& sample, Coordinates& c) {
  const Process process(analysis, c.sampled, c.given);
  std::vector<Indices> sets;
  if (analysis.collections.encoding == ObjectEncoding::set) {
    sets = spare_objects(process, c.given);
    if (sets.empty()) {
      throw InputError(
          "collections.encoding is \"set\", but [reco] has no collection with objects beyond those "
          "that measure something; give \"padded\"");
    }
  }
  c.azimuth = azimuth_reference(process, c.given, sets);
  auto features = derive_features(process, c.mapping, c.given, sets);
  std::size_t first = features.size();
  for (const auto& set : sets)
    first -= c.sets.emplace_back(set.size(), c.given.slot_at(set[0]).attributes.size()).size();

  const RoundingNoise noise(sample);
  std::vector<Feature> telling;
  for (auto& feature : std::span(features).first(first)) {
    for (const auto kind : telling_kinds({feature}, sample)) {
      feature.kind = kind;
      if (is_flavour(kind) || !noise.drowns(feature)) telling.push_back(feature);
    }
  }
  // A flow needs some condition, even where every event is given the same.
  if (telling.empty() && first > 0) telling.push_back(features[0]);

  add_sentinels(analysis, sample, c);
  c.conditions.insert(c.conditions.begin(), telling.size(), {});
  for (std::size_t i = 0; i < telling.size(); ++i) {
    c.conditions[i] = fit_condition({&telling[i], 1}, sample, c.sentinels);
  }
  // A smaller sample does not teach a posterior finely enough for that to matter.
  constexpr std::size_t min_for_straight = 50'000;
  if (sample.size() >= min_for_straight &&
      std::ranges::none_of(c.given.slots(), &Slot::has_particles)) {
    for (auto& own : c.conditions) own.map = straightened(own.map);
  }
  for (const auto& set : c.sets) {
    add_set(set, std::span(features).subspan(first, set.size()), sample, c);
    first += set.size();
  }
}

void derive_cartesian_conditions(const Analysis& analysis, const Dataset& sample, Coordinates& c) {
  add_sentinels(analysis, sample, c);
  auto place = c.conditions.begin();
  for (const auto& feature : cartesian_features(c.given)) {
    const auto values = values_of({&feature, 1}, sample, c.sentinels);
    place = 1 + c.conditions.insert(place, {feature, may_be_missing(feature, values),
                                            QuantileMap::standardising(values)});
  }
}

}  // namespace unsmear
