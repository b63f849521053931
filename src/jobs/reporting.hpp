#pragma once

#include <span>
#include <string>

#include "unsmear/jobs/given_model.hpp"
#include "unsmear/jobs/outputs.hpp"
#include "unsmear/report/report.hpp"

// The parts of `report`, and what other commands that write a report share with it.

namespace unsmear {

/// Each judges its kind of model on the test events, and adds to the context. The monitor's
/// warnings go into the context too. `analysis` is the first model's, pointed at those events.
RenderedReport report_unfolding(std::span<const GivenModel> models, const ReportOptions& options,
                                ReportContext& context, const Monitor& monitor);
RenderedReport report_measurement(const GivenModel& given, const ReportOptions& options,
                                  const Analysis& analysis, ReportContext& context,
                                  const Monitor& monitor);
RenderedReport report_taggers(std::span<const GivenModel> models, const ReportOptions& options,
                              const Analysis& analysis, ReportContext& context,
                              const Monitor& monitor);

struct ReportFiles {
  std::filesystem::path page;
  std::filesystem::path json;  ///< Empty for none.
  std::filesystem::path pdf;   ///< A folder; empty for none.
};

void add_report(const RenderedReport& rendered, const ReportFiles& files, OutputSet& outputs);

/// The files' names without their endings, or their whole paths where those are alike.
std::vector<std::string> model_names(std::span<const GivenModel> models);

/// Such as "5000 events of train.h5".
std::string trained_on(const std::map<std::string, std::string>& provenance);

/// `leading_events` is the test events' fingerprint.
void warn_if_trained_on(const std::string& leading_events,
                        const std::map<std::string, std::string>& provenance,
                        const Monitor& monitor);

/// Sets the facts that a report gives of one model and its events.
void describe_test(const ReportOptions& options, const Analysis& analysis,
                   const std::map<std::string, std::string>& provenance, std::size_t events,
                   ReportContext& context);

}  // namespace unsmear
