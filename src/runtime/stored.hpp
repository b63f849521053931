#pragma once

#include <string>

#include "unsmear/base/loss_curve.hpp"
#include "unsmear/events/coordinates.hpp"
#include "unsmear/runtime/networks.hpp"
#include "unsmear/runtime/tensor_file.hpp"
#include "unsmear/spec/settings.hpp"

// The parts of a model file. Each `store` returns the part's JSON and puts its arrays into `file`
// under names that start with `name`. Each `restore` checks every index and size that it reads, so
// that no file can make the runtime reach outside an array.

namespace unsmear {

Json store_flow(const Flow& flow, const std::string& name, TensorFile& file);
Flow restore_flow(const Setting& json, const std::string& name, const TensorFile& file);

Json store_mlp(const Mlp& mlp, const std::string& name, TensorFile& file);
Mlp restore_mlp(const Setting& json, const std::string& name, const TensorFile& file);

Json store_losses(const LossCurve& losses);
LossCurve restore_losses(const Setting& json);

Json store_side(const Side& side);
Side restore_side(const Setting& json);

/// Under the key "sentinels" of `parent`, if there are any.
void store_sentinels(std::span<const Sentinel> sentinels, Json& parent);
std::vector<Sentinel> restore_sentinels(const Setting& parent, const Side& side);

void store_map(const QuantileMap& map, const std::string& name, TensorFile& file);
QuantileMap restore_map(const std::string& name, const TensorFile& file);

/// Places in a row or list of `size`, with room for `width` values at each.
Indices places(const Setting& json, std::size_t size, std::size_t width = 1);

Json store_coordinates(const Coordinates& coordinates, const std::string& name, TensorFile& file);
Coordinates restore_coordinates(const Setting& json, const std::string& name,
                                const TensorFile& file);

inline void require_sound(bool sound, const std::string& part) {
  if (!sound) throw InputError("it is damaged: {} does not fit the rest", part);
}

}  // namespace unsmear
