#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "unsmear/base/loss_curve.hpp"
#include "unsmear/base/monitor.hpp"
#include "unsmear/stats/check.hpp"

namespace unsmear {

/// What a report says besides the validation. All text is shown as text.
struct ReportContext {
  std::string title;
  std::vector<std::pair<std::string, std::string>> facts;  ///< Model, file, event counts, settings.
  std::vector<std::string> warnings;
  std::vector<TrainingRecord> trainings;
};

struct NamedPdf {
  std::string name;  ///< Such as "histogram-m_W.pdf": no folder, and unique even ignoring case.
  std::string bytes;
};

struct RenderedReport {
  std::string html;
  std::string json;            ///< The validation, the context and the loss curve.
  std::vector<NamedPdf> pdfs;  ///< One for each plot, if asked for.
  std::string verdict;         ///< In one line.
};

}  // namespace unsmear
