#pragma once

#include "unsmear/spec/keys.hpp"
#include "unsmear/xsec/card/cross_section.hpp"

// The tables of settings in the card of `xsec`.

namespace unsmear {

const KeyTable<CrossSectionSpec>& method_keys();
const KeyTable<CrossSectionSpec>& uncertainty_keys();
const KeyTable<CrossSectionSpec>& check_keys();
const KeyTable<CrossSectionSpec>& output_keys();

}  // namespace unsmear
