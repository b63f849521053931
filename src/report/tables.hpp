#pragma once

#include <string>
#include <vector>

#include "unsmear/report/page.hpp"
#include "unsmear/report/report.hpp"

namespace unsmear {

/// A table of numbers around the HTML of its head's cells and of its rows.
std::string numbers_html(const std::string& head, const std::string& rows);

/// The first row is the head, and the first column names the rows. All cells are plain text.
std::string numbers_table(const std::vector<std::vector<std::string>>& rows);

/// The verdict, with the worst failures of each kind of check.
std::string verdict_html(const Verdict& verdict, std::size_t invalid_weights = 0);

/// The rule of the verdict, and a row for each check with the reason for its tolerance.
std::string checks_table(const Verdict& verdict, std::span<const Check> checks);

/// That table as the section "checks".
void add_checks(ReportPage& page, const Verdict& verdict, std::span<const Check> checks);

/// The warnings and the facts.
std::string context_html(const ReportContext& context);

/// The rules, then closure, calibration and CRPS of every observable in every region.
std::string checks_html(const Validation& validation);

/// A column for each model: its worst checks, and each featured observable's scores.
std::string comparison_html(std::span<const Validation> models);

}  // namespace unsmear
