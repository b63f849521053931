#pragma once

#include <array>
#include <string>

#include "support/toy_process.hpp"
#include "unsmear/runtime/model.hpp"

namespace unsmear::test {

inline std::string stored(const std::string& kind) {
  return UNSMEAR_SOURCE "/tests/models/" + kind + "_1.safetensors";
}

/// The model's conditions, from the toy's objects of the same names.
inline Event conditions(const Model& model, const PairedSample& toy, std::size_t e) {
  const auto reco = [&](std::size_t i) { return FourVector::load(toy.reco(e) + 4 * i); };
  auto event = model.reco_event();
  for (const auto& slot : model.reco_side().slots()) {
    if (slot.name == "jets") {
      event.set(slot.name, std::array{reco(2), reco(3)});
    } else if (slot.name == "l1" || slot.name == "l2" || slot.name == "j1" || slot.name == "j2") {
      event.set(slot.name, reco((slot.name[0] == 'j' ? 2 : 0) + (slot.name[1] == '2' ? 1 : 0)));
    } else if (slot.has_particles()) {
      event.set(slot.name,
                FourVector::load(&toy.truth_rows[16 * e + toy.truth_side.slot(slot.name).offset]));
    }
  }
  return event;
}

}  // namespace unsmear::test
