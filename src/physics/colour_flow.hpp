#pragma once

#include <span>
#include <vector>

namespace unsmear {

/// Returns a colour and an anticolour tag for each of a subprocess's particles, the two incoming
/// ones first. It is empty unless the Standard Model's flavours leave one flow: no coloured
/// particle, two gluons, or one quark line with at most one gluon.
///
/// `has_one_flow` says that the amplitude has a single colour structure. Several quark lines then
/// exchange no colour, and are known if they can be joined within the generations in only one way.
std::vector<int> colour_flow(std::span<const int> pdg, bool has_one_flow = false);

}  // namespace unsmear
