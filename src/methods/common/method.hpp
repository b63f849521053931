#pragma once

#include <span>
#include "unsmear/base/json_fwd.hpp"
#include "unsmear/common/given_model.hpp"
#include "unsmear/common/options.hpp"
#include "unsmear/report/report.hpp"

namespace unsmear {

/// What `train`, `report` and `inspect` ask of the method that serves a task. Each method defines
/// one, and jobs/methods.cpp lists them.
struct Method {
  /// Reads the events, trains, and returns the model file's bytes.
  std::string (*train)(const Analysis& analysis, const TrainOptions& options,
                       const Monitor& monitor);

  /// Returns a trained model's card with the overrides applied, as its test events are read.
  Analysis (*for_testing)(const Analysis& trained, std::span<const std::string> overrides);

  /// Judges the models on the test events, and adds to the context. `analysis` is the first
  /// model's, pointed at those events.
  RenderedReport (*report)(std::span<const GivenModel> models, const ReportOptions& options,
                           const Analysis& analysis, ReportContext& context,
                           const Monitor& monitor);

  /// Returns what `inspect` says of a model beside its card.
  Json (*facts)(const GivenModel& model);
};

}  // namespace unsmear
