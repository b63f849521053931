#pragma once

#include "unsmear/common/method.hpp"

namespace unsmear {

/// The matrix element method.
extern const Method measure_method;

// These are its `train` and its `report`, which takes one model at a time.
std::string train_for_measure(const Analysis& card, const TrainOptions& options,
                              const Monitor& monitor);
RenderedReport report_measurement(std::span<const GivenModel> models, const ReportOptions& options,
                                  const Analysis& card, ReportContext& context,
                                  const Monitor& monitor);

}  // namespace unsmear
