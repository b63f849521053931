#pragma once

#include "unsmear/common/method.hpp"

namespace unsmear {

/// Taggers that do not sculpt.
extern const Method tag_method;

/// Judges and compares taggers, as `Method::report`.
RenderedReport report_taggers(std::span<const GivenModel> models, const ReportOptions& options,
                              const Analysis& card, ReportContext& context, const Monitor& monitor);

}  // namespace unsmear
