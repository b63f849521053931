#pragma once

#include "unsmear/nn/encoders/attention.hpp"
#include "unsmear/reconstruction/reco_objects.hpp"

namespace unsmear {

/// Returns the objects' own features and those of their pairs. An object's include how well it
/// could complete a resonance in each role.
ObjectFeatures describe_objects(const DecayChains& chains, const RecoObjects& reco);

/// What the next role may take, once the first `chosen` roles have the objects of `earlier`.
struct RoleOptions {
  RoleOptions(const DecayChains& chains, const RecoObjects& reco, const Assignment& earlier,
              std::size_t chosen);

  std::vector<std::uint16_t> objects;  ///< The last is `no_object`.
  /// A row for each: the masses that it would make with the earlier choices, and how well the other
  /// jets could then complete its own decay and the others.
  std::vector<float> features;
  std::vector<std::uint16_t> free;       ///< The jets that no role has taken.
  std::vector<std::uint16_t> relatives;  ///< The objects so far of the role's own decay chain.
};

/// Appends a row for each decay chain of a whole assignment: its jets and masses, and what is left
/// of the event. Exchangeable chains have their features in the same places.
void describe_assignment(const DecayChains& chains, const RecoObjects& reco,
                         const Assignment& objects, std::vector<float>& features);

}  // namespace unsmear
