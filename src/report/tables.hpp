#pragma once

#include <string>

#include "unsmear/report/report.hpp"

namespace unsmear {

/// The verdict, with the worst failures of each kind of check.
std::string verdict_html(const Verdict& verdict, std::size_t invalid_weights = 0);

/// The warnings and the facts.
std::string context_html(const ReportContext& context);

/// The rules, then closure, calibration and CRPS of every observable in every region.
std::string checks_html(const Validation& validation);

/// A column for each model: its worst checks, and each featured observable's scores.
std::string comparison_html(std::span<const Validation> models);

}  // namespace unsmear
