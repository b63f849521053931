#pragma once

#include "unsmear/spec/analysis.hpp"
#include "unsmear/spec/keys.hpp"

// The card's [network], [training] and [mmd].

namespace unsmear {

const KeyTable<NetworkSpec>& network_keys();
const KeyTable<TrainingSpec>& training_keys();
const KeyTable<MmdSpec>& mmd_keys();

/// Reads these tables into an `analysis` that has its task and objects. Throws InputError for
/// settings that do not go together.
void read_networks(const Setting& card, Analysis& analysis);

void write_networks(const Analysis& analysis, Json& card);

}  // namespace unsmear
