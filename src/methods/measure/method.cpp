#include "unsmear/measure/method.hpp"

#include "unsmear/measure/measurement_model.hpp"
#include "unsmear/measure/simulated_events.hpp"

namespace unsmear {

const Method measure_method{
    .train = train_for_measure,
    .for_testing = [](const Analysis& trained, std::span<const std::string> overrides) -> Analysis {
      return as_recorded(MeasurementAnalysis(trained).overridden(overrides));
    },
    .report = report_measurement,
    .facts = [](const GivenModel& model) { return Json(model.as<MeasurementModel>().provenance); }};

}  // namespace unsmear
