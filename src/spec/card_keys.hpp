#pragma once

#include "unsmear/spec/keys.hpp"

// The card's [data] and [collections].

namespace unsmear {

const KeyTable<DataSpec>& data_keys();
const KeyTable<CollectionSpec>& collection_keys();

}  // namespace unsmear
