#include "unsmear/report/loss_figure.hpp"

#include <algorithm>
#include <cmath>
#include "unsmear/base/quantile.hpp"

namespace unsmear {

Figure loss_figure(const TrainingRecord& record) {
  using Style = PlotSeries::Style;
  const auto& [name, losses, best_step] = record;
  PlotSeries training{Style::line, Ink::blue, "Training"};
  PlotSeries validation{Style::line, Ink::red, "Validation"};
  std::vector<double> values;
  auto last_step = static_cast<double>(std::max<std::int64_t>(best_step, 1));
  const auto add = [&](PlotSeries& series, double step, double loss) {
    last_step = std::max(last_step, step);
    if (!(std::abs(loss) < 1e30)) return;
    series.add(step, loss);
    values.push_back(loss);
  };
  for (const auto& point : losses) {
    add(training, static_cast<double>(point.step), point.training);
    add(validation, static_cast<double>(point.step), point.validation);
  }
  for (auto* series : {&training, &validation}) {
    if (series->x.size() >= 3) continue;
    series->style = Style::points;
    series->errors.resize(series->x.size());
  }

  // The first losses may be huge, and would flatten the part that matters.
  if (values.empty()) values.push_back(0);
  const double low = std::ranges::min(values);
  const double high = std::min(std::ranges::max(values), low + 3 * (quantile(values, 0.9) - low));
  const double span = std::max(high - low, 1e-3 * std::max(std::abs(low), 1.0));
  const auto best = static_cast<double>(best_step);
  const PlotSeries kept{Style::dashed_line,
                        Ink::grey,
                        "Model kept",
                        {best, best},
                        {low - 0.1 * span, low + 0.5 * span}};

  Figure figure{"loss-" + name, "Loss curve", "Training: " + name};
  figure.x = {"Step", 0, 1.04 * last_step};
  figure.main = {{"Loss", low - 0.1 * span, low + 1.1 * span}, {training, validation, kept}};
  return figure;
}

}  // namespace unsmear
