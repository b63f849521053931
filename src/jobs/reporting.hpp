#pragma once

#include <string>

#include "unsmear/jobs/jobs.hpp"
#include "unsmear/report/report.hpp"
#include "unsmear/runtime/model_file.hpp"

// The parts of `report`.

namespace unsmear {

/// Each judges its kind of model on the test events, and adds to the context. The monitor's
/// warnings go into the context too.
RenderedReport report_unfolding(const ReportOptions& options, ReportContext& context,
                                const Monitor& monitor);
RenderedReport report_measurement(const ReportOptions& options, const Analysis& analysis,
                                  ReportContext& context, const Monitor& monitor);
RenderedReport report_taggers(const ReportOptions& options, const Analysis& analysis,
                              ReportContext& context, const Monitor& monitor);

struct NamedBytes {
  std::filesystem::path path;
  std::string bytes;
};

/// Writes the page, its JSON, its PDFs and any `more`, in folders that it makes for the last two.
/// No file gets its name before all are whole, and none may replace an input.
void write_report(const ReportOptions& options, const DataSpec& data,
                  const RenderedReport& rendered, std::span<const NamedBytes> more = {});

/// Throws InputError where an option that takes a folder names a file.
void check_folder(const char* option, const std::filesystem::path& path);

/// Adds what every report says of its model and events. `leading_events` is their fingerprint.
void describe_test(const ReportOptions& options, const Analysis& analysis,
                   const std::map<std::string, std::string>& provenance, std::size_t events,
                   const std::string& leading_events, ReportContext& context,
                   const Monitor& monitor);

}  // namespace unsmear
