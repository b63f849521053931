#include "unsmear/mapping/phase_space.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "unsmear/base/setting.hpp"

namespace unsmear {
namespace {

const maps::Map& base_of(const Step& step) {
  return *std::visit([](const maps::Map& map) { return &map; }, step);
}

/// Returns the cut that holds for a particle in whichever place it is sorted.
ParticleCut loosest_cut(const PhaseSpaceMapping& mapping, std::size_t particle) {
  const auto group = std::ranges::find_if(
      mapping.sorted, [&](const Indices& own) { return std::ranges::count(own, particle) > 0; });
  ParticleCut loosest{particle, INFINITY, 0};
  for (const auto member : group != mapping.sorted.end() ? *group : Indices{particle}) {
    const auto cut = std::ranges::find(mapping.cuts, member, &ParticleCut::particle);
    if (cut == mapping.cuts.end()) return {particle};
    loosest.pt_min = std::min(loosest.pt_min, cut->pt_min);
    loosest.eta_max = std::max(loosest.eta_max, cut->eta_max);
  }
  return loosest;
}

// A map's `fields` are given one of these two.

struct MapWriter {
  Json& json;

  void node(const char* key, std::size_t value) { json[key] = value; }
  void number_place(const char* key, std::size_t value) { json[key] = value; }
  void nodes(const char* key, const Indices& value, std::size_t) { json[key] = value; }
  void given_particles(const char* key, const Indices& value) { json[key] = value; }
  void given_numbers(const char* key, const Indices& value) { json[key] = value; }
  void number(const char* key, double value) { json[key] = value; }
  void interval(const char* key, const Interval& value) { json[key] = interval_json(value); }
  void flag(const char* key, bool value) { json[key] = value; }
};

struct MapReader {
  const Setting& json;
  std::size_t node_count, sampled_width, given_width;

  [[nodiscard]] std::size_t index(const char* key, std::size_t size) const {
    const std::size_t value = json[key].count(0, size);
    require_sound(value < size, json.path());
    return value;
  }
  void node(const char* key, std::size_t& value) const { value = index(key, node_count); }
  void number_place(const char* key, std::size_t& value) const {
    value = index(key, sampled_width);
  }
  void nodes(const char* key, Indices& value, std::size_t min_size) const {
    value = json[key].places(node_count);
    require_sound(value.size() >= min_size, json.path());
  }
  void given_particles(const char* key, Indices& value) const {
    value = json[key].places(given_width, 4);
  }
  void given_numbers(const char* key, Indices& value) const {
    value = json[key].places(given_width);
  }
  void number(const char* key, double& value) const { value = json[key].number(0); }
  void interval(const char* key, Interval& value) const { value = json[key].interval(); }
  void flag(const char* key, bool& value) const { value = json[key].flag(); }
};

/// Returns a blank map of the kind that `type` names.
template <class... Maps>
Step step_of_type(const Setting& type, const std::variant<Maps...>&) {
  return std::array{Step(Maps())...}[type.choice({Maps::type...})];
}

}  // namespace

bool PhaseSpaceMapping::conserves_pt() const {
  return std::ranges::any_of(steps, [](const Step& step) {
    return std::visit([](const auto& map) { return map.balances; }, step);
  });
}

std::optional<double> PhaseSpaceMapping::fixed_mass(std::size_t node) const {
  for (const auto& map : all<maps::FixedMass>()) {
    if (map.node == node) return map.value;
  }
  return std::nullopt;
}

double PhaseSpaceMapping::typical_mass(std::size_t node) const {
  for (const auto& map : all<maps::Mass>()) {
    if (map.node == node) return map.value;
  }
  return fixed_mass(node).value_or(0);
}

std::vector<Axis> PhaseSpaceMapping::axes() const {
  std::vector<Axis> own;
  const auto add = [&](const auto& map) {
    own.resize(own.size() + map.size);
    map.bound(loosest_cut(*this, map.node), own.data() + own.size() - map.size);
  };
  for (const auto& step : steps) std::visit(add, step);
  return own;
}

double PhaseSpaceMapping::encode(const double* sampled, const double* given,
                                 double* coordinates) const {
  maps::Event event{.given = given, .source = sampled};
  for (std::size_t i = 0; i < particles.size(); ++i)
    event.p[i] = FourVector::load(sampled + particles[i]);
  for (std::size_t i = 0; i < sums.size(); ++i) event.p[particles.size() + i] = event.sum(sums[i]);

  double log_volume = 0;
  const auto take = [&](const auto& map) {
    log_volume += std::log(map.encode(event, coordinates));
    coordinates += map.size;
  };
  for (const auto& step : steps) std::visit(take, step);
  return log_volume;
}

bool PhaseSpaceMapping::decode(const double* coordinates, const double* given,
                               double* sampled) const {
  maps::Event event{.given = given, .result = sampled};
  const auto take = [&](const auto& map) {
    return map.decode(std::exchange(coordinates, coordinates + map.size), event);
  };
  for (const auto& step : steps) {
    if (!std::visit(take, step)) return false;
  }

  for (const auto& group : sorted) {
    for (std::size_t i = 0; i < group.size(); ++i) {
      for (std::size_t j = i + 1; j < group.size(); ++j) {
        if (event.p[group[i]].pt() < event.p[group[j]].pt())
          std::swap(event.p[group[i]], event.p[group[j]]);
      }
    }
  }
  double energy = 0;
  for (std::size_t i = 0; i < particles.size(); ++i) {
    if (!event.p[i].is_finite()) return false;
    event.p[i].store(sampled + particles[i]);
    energy += event.p[i].e;
  }
  const auto explains_energy = [&](const Step& step) {
    return !std::holds_alternative<maps::Number>(step) &&
           energy < 3 * sum_at(base_of(step).measured_by, given).e;
  };
  return (energy <= max_energy || std::ranges::any_of(steps, explains_energy)) && admits(sampled);
}

void PhaseSpaceMapping::expect(const double* given, std::span<const Sentinel> sentinels,
                               double* coordinates) const {
  const auto take = [&]<class Map>(const Map& map) {
    std::fill_n(coordinates, map.size, std::nan(""));
    if constexpr (std::is_same_v<Map, maps::Number>) {
      for (const auto place : map.measured_by)
        *coordinates = with_stand_in(sentinels, place, given[place]);
    } else if (const auto p = sum_at(map.measured_by, given); !p.is_absent()) {
      map.coordinates_of(p, coordinates);
    }
    coordinates += map.size;
  };
  for (const auto& step : steps) std::visit(take, step);
}

bool PhaseSpaceMapping::admits(const double* sampled) const {
  const auto passes = [&](const ParticleCut& cut) {
    return cut.admits(FourVector::load(sampled + particles[cut.particle]));
  };
  const auto is_in_range = [&](const Step& step) {
    const auto* number = std::get_if<maps::Number>(&step);
    return number == nullptr ||
           (sampled[number->node] >= number->range[0] && sampled[number->node] <= number->range[1]);
  };
  return std::ranges::all_of(cuts, passes) && std::ranges::all_of(steps, is_in_range);
}

double PhaseSpaceMapping::max_labellings() const {
  double count = 1;
  for (const auto& group : sorted) count *= std::tgamma(static_cast<double>(group.size() + 1));
  return std::round(count);
}

std::vector<std::vector<double>> PhaseSpaceMapping::labellings(std::span<const double> sampled,
                                                               const double* given) const {
  std::vector<std::vector<double>> rows{{sampled.begin(), sampled.end()}};
  for (const auto& group : sorted) {
    const auto is_its_decay = [&](const Step& step) {
      const auto* decay = std::get_if<maps::Decay>(&step);
      return decay != nullptr && decay->unordered && decay->daughters == group;
    };
    if (std::ranges::any_of(steps, is_its_decay)) continue;
    std::vector<std::vector<double>> exchanged;
    Indices order = group;
    std::ranges::sort(order);
    do {
      for (const auto& row : rows) {
        auto& copy = exchanged.emplace_back(row);
        for (std::size_t i = 0; i < group.size(); ++i)
          FourVector::load(&row[particles[order[i]]]).store(&copy[particles[group[i]]]);
      }
    } while (std::ranges::next_permutation(order).found);
    rows = std::move(exchanged);
  }
  if (rows.size() == 1) return rows;

  // Each particle's mass step knows what measures it.
  const auto mismatch = [&](const std::vector<double>& row) {
    double total = 0;
    for (const auto& step : steps) {
      const auto& map = base_of(step);
      const bool is_mass =
          std::holds_alternative<maps::Mass>(step) || std::holds_alternative<maps::FixedMass>(step);
      if (!is_mass || map.node >= particles.size()) continue;
      const auto measured = sum_at(map.measured_by, given);
      if (!measured.is_absent())
        total += delta_r(FourVector::load(&row[particles[map.node]]), measured);
    }
    return total;
  };
  std::iter_swap(rows.begin(), std::ranges::min_element(rows, {}, mismatch));
  return rows;
}

Json PhaseSpaceMapping::store() const {
  Json json{{"particles", particles}, {"sums", sums},          {"steps", Json::array()},
            {"sorted", sorted},       {"cuts", Json::array()}, {"most_energy", max_energy}};
  const auto write = [&](auto map) {
    MapWriter writer{json["steps"].emplace_back(Json{{"type", map.type}})};
    map.fields(writer);
  };
  for (const auto& step : steps) std::visit(write, step);
  for (const auto& cut : cuts)
    json["cuts"].push_back(
        {{"particle", cut.particle}, {"pt_min", cut.pt_min}, {"eta_max", cut.eta_max}});
  return json;
}

PhaseSpaceMapping PhaseSpaceMapping::restore(const Setting& json, const EventSchema& sampled,
                                             const EventSchema& given) {
  PhaseSpaceMapping mapping{.particles = json["particles"].places(sampled.width(), 4)};
  const std::size_t count = mapping.particles.size();
  for (const auto& sum : json["sums"].list()) mapping.sums.push_back(sum.places(count));
  const std::size_t nodes = count + mapping.sums.size();
  require_sound(nodes <= maps::Event::max_nodes, json.path());

  for (const auto& entry : json["steps"].list()) {
    MapReader reader{entry, nodes, sampled.width(), given.width()};
    auto& step = mapping.steps.emplace_back(step_of_type(entry["type"], Step()));
    std::visit([&](auto& map) { map.fields(reader); }, step);
  }
  for (const auto& group : json["sorted"].list()) mapping.sorted.push_back(group.places(count));
  require_sound(mapping.max_labellings() <= labelling_limit, json.path());
  mapping.max_energy = json["most_energy"].number(0);
  for (const auto& cut : json["cuts"].list()) {
    mapping.cuts.push_back(
        {cut["particle"].count(0, nodes), cut["pt_min"].number(), cut["eta_max"].number()});
    require_sound(mapping.cuts.back().particle < count, cut.path());
  }
  return mapping;
}

}  // namespace unsmear
