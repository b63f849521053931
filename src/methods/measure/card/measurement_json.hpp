#pragma once

#include "unsmear/measure/card/measurement.hpp"
#include "unsmear/spec/card_keys.hpp"
#include "unsmear/spec/keys.hpp"

namespace unsmear {

const KeyTable<ParameterSpec>& parameter_keys();
const KeyTable<NuisanceSpec>& nuisance_keys();

const KeyTable<FitSpec>& fit_keys();

}  // namespace unsmear
