#include "unsmear/mapping/thresholds.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "unsmear/base/setting.hpp"
#include "unsmear/event/process.hpp"
#include "unsmear/event/repeated_events.hpp"

namespace unsmear {
namespace {

/// A cut that has taken about `lost` events off an exponential tail, and the log likelihood ratio
/// that proves it. A normal or a heavier tail passes one of these in less than 10⁻³ of all samples.
struct CutHypothesis {
  std::size_t lost;
  double evidence;
};
constexpr std::array<CutHypothesis, 4> cut_hypotheses{{{10, 6.5}, {20, 9}, {40, 16}, {80, 32}}};
constexpr std::size_t extreme_events = 4 * cut_hypotheses.back().lost + 1;

/// Returns whether the values, of which `extremes` are the outermost in order, end at a sharp edge.
/// In an exponential tail the i-th spacing from the end is exponential with a mean ∝ 1 / i. If a
/// cut has taken m events off, that mean is ∝ 1 / (i + m), so the last events are not the farthest
/// apart.
bool ends_sharply(std::span<const double> extremes, std::size_t events) {
  return std::ranges::any_of(cut_hypotheses, [&](const CutHypothesis& cut) {
    const std::size_t spacings = 4 * cut.lost;
    if (4 * spacings > events) return false;
    double as_tail = 0, as_cut = 0, log_ratio = 0, widest = 0;
    std::size_t steps = 0;
    for (std::size_t i = 1; i <= spacings; ++i) {
      const double spacing = std::abs(extremes[i] - extremes[i - 1]);
      const auto rank = static_cast<double>(i), shifted = static_cast<double>(i + cut.lost);
      as_tail += rank * spacing;
      as_cut += shifted * spacing;
      log_ratio += std::log(shifted / rank);
      widest = std::max(widest, spacing);
      steps += spacing > 0 ? 1 : 0;
    }
    // A small population beyond a gap would look dense against it. Rounding makes few, wide steps.
    if (steps > 3 && 2 * widest > std::abs(extremes[spacings] - extremes[0])) return false;
    return as_cut == 0 ||
           log_ratio + static_cast<double>(spacings) * std::log(as_tail / as_cut) > cut.evidence;
  });
}

template <class Order>
std::vector<double> extremes_of(std::span<const double> values, Order order) {
  std::vector<double> extremes(std::min(values.size(), extreme_events));
  std::ranges::partial_sort_copy(values, extremes, order);
  return extremes;
}

/// What a kinematic variable cannot fall below, given the particles' masses and lowest pT.
class NaturalMinima {
 public:
  NaturalMinima(const PhaseSpaceMapping& mapping, const Dataset& sample)
      : masses_(sample.sampled().width()), pts_(masses_.size(), INFINITY) {
    for (std::size_t i = 0; i < mapping.particles.size(); ++i)
      masses_[mapping.particles[i]] = mapping.fixed_mass(i).value_or(0);
    for (std::size_t e = 0; e < sample.size(); ++e) {
      for (const auto offset : mapping.particles) {
        pts_[offset] = std::min(pts_[offset], FourVector::load(sample.sampled()[e] + offset).pt());
      }
    }
  }

  [[nodiscard]] double of(const Quantity& quantity) const {
    using enum Quantity::Kind;
    if (quantity.kind == number || quantity.kind == eta) return whole_line[0];
    double least = 0;
    for (const auto offset : quantity.offsets) {
      if (quantity.kind == mass) least += masses_[offset];
      if (quantity.kind == energy) least += std::hypot(masses_[offset], pts_[offset]);
      if (quantity.kind == scalar_pt) least += pts_[offset];
      if (quantity.kind == leading_pt) least = std::max(least, pts_[offset]);
    }
    return least;
  }

 private:
  std::vector<double> masses_, pts_;  ///< By offset.
};

Interval range_kept(Quantity::Kind kind, std::span<const double> values, double natural_minimum) {
  using enum Quantity::Kind;
  // So few events may share a sign by chance.
  constexpr std::size_t min_events = 50;
  if (values.size() < min_events) return whole_line;
  const auto low = extremes_of(values, std::less()), high = extremes_of(values, std::greater());
  if (low[0] == high[0]) return whole_line;
  // A constraint that is no part of the phase-space mapping leaves a range that no sample would
  // hit.
  const std::size_t inner = std::min(low.size() - 1, values.size() / 10);
  if (kind != number && high[inner] - low[inner] <= 1e-3 * std::abs(high[inner])) return whole_line;
  // Where η is symmetric, |η| tells the same with twice the events.
  if (kind == eta && std::abs(high[0] + low[0]) < 0.02 * (high[0] - low[0])) return whole_line;

  Interval range = whole_line;
  if (kind == number && low[0] >= 0) range[0] = 0;
  if (kind == number && high[0] <= 0) range[1] = 0;
  // Fractions and cosines come close to ±1, however thinly, and never pass it.
  if (kind == number && low[0] >= -1 && high[0] <= 1) {
    if (low[0] < -0.9) range[0] = -1;
    if (high[0] > 0.9) range[1] = 1;
  }
  const bool starts_naturally = low[0] - natural_minimum <= low[20] - low[0];
  if (!starts_naturally && ends_sharply(low, values.size())) range[0] = low[0];
  if (ends_sharply(high, values.size())) range[1] = high[0];
  return range;
}

/// Returns the variables of each particle, resonance and pair, and of the whole event.
std::vector<Quantity> kinematic_candidates(const Process& process,
                                           const PhaseSpaceMapping& mapping) {
  using enum Quantity::Kind;
  const bool is_balanced = mapping.conserves_pt();
  std::vector<Quantity> all;
  std::vector<Indices> systems;
  const auto add_system = [&](const std::string& name, Indices particles, bool has_fixed_mass) {
    std::ranges::sort(particles);
    if (particles.empty() || std::ranges::count(systems, particles) > 0) return;
    systems.push_back(particles);
    Indices offsets;
    for (const auto particle : particles) offsets.push_back(process.offsets[particle]);
    const auto add = [&](Quantity::Kind kind, std::string text) {
      all.push_back({std::move(text), kind, offsets});
    };
    const bool is_at_rest = is_balanced && offsets.size() == process.offsets.size();
    if (!is_at_rest) add(pt, formatted("pt({})", name));
    if (!has_fixed_mass) add(mass, formatted("mass({})", name));
    if (offsets.size() == 1) {
      add(energy, formatted("energy({})", name));
      if (is_at_rest) return;
      add(abs_eta, formatted("abs(eta({}))", name));
      add(eta, formatted("eta({})", name));
      return;
    }
    add(abs_rapidity, formatted("abs(rapidity({}))", name));
    add(leading_pt, formatted("the leading pT in {}", name));
    add(scalar_pt, formatted("the scalar sum of pT in {}", name));
    if (offsets.size() > 2) return;
    const auto pair = process.nodes[particles[0]].name + ", " + process.nodes[particles[1]].name;
    add(delta_r, formatted("delta_r({})", pair));
    add(abs_delta_eta, formatted("abs(delta_eta({}))", pair));
  };
  for (std::size_t i = 0; i < process.nodes.size(); ++i) {
    add_system(process.nodes[i].name, process.nodes[i].particles,
               mapping.fixed_mass(i).has_value());
  }
  Indices event(process.offsets.size());
  std::iota(event.begin(), event.end(), 0);
  for (const auto j : event) {
    for (std::size_t i = 0; i < j; ++i) {
      add_system(process.nodes[i].name + " + " + process.nodes[j].name, {i, j}, false);
    }
  }
  add_system("all particles", event, false);
  return all;
}

}  // namespace

bool Threshold::admits(const double* sampled) const {
  const double value = quantity.value(sampled);
  return value >= range[0] && value <= range[1];
}

std::string Threshold::text() const {
  if (std::isinf(range[1])) return formatted("{} >= {:.4g}", quantity.name, range[0]);
  if (std::isinf(range[0])) return formatted("{} <= {:.4g}", quantity.name, range[1]);
  return formatted("{:.4g} <= {} <= {:.4g}", range[0], quantity.name, range[1]);
}

std::vector<Threshold> find_thresholds(const Analysis& analysis, const PhaseSpaceMapping& mapping,
                                       const Dataset& sample) {
  const EventSchema& schema = sample.sampled().schema;
  std::vector<Threshold> all;
  for (const auto place : schema.number_places()) {
    all.push_back({{schema.name_at(place), Quantity::Kind::number, {place}}});
  }
  for (auto& quantity :
       kinematic_candidates(Process(analysis, schema, sample.given().schema), mapping)) {
    all.push_back({std::move(quantity)});
  }
  // The copies of the last event would look like an edge.
  const auto firsts = first_copies(schema, sample.sampled().values);
  const auto numbers = mapping.all<maps::Number>();
  const NaturalMinima minima(mapping, sample);
  for (auto& [quantity, range] : all) {
    std::vector<double> values;
    values.reserve(sample.size());
    for (std::size_t e = 0; e < sample.size(); ++e) {
      if (!firsts.empty() && firsts[e] != e) continue;
      if (const double value = quantity.value(sample.sampled()[e]); !std::isnan(value)) {
        values.push_back(value);
      }
    }
    range = range_kept(quantity.kind, values, minima.of(quantity));
    const bool is_number = quantity.kind == Quantity::Kind::number;
    const auto step = std::ranges::find(numbers, quantity.offsets[0], &maps::Map::node);
    const Interval given = is_number && step != numbers.end() ? step->range : whole_line;
    // A point mass on the edge comes back from other coordinates only to within rounding.
    const bool is_exact = is_number && given == whole_line;
    for (const std::size_t end : {0, 1}) {
      const double outwards = end == 0 ? -1 : 1;
      if (outwards * range[end] >= std::min(outwards * given[end], 1e299))
        range[end] = whole_line[end];
      if (!is_exact) range[end] += outwards * 1e-10 * (std::abs(range[end]) + 1e-3);
    }
  }
  std::erase_if(all, [](const Threshold& own) { return own.range == whole_line; });
  return all;
}

bool keeps_thresholds(std::span<const Threshold> thresholds, const double* sampled) {
  return std::ranges::all_of(thresholds, [&](const Threshold& own) { return own.admits(sampled); });
}

void clamp_numbers(std::span<const Threshold> thresholds, double* sampled) {
  for (const auto& [quantity, range] : thresholds) {
    if (quantity.kind != Quantity::Kind::number) continue;
    sampled[quantity.offsets[0]] = std::clamp(sampled[quantity.offsets[0]], range[0], range[1]);
  }
}

Json store_thresholds(std::span<const Threshold> thresholds) {
  Json all = Json::array();
  for (const auto& [quantity, range] : thresholds) {
    all.push_back({{"name", quantity.name},
                   {"type", spelling(quantity.kind)},
                   {"offsets", quantity.offsets},
                   {"range", interval_json(range)}});
  }
  return all;
}

std::vector<Threshold> restore_thresholds(const Setting& json, const EventSchema& sampled) {
  std::vector<Threshold> all;
  for (const auto& entry : json.list()) {
    const auto kind = entry["type"].choice<Quantity::Kind>();
    auto offsets = entry["offsets"].places(sampled.width(), kind == Quantity::Kind::number ? 1 : 4);
    require_sound(!offsets.empty(), entry.path());
    all.push_back({{entry["name"].text(), kind, std::move(offsets)}, entry["range"].interval()});
  }
  return all;
}

}  // namespace unsmear
