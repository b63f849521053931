#include "unsmear/xsec/unfolder.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/parallel.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {

Unfolder::Unfolder(const TruthBinning& binning, const Model& flow, const Corrections& corrections,
                   const Experiment& experiment, const Factors& factors, const Draw& draw,
                   const Monitor& monitor)
    : flow_(flow),
      experiment_(experiment),
      draw_(draw),
      spectra_(binning.spectra()),
      nominal_(event_weights(experiment)) {
  for (const auto* group : {&experiment.observed, &experiment.backgrounds}) {
    for (const auto& part : *group) add(binning, corrections, part, factors, monitor);
  }
  std::vector<double> roots(shares_.size());
  for (std::size_t i = 0; i < roots.size(); ++i)
    roots[i] = std::sqrt(std::abs(nominal_[i / draw.samples] * shares_[i]));
  auto overlaps = binning.covariance(bin_indices_, {}, roots);
  // The bins of two spectra may add up to the same, and a bin may hold no sample.
  for (std::size_t i = overlaps.rows; i-- > 0;)
    overlaps(i, i) += 1e-8 * overlaps(i, i) + 1e-30 * overlaps(0, 0) + 1e-300;
  overlaps_.emplace(std::move(overlaps));
}

std::vector<double> Unfolder::event_weights(const Experiment& experiment) const {
  std::vector<double> weights;
  experiment.comparison().for_each_given([&](const SelectedEvents& events, double sign) {
    for (const double weight : events.weights) weights.push_back(sign * weight);
  });
  return weights;
}

std::vector<double> Unfolder::draw(const Dataset& events, std::size_t first,
                                   std::span<std::uint8_t> flags) const {
  const std::size_t out = draw_.samples * flow_.truth_schema().width();
  std::vector<double> rows(flags.size() * out);
  parallel_for(flags.size(), 64, [&](std::size_t e) {
    flow_.sample_rows(events.reco.rows(first + e),
                      {draw_.samples, draw_.seed, events.reco.keys[first + e]},
                      {&rows[e * out], out}, flags.subspan(e, 1));
  });
  return rows;
}

void Unfolder::add(const TruthBinning& binning, const Corrections& corrections,
                   const Experiment::Part& part, const Factors& factors, const Monitor& monitor) {
  const std::size_t count = part.weights.size(), stretch = 1 + (1 << 16) / draw_.samples;
  const auto purities =
      corrections.purity ? (*corrections.purity)(part.seen->conditions) : std::vector(count, 1.0);
  const double min_efficiency = Corrections::min_efficiency * corrections.efficiency.overall();
  for (std::size_t first = 0; first < count; first += stretch) {
    monitor.stop_if_cancelled();
    monitor.progress(
        {"unfolding", static_cast<std::int64_t>(first), static_cast<std::int64_t>(count)});
    std::vector<std::uint8_t> flags(std::min(stretch, count - first));
    const auto values = binning.variables().of_truth(draw(*part.events, first, flags));
    if (&part == experiment_.observed.data()) {
      for (const auto own : flags) flags_.add(own);
    }
    const auto samples = binning.describe(values);
    const auto efficiencies = corrections.efficiency(binning.network_inputs(values.table));
    const auto priors = factors(samples.placed);
    for (std::size_t e = 0; e < flags.size(); ++e) {
      const double total = sum_of(std::span(priors).subspan(e * draw_.samples, draw_.samples));
      for (std::size_t i = e * draw_.samples; i < (e + 1) * draw_.samples; ++i) {
        const double share =
            purities[first + e] * priors[i] / total / std::max(efficiencies[i], min_efficiency);
        shares_.push_back(samples.is_fiducial[i] != 0 ? static_cast<float>(share) : 0);
      }
    }
    std::ranges::copy(samples.bin_indices, std::back_inserter(bin_indices_));
  }
}

std::vector<float> Unfolder::weights(const Experiment& experiment, const BinValues& values,
                                     double unit) const {
  const auto seen = &Experiment::Part::seen;
  if (!std::ranges::equal(experiment.observed, experiment_.observed, {}, seen, seen) ||
      !std::ranges::equal(experiment.backgrounds, experiment_.backgrounds, {}, seen, seen)) {
    return {};
  }
  const auto own = event_weights(experiment);
  auto missing = values;
  for (double& value : missing) value /= unit;
  double total = missing[0];
  for (std::size_t e = 0, i = 0; e < own.size(); ++e) {
    for (std::size_t k = 0; k < draw_.samples && own[e] != 0; ++k) {
      const double weight = own[e] * shares_[i + k];
      total -= weight;
      for (const auto bin : std::span(bin_indices_).subspan((i + k) * spectra_, spectra_))
        missing[bin] -= weight;
    }
    i += draw_.samples;
  }
  missing[0] = total;
  auto lambdas = overlaps_->solve(std::move(missing));
  const double overall = std::exchange(lambdas[0], 0);

  std::vector<float> weights(shares_.size());
  parallel_for(own.size(), 4096, [&](std::size_t e) {
    for (std::size_t i = e * draw_.samples; i < (e + 1) * draw_.samples; ++i) {
      double lambda = overall;
      for (const auto bin : std::span(bin_indices_).subspan(i * spectra_, spectra_))
        lambda += lambdas[bin];
      weights[i] =
          static_cast<float>(unit * shares_[i] * (own[e] + std::abs(nominal_[e]) * lambda));
    }
  });
  return weights;
}

}  // namespace unsmear
