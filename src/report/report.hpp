#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/base/training_record.hpp"
#include "unsmear/validate/validation.hpp"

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

/// Draws with ROOT, whose state is global: call it on one thread at a time. Throws Cancelled where
/// the monitor asks.
RenderedReport render_report(const Validation& validation, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor);

inline constexpr std::size_t most_compared_models = 6;

/// Overlays models that were validated on the same events with the same bins. `names.samples` is
/// each one's name.
RenderedReport render_comparison(std::span<const Validation> models, const ReportContext& context,
                                 bool with_pdfs, const Monitor& monitor);

}  // namespace unsmear
