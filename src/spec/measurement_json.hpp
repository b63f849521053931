#pragma once

#include "unsmear/spec/keys.hpp"
#include "unsmear/spec/measurement.hpp"

namespace unsmear {

const KeyTable<TheorySpec>& theory_keys();
const KeyTable<ParameterSpec>& parameter_keys();
const KeyTable<NuisanceSpec>& nuisance_keys();
const KeyTable<BackgroundSpec>& background_keys();
const KeyTable<FitSpec>& fit_keys();

/// The names of the card's tables that make a MeasurementSpec.
const std::vector<std::string>& measurement_tables();

MeasurementSpec read_measurement(const Setting& card);
void write_measurement(const MeasurementSpec& measurement, Json& card);

}  // namespace unsmear
