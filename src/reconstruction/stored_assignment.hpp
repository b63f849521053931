#pragma once

#include "unsmear/reconstruction/assignment_network.hpp"

// Each of these pairs puts its arrays into the file under names that start with `name`, and
// describes them in JSON. Restoring checks every index and size, and throws InputError.

namespace unsmear {

Json store_scaled(const ScaledMlp& mlp, const std::string& name, TensorFile& file);
/// The network must have so many inputs, and one output.
ScaledMlp restore_scaled(const Setting& json, const std::string& name, const TensorFile& file,
                         std::size_t inputs);

Json store_chains(const DecayChains& chains, const std::string& name, TensorFile& file);
DecayChains restore_chains(const Setting& json, const std::string& name, const TensorFile& file,
                           const Analysis& analysis, const Coordinates& coordinates);

Json store_assignment(const AssignmentNetwork& network, const std::string& name, TensorFile& file);
AssignmentNetwork restore_assignment(const Setting& json, const std::string& name,
                                     const TensorFile& file, const DecayChains& chains);

}  // namespace unsmear
