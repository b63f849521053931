#pragma once

#include "unsmear/spec/measurement.hpp"
#include "unsmear/spec/settings.hpp"

namespace unsmear {

/// The names of the card's tables that make a MeasurementSpec.
const std::vector<std::string>& measurement_tables();

TheorySpec read_theory(const Setting& table);
MeasurementSpec read_measurement(const Setting& card);
void write_measurement(const MeasurementSpec& measurement, Json& card);

}  // namespace unsmear
