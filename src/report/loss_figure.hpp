#pragma once

#include "unsmear/base/loss_curve.hpp"
#include "unsmear/report/figure.hpp"

namespace unsmear {

/// Plots a training's losses against the step. Those that are not finite are left out.
Figure loss_figure(const TrainingRecord& record);

}  // namespace unsmear
