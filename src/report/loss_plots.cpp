#include "unsmear/report/loss_plots.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {
namespace {

using Style = PlotSeries::Style;

Figure loss_figure(const TrainingRecord& record) {
  const auto& [name, losses, best_step] = record;
  PlotSeries training{Style::line, Ink::blue, plain_text("Training")};
  PlotSeries validation{Style::line, Ink::red, plain_text("Validation")};
  std::vector<double> values;
  auto last_step = static_cast<double>(std::max<std::int64_t>(best_step, 1));
  const auto add = [&](PlotSeries& series, double step, double loss) {
    last_step = std::max(last_step, step);
    if (!(std::abs(loss) < 1e30)) return;
    series.x.push_back(step);
    series.y.push_back(loss);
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
  std::ranges::sort(values);
  const double low = values.front();
  const double high = std::min(values.back(), low + 3 * (values[values.size() * 9 / 10] - low));
  const double span = std::max(high - low, 1e-3 * std::max(std::abs(low), 1.0));
  const auto best = static_cast<double>(best_step);

  Figure figure{"loss-" + name, "Loss curve", plain_text("Training: " + name)};
  figure.x = {plain_text("Step"), 0, 1.04 * last_step};
  figure.main = {{plain_text("Loss"), low - 0.1 * span, low + 1.1 * span},
                 {training,
                  validation,
                  {Style::dashed_line,
                   Ink::grey,
                   plain_text("Model kept"),
                   {best, best},
                   {low - 0.1 * span, low + 0.5 * span}}}};
  return figure;
}

}  // namespace

std::vector<PagePlot> loss_plots(const ReportContext& context) {
  std::vector<PagePlot> plots;
  plots.reserve(context.trainings.size());
  for (const auto& training : context.trainings) plots.push_back({loss_figure(training)});
  return plots;
}

}  // namespace unsmear
