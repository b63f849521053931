#pragma once

#include "unsmear/spec/analysis.hpp"
#include "unsmear/spec/keys.hpp"
#include "unsmear/spec/theory.hpp"

// The tables that several methods, or `simulate`, share.

namespace unsmear {

const KeyTable<DataSpec>& data_keys();
const KeyTable<BackgroundSpec>& background_keys();
const KeyTable<CollectionSpec>& collection_keys();
/// Returns the keys of an entry of [truth] or [reco]. The level and the task decide whether it may
/// measure other objects, and whether it may have limits.
KeyTable<ObjectSpec> object_keys(bool may_measure = true, bool may_have_limits = true);

const KeyTable<TheorySpec>& theory_keys();

const KeyTable<NetworkSpec>& network_keys();
const KeyTable<TrainingSpec>& training_keys();
const KeyTable<MmdSpec>& mmd_keys();

/// Reads [network], [training] and [mmd] into an `analysis` that has its task and objects. Throws
/// InputError for settings that do not go together.
void read_networks(const Setting& card, Analysis& analysis);

}  // namespace unsmear
