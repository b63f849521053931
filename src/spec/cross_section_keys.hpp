#pragma once

#include "unsmear/spec/cross_section.hpp"
#include "unsmear/spec/keys.hpp"

// The tables of settings in the card of `xsec`.

namespace unsmear {

template <>
const std::vector<std::string>& spellings<UnfoldingMethod>();

const KeyTable<CrossSectionSpec>& method_keys();
const KeyTable<CrossSectionSpec>& uncertainty_keys();
const KeyTable<CrossSectionSpec>& check_keys();
const KeyTable<CrossSectionSpec>& output_keys();

}  // namespace unsmear
