#include "unsmear/unfold/summaries.hpp"

#include <algorithm>
#include <cmath>
#include <complex>

#include "unsmear/base/normal.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/base/quantile.hpp"

namespace unsmear {
namespace {

bool gives_azimuth(const Expression& e) { return e.calls("phi") || e.calls("delta_phi"); }

/// Returns the median and the spread, or NaN where a sample lacks the number. An azimuth counts
/// from its mean direction, so that the seam at ±π does not cut its posterior in two.
std::array<double, 2> median_and_spread(std::span<double> samples, bool is_azimuth) {
  if (std::ranges::any_of(samples, [](double own) { return std::isnan(own); })) return {NAN, NAN};
  double origin = 0;
  if (is_azimuth) {
    std::complex<double> sum;
    for (const double angle : samples) sum += std::polar(1.0, angle);
    origin = std::arg(sum);
    for (double& angle : samples) angle = wrap(angle - origin);
  }
  std::ranges::sort(samples);
  const double middle = interpolated_quantile(samples, 0.5), tail = normal_cdf(-1);
  return {is_azimuth ? wrap(origin + middle) : middle,
          (interpolated_quantile(samples, 1 - tail) - interpolated_quantile(samples, tail)) / 2};
}

}  // namespace

PosteriorSummaries::PosteriorSummaries(const Analysis& analysis, const Coordinates& coordinates,
                                       std::span<const OutputColumn> outputs)
    : observables_(analysis, coordinates), outputs_(outputs.size()) {
  for (const auto& [info, parts] : outputs) {
    auto& source = sources_.emplace_back(info);
    // Only columns whose parts are single numbers hold an azimuth.
    for (const auto& part : parts)
      source.is_azimuth.push_back(gives_azimuth(parse_expression(part)));
  }
  for (std::size_t i = 0; i < analysis.observables.size(); ++i) {
    sources_.push_back({ColumnInfo{analysis.observables[i].name, Storage::float32},
                        {gives_azimuth(observables_.expressions()[i])}});
  }
}

ColumnSchema PosteriorSummaries::columns() const {
  ColumnSchema all;
  for (const auto& source : sources_) {
    for (const char* ending : {"_median", "_spread"}) all.emplace_back(source.info).name += ending;
  }
  return all;
}

void PosteriorSummaries::add(std::span<const double> rows, const Batch& outputs,
                             Batch& events) const {
  const auto observed = observables_.of_card(rows);
  const std::size_t count = outputs.events / events.events;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const auto& [info, is_azimuth] = sources_[i];
    const auto& values =
        i < outputs_ ? outputs.columns.at(info.name).values : observed[i - outputs_];
    const std::size_t width = values.size() / outputs.events;
    const Column blank{std::vector<double>(events.events * width), width};
    Column& medians = events.columns[info.name + "_median"] = blank;
    Column& spreads = events.columns[info.name + "_spread"] = blank;
    parallel_ranges(events.events, 256, [&](std::size_t first, std::size_t length) {
      std::vector<double> samples(count);
      for (std::size_t at = first * width; at < (first + length) * width; ++at) {
        const std::size_t event = at / width, part = at % width;
        for (std::size_t k = 0; k < count; ++k)
          samples[k] = values[(event * count + k) * width + part];
        const auto [median, spread] =
            median_and_spread(samples, is_azimuth.size() == width && is_azimuth[part]);
        medians.values[at] = median;
        spreads.values[at] = spread;
      }
    });
  }
}

}  // namespace unsmear
