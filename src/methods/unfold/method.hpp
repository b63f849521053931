#pragma once

#include "unsmear/common/method.hpp"

namespace unsmear {

class SamplerTraining;

/// Unfoldings, folds and generators by a flow.
extern const Method unfold_method;

/// Does `Method::train` for any kind of sampler.
std::string train_sampler_model(Analysis analysis, const TrainOptions& options,
                                const Monitor& monitor, SamplerTraining& training);

/// Does `Method::report` for any kind of sampler.
RenderedReport report_samplers(std::span<const GivenModel> models, const ReportOptions& options,
                               const Analysis& analysis, ReportContext& context,
                               const Monitor& monitor);

}  // namespace unsmear
