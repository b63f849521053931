#pragma once

#include <string>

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

Json store_coordinates(const Coordinates& coordinates, const std::string& name, TensorFile& file);
Coordinates restore_coordinates(const Setting& json, const std::string& name,
                                const TensorFile& file);

inline void require_sound(bool sound, const std::string& part) {
  if (!sound) throw InputError("it is damaged: {} does not fit the rest", part);
}

}  // namespace unsmear
