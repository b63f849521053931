#pragma once

#include <span>
#include <string>

#include "unsmear/common/given_model.hpp"
#include "unsmear/common/options.hpp"
#include "unsmear/exec/outputs.hpp"
#include "unsmear/report/report.hpp"

// What the commands that write a report share.

namespace unsmear {

struct ReportFiles {
  std::filesystem::path page;
  std::filesystem::path json;  ///< Empty for none.
  std::filesystem::path pdf;   ///< A folder; empty for none.
};

void add_report(const RenderedReport& rendered, const ReportFiles& files, OutputSet& outputs);

/// Returns the files' names without their endings, or their whole paths where those are alike.
std::vector<std::string> model_names(std::span<const GivenModel> models);

/// Returns a text such as "5000 events of train.h5".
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
