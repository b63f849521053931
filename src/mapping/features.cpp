#include "unsmear/mapping/features.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>

#include "unsmear/base/setting.hpp"
#include "unsmear/event/sentinels.hpp"
#include "unsmear/mapping/rest_frame.hpp"

namespace unsmear {

namespace {

double in_expected_frame(const Feature& feature, const FourVector& a, const FourVector& b,
                         const double* given) {
  using Kind = Feature::Kind;
  const auto pair = a + b;
  const auto transverse =
      feature.recoil.empty() ? pair : FourVector{} - sum_at(feature.recoil, given);
  const RestFrame frame(FourVector::from_px_py_rapidity_m(transverse.px, transverse.py,
                                                          pair.rapidity(), feature.mass),
                        feature.mass);
  if (feature.kind == Kind::log_rest_energy) return std::log(std::abs(frame.into(a).e) + 1);
  const MeasuredDecay decay(frame, a, b);
  const auto flight = ThreeVector{transverse.px, transverse.py, 0}.unit({});
  switch (feature.kind) {
    case Kind::acollinearity_along:
      return decay.acollinearity.dot(decay.first);
    case Kind::acollinearity_across:
      return decay.acollinearity.dot(decay.second);
    case Kind::axis_along_beam:
      return decay.axis.z;
    case Kind::axis_along_flight:
      return decay.axis.dot(flight);
    default:
      return decay.axis.cross(flight).z;
  }
}

/// Tells electrons from muons. A rounded mass rarely falls into the narrow windows that float32
/// needs. Above 113 GeV these would meet.
double lepton_flavour(const FourVector& p) {
  constexpr double muon_mass2 = 0.10566 * 0.10566;
  const double window = 5e-4 + 3.5e-7 * p.e * p.e;
  if (window > 5e-3) return 0;
  return std::abs(p.mass2()) < window ? -1 : std::abs(p.mass2() - muon_mass2) < window ? 1 : 0;
}

/// Adds how well each decay fits. A network would need far more events to find these relations by
/// itself, and they set the width of the posterior.
void add_decay_features(const Process& process, const PhaseSpaceMapping& mapping,
                        std::vector<Feature>& features) {
  using Kind = Feature::Kind;
  for (const auto& decay : mapping.all<maps::Decay>()) {
    if (decay.measured_by.empty() || decay.sibling_measured_by.empty()) continue;
    const auto name = decay.node < process.nodes.size() ? process.nodes[decay.node].name : "a pair";
    Feature feature{"the decay kinematics of " + name, Kind::log_rest_energy,
                    decay.sibling_measured_by, decay.measured_by};
    feature.mass = std::max(mapping.typical_mass(decay.node), 0.1);
    for (const auto& step : mapping.all<maps::Recoil>()) {
      const auto is_measured = [&](std::size_t node) {
        return !process.nodes[node].measured_by.empty();
      };
      if (step.node != decay.node || !std::ranges::all_of(step.others, is_measured)) continue;
      for (const auto node : step.others) {
        std::ranges::copy(process.nodes[node].measured_by, std::back_inserter(feature.recoil));
      }
    }
    features.push_back(feature);
    std::swap(feature.first, feature.second);
    for (const auto kind :
         {Kind::log_rest_energy, Kind::acollinearity_along, Kind::acollinearity_across,
          Kind::axis_along_beam, Kind::axis_along_flight, Kind::axis_across_flight}) {
      feature.kind = kind;
      features.push_back(feature);
    }
  }
}

/// Returns the plain numbers and the sizes of collections. `names` receives each four-vector's
/// name, by offset.
std::vector<Feature> plain_features(const EventSchema& given,
                                    std::map<std::size_t, std::string>& names) {
  using Kind = Feature::Kind;
  std::vector<Feature> features;
  for (const auto& slot : given.slots()) {
    const bool single = slot.kind == Slot::Kind::particle || slot.kind == Slot::Kind::number;
    for (std::size_t i = 0; i < slot.size; ++i) {
      const auto name = single ? slot.name : formatted("{}[{}]", slot.name, i);
      if (slot.has_particles()) {
        names[slot.place(i)] = name;
      } else {
        features.push_back({name, Kind::number, {slot.place(i)}});
      }
    }
    if (slot.kind == Slot::Kind::collection) {
      features.push_back({formatted("count({})", slot.name), Kind::number, {slot.count_place()}});
    }
  }
  // A network needs some input, and a generator is given nothing.
  if (given.width() == 0) features.push_back({"a constant", Kind::constant});
  return features;
}

void add_attributes(const EventSchema& given, std::size_t offset, const std::string& name,
                    std::vector<Feature>& features) {
  const Slot& slot = given.slot_at(offset);
  for (std::size_t a = 0; a < slot.attributes.size(); ++a) {
    features.push_back(
        {.name = attribute_name(name, slot.attributes[a]),
         .kind = Feature::Kind::attribute,
         .first = {offset},
         .attribute = slot.attribute_place((offset - slot.offset) / slot.stride(), a)});
  }
}

bool is_in(const std::vector<Indices>& sets, std::size_t offset) {
  return std::ranges::any_of(
      sets, [&](const Indices& set) { return std::ranges::count(set, offset) > 0; });
}

}  // namespace

double Feature::value(const double* given) const {
  if (kind == Kind::constant) return 0;
  if (kind == Kind::number) return given[first[0]];
  if (kind == Kind::is_sentinel)
    return Sentinel{first[0], sentinel}.matches(given[first[0]]) ? 1 : 0;
  const auto a = sum_at(first, given);
  const auto b = second.empty() ? FourVector{1, 1, 0, 0} : sum_at(second, given);
  if (a.is_absent() || b.is_absent()) return std::nan("");
  switch (kind) {
    case Kind::attribute:
      return given[attribute];
    case Kind::energy:
      return a.e;
    case Kind::px:
      return a.px;
    case Kind::py:
      return a.py;
    case Kind::pz:
      return a.pz;
    case Kind::log_pt:
      return std::log(a.pt() + 1);
    case Kind::eta:
      return a.eta();
    case Kind::rapidity:
      return a.rapidity();
    case Kind::cos_phi:
      return (a.px * b.px + a.py * b.py) / std::max(a.pt() * b.pt(), 1e-18);
    case Kind::sin_phi:
      return (a.py * b.px - a.px * b.py) / std::max(a.pt() * b.pt(), 1e-18);
    case Kind::own_mass:
      // So small a mass is mostly rounding, which depends on how the file stores four-vectors. Up
      // to 120 GeV even float32 tells an electron from a muon.
      if (a.mass2() < 0.09 + 1e-6 * a.e * a.e) {
        return a.e > 120 ? 0.05 : a.mass2() < 0.0056 ? 0 : 0.1;
      }
      return std::log(a.mass() + 1);
    case Kind::lepton_flavour:
      return lepton_flavour(a);
    case Kind::mass_class:
      return mass_class_of(a.mass2());
    case Kind::delta_eta:
      return a.eta() - b.eta();
    case Kind::log_delta_r:
      return std::log(delta_r(a, b) + 0.01);
    case Kind::log_mass:
      return std::log(a.mass() + 1);
    default:
      return in_expected_frame(*this, a, b, given);
  }
}

Json Feature::store() const {
  Json json{{"name", name},     {"type", spelling(kind)}, {"first", first},
            {"second", second}, {"mass", mass},           {"recoil", recoil}};
  if (kind == Kind::is_sentinel) json["sentinel"] = sentinel;
  if (kind == Kind::attribute) json["attribute"] = attribute;
  return json;
}

Feature Feature::restore(const Setting& json, const EventSchema& given) {
  Feature own{json["name"].text(), json["type"].choice<Kind>()};
  const bool reads_number = own.kind == Kind::number || own.kind == Kind::is_sentinel;
  own.first = json["first"].places(given.width(), reads_number ? 1 : 4);
  own.second = json["second"].places(given.width(), 4);
  own.mass = json["mass"].number(0);
  own.recoil = json["recoil"].places(given.width(), 4);
  if (own.kind == Kind::is_sentinel) own.sentinel = json["sentinel"].number(-DBL_MAX, DBL_MAX);
  if (own.kind == Kind::attribute) {
    require_sound(given.width() > 0, json.path());
    own.attribute = json["attribute"].count(0, given.width() - 1);
  }
  require_sound(own.first.empty() == (own.kind == Kind::constant), json.path());
  return own;
}

std::vector<Indices> spare_objects(const Process& process, const EventSchema& given) {
  std::vector<Indices> measuring, sets;
  measuring.reserve(process.nodes.size());
  for (const auto& node : process.nodes) measuring.push_back(node.measured_by);
  for (const auto& slot : given.slots()) {
    Indices spare;
    for (std::size_t i = 0; slot.kind == Slot::Kind::collection && i < slot.size; ++i) {
      if (!is_in(measuring, slot.place(i))) spare.push_back(slot.place(i));
    }
    if (!spare.empty()) sets.push_back(spare);
  }
  return sets;
}

Indices azimuth_reference(const Process& process, const EventSchema& given,
                          const std::vector<Indices>& sets) {
  for (const auto root : process.roots) {
    if (!process.nodes[root].measured_by.empty()) return process.nodes[root].measured_by;
  }
  const auto slot = std::ranges::find_if(given.slots(), [&](const Slot& own) {
    return own.has_particles() && !is_in(sets, own.offset);
  });
  return slot != given.slots().end() ? Indices{slot->offset} : Indices{};
}

std::vector<Feature> cartesian_features(const EventSchema& given) {
  using enum Feature::Kind;
  std::map<std::size_t, std::string> names;
  auto features = plain_features(given, names);
  for (const auto& [offset, name] : names) {
    for (const auto& [function, kind] :
         {std::pair{"energy", energy}, {"px", px}, {"py", py}, {"pz", pz}}) {
      features.push_back({formatted("{}({})", function, name), kind, {offset}});
    }
    add_attributes(given, offset, name, features);
  }
  return features;
}

std::vector<Feature> derive_features(const Process& process, const PhaseSpaceMapping& mapping,
                                     const EventSchema& given, const std::vector<Indices>& sets) {
  using Kind = Feature::Kind;
  const Indices zero = azimuth_reference(process, given, sets);
  std::map<std::size_t, std::string> names;
  auto features = plain_features(given, names);

  const auto add = [&](const char* function, Kind kind, const Indices& first,
                       const Indices& second = {}) {
    if (std::ranges::any_of(features, [&](const Feature& f) {
          return f.kind == kind && f.first == first && f.second == second;
        })) {
      return;
    }
    const auto label = [&](const Indices& offsets) {
      std::vector<std::string> parts;
      for (const auto offset : offsets) parts.push_back(names[offset]);
      return join(parts, " + ");
    };
    features.push_back(
        {formatted("{}({}{}{})", function, label(first), second.empty() ? "" : ", ", label(second)),
         kind, first, second});
  };
  const auto add_azimuth = [&](const Indices& offsets, const Indices& origin) {
    // The detector need not be symmetric in azimuth, so the reference keeps its own.
    const bool absolute = offsets == origin;
    add(absolute ? "phi" : "delta_phi", Kind::cos_phi, offsets, absolute ? Indices{} : origin);
    add(absolute ? "phi" : "delta_phi", Kind::sin_phi, offsets, absolute ? Indices{} : origin);
  };
  const auto add_particle = [&](std::size_t offset) {
    add("pt", Kind::log_pt, {offset});
    if (!given.slot_at(offset).is_transverse) {
      add("eta", Kind::eta, {offset});
      add("mass", Kind::own_mass, {offset});
    }
    add_azimuth({offset}, zero);
    add_attributes(given, offset, names[offset], features);
  };
  const auto add_sum = [&](const Indices& offsets) {
    if (offsets.size() < 2) return;
    add("mass", Kind::log_mass, offsets);
    add("pt", Kind::log_pt, offsets);
    add("rapidity", Kind::rapidity, offsets);
    add_azimuth(offsets, zero);
    if (offsets.size() > 2) return;
    add("delta_eta", Kind::delta_eta, {offsets[0]}, {offsets[1]});
    add("delta_r", Kind::log_delta_r, {offsets[0]}, {offsets[1]});
  };

  for (const auto& [offset, name] : names) {
    if (!is_in(sets, offset)) add_particle(offset);
  }

  Indices event;
  for (const auto& node : process.nodes) add_sum(node.measured_by);
  for (const auto root : process.roots) {
    std::ranges::copy(process.nodes[root].measured_by, std::back_inserter(event));
  }
  add_sum(event);
  // Any two of the leading jets may be the ones from a decay.
  for (const auto& slot : given.slots()) {
    const std::size_t leading =
        slot.kind == Slot::Kind::collection ? std::min<std::size_t>(slot.size, 4) : 0;
    for (std::size_t j = 1; j < leading && !is_in(sets, slot.place(j)); ++j) {
      for (std::size_t i = 0; i < j; ++i) {
        add("mass", Kind::log_mass, {slot.place(i), slot.place(j)});
      }
    }
  }
  add_decay_features(process, mapping, features);
  for (const auto& set : sets) std::ranges::for_each(set, add_particle);
  return features;
}

}  // namespace unsmear
