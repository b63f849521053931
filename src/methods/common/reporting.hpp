#pragma once

#include <span>
#include <string>

#include "unsmear/common/given_model.hpp"
#include "unsmear/common/options.hpp"
#include "unsmear/exec/outputs.hpp"
#include "unsmear/report/report.hpp"

// These helpers serve all commands that write a report.

namespace unsmear {

struct ReportFiles {
  std::filesystem::path page;
  std::filesystem::path json;  ///< No JSON is written if this is empty.
  std::filesystem::path pdf;   ///< A folder for the plots, if they are wanted.
};

void add_report(const RenderedReport& rendered, const ReportFiles& files, OutputSet& outputs);

/// Returns the files' names without their endings, or their whole paths where those are alike.
std::vector<std::string> model_names(std::span<const GivenModel> models);

/// Returns a text such as "5000 events of train.h5".
std::string trained_on(const std::map<std::string, std::string>& provenance);

/// Warns if the test events, whose fingerprint is `leading_events`, were used in the training.
void warn_if_trained_on(const std::string& leading_events,
                        const std::map<std::string, std::string>& provenance,
                        const Monitor& monitor);

/// Sets the facts that a report gives of one model and its events.
void describe_test(const ReportOptions& options, const Analysis& analysis,
                   const std::map<std::string, std::string>& provenance, std::size_t events,
                   ReportContext& context);

}  // namespace unsmear
