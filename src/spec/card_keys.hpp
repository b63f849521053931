#pragma once

#include "unsmear/spec/analysis.hpp"
#include "unsmear/spec/keys.hpp"
#include "unsmear/spec/theory.hpp"

// The tables that several methods, or `simulate`, share.

namespace unsmear {

const KeyTable<DataSpec>& data_keys();
const KeyTable<BackgroundSpec>& background_keys();
const KeyTable<CollectionSpec>& collection_keys();

/// What an entry of [truth] or [reco] may have, which its level and the task decide.
struct ObjectRights {
  bool measures = true, limits = true, attributes = true;
};
KeyTable<ObjectSpec> object_keys(ObjectRights may = {});

const KeyTable<TheorySpec>& theory_keys();

const KeyTable<NetworkSpec>& network_keys();
const KeyTable<TrainingSpec>& training_keys();

/// Throws the InputError "SETTING needs NEED" unless the condition holds.
inline void require(bool holds, std::string_view setting, std::string_view need) {
  if (!holds) throw InputError("{} needs {}", setting, need);
}

/// Reads [network] and [training] into an `analysis` that has its task and objects. Throws
/// InputError for settings that do not go together.
void read_networks(const Setting& card, Analysis& analysis);

}  // namespace unsmear
