#pragma once

#include <array>
#include <string>

#include "support/toy_process.hpp"
#include "unsmear/runtime/model_parts.hpp"

namespace unsmear::test {

inline std::string stored(const std::string& kind) {
  return UNSMEAR_SOURCE "/tests/models/" + kind + "_1.safetensors";
}

/// Returns the model's conditions, from the toy's objects of the same names.
inline Event conditions(const Model& model, const Dataset& toy, std::size_t e) {
  const auto reco = [&](std::size_t i) { return FourVector::load(toy.reco[e] + 4 * i); };
  auto event = model.reco_event();
  for (const auto& slot : model.given_schema().slots()) {
    if (slot.name == "jets") {
      event.set(slot.name, std::array{reco(2), reco(3)});
    } else if (slot.name == "l1" || slot.name == "l2" || slot.name == "j1" || slot.name == "j2") {
      event.set(slot.name, reco((slot.name[0] == 'j' ? 2 : 0) + (slot.name[1] == '2' ? 1 : 0)));
    } else if (slot.has_particles()) {
      event.set(slot.name, toy.truth.schema.slot(slot.name).particle(toy.truth[e]));
    }
  }
  return event;
}

}  // namespace unsmear::test
