#pragma once

#include <string>

#include "unsmear/jobs/jobs.hpp"
#include "unsmear/report/report.hpp"
#include "unsmear/runtime/model_file.hpp"

// The parts of `report`.

namespace unsmear {

/// Each judges its kind of model on the files of `analysis`, and adds to the context. The monitor's
/// warnings go into the context too.
RenderedReport report_unfolding(const ReportOptions& options, const Analysis& analysis,
                                ReportContext& context, const Monitor& monitor);
RenderedReport report_measurement(const ReportOptions& options, const Analysis& analysis,
                                  ReportContext& context, const Monitor& monitor);

/// Adds what every report says of its model and events. `leading_events` is their fingerprint.
void describe_test(const ReportOptions& options, const Analysis& analysis,
                   const std::map<std::string, std::string>& provenance, std::size_t events,
                   const std::string& leading_events, ReportContext& context,
                   const Monitor& monitor);

}  // namespace unsmear
