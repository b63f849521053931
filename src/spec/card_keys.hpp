#pragma once

#include "unsmear/spec/analysis.hpp"
#include "unsmear/spec/keys.hpp"
#include "unsmear/spec/theory.hpp"

// The tables that several methods, or `simulate`, share.

namespace unsmear {

const KeyTable<DataSpec>& data_keys();
const KeyTable<BackgroundSpec>& background_keys();
const KeyTable<CollectionSpec>& collection_keys();

const KeyTable<TheorySpec>& theory_keys();

}  // namespace unsmear
