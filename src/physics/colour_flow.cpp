#include "unsmear/physics/colour_flow.hpp"

#include <algorithm>
#include <cstdlib>

namespace unsmear {

std::vector<int> colour_flow(std::span<const int> pdg, bool has_one_flow) {
  // Crossed to the final state, an incoming quark is an antiquark.
  std::vector<std::size_t> quarks, antiquarks, gluons;
  for (std::size_t i = 0; i < pdg.size(); ++i) {
    const int kind = std::abs(pdg[i]);
    if (kind >= 1 && kind <= 6) {
      ((pdg[i] > 0) == (i >= 2) ? quarks : antiquarks).push_back(i);
    } else if (kind == 21) {
      gluons.push_back(i);
    } else if (!(kind >= 11 && kind <= 16) && !(kind >= 22 && kind <= 25) &&
               !(kind >= 32 && kind <= 37)) {
      return {};
    }
  }
  if (quarks.size() != antiquarks.size()) return {};

  std::vector<int> tags(2 * pdg.size());
  int tag = 500;
  const auto connect = [&](std::size_t colour, std::size_t anticolour) {
    tags[2 * colour + (colour < 2 ? 1 : 0)] = ++tag;
    tags[2 * anticolour + (anticolour < 2 ? 0 : 1)] = tag;
  };
  if (quarks.empty() && gluons.size() == 2) {
    connect(gluons[0], gluons[1]);
    connect(gluons[1], gluons[0]);
  } else if (quarks.size() == 1 && gluons.size() == 1) {
    connect(quarks[0], gluons[0]);
    connect(gluons[0], antiquarks[0]);
  } else if (!gluons.empty() || (quarks.size() > 1 && !has_one_flow)) {
    return {};
  } else if (quarks.size() == 1) {
    connect(quarks[0], antiquarks[0]);
  } else {
    const auto generation = [&](std::size_t i) { return (std::abs(pdg[i]) + 1) / 2; };
    for (const std::size_t quark : quarks) {
      if (std::ranges::count(quarks, generation(quark), generation) != 1 ||
          std::ranges::count(antiquarks, generation(quark), generation) != 1) {
        return {};
      }
      connect(quark, *std::ranges::find(antiquarks, generation(quark), generation));
    }
  }
  return tags;
}

}  // namespace unsmear
