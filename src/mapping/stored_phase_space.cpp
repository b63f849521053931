#include "unsmear/base/setting.hpp"
#include "unsmear/mapping/phase_space.hpp"

namespace unsmear {
namespace {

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
