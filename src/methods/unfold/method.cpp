#include "unsmear/unfold/method.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/config/card.hpp"
#include "unsmear/unfold/train_unfolding.hpp"

namespace unsmear {

constinit const Method unfold_method{
    .train =
        [](const Analysis& analysis, const TrainOptions& options, const Monitor& monitor) {
          SamplerTraining flows;
          return train_sampler_model(analysis, options, monitor, flows);
        },
    .for_testing =
        [](const Analysis& trained, std::span<const std::string> overrides) {
          return override_reading(trained, overrides);
        },
    .report = report_samplers,
    .facts =
        [](const GivenModel& given) {
          const auto model = given.as<Model>();
          const auto& parts = model.parts();
          Json facts = parts.provenance;
          facts["coordinates"] = parts.coordinates.targets.size();
          facts["conditions"] = parts.coordinates.conditions.size();
          facts["weights"] = count_parameters(parts.sampler);
          facts["best_step"] = parts.best_step;
          return facts;
        }};

}  // namespace unsmear
