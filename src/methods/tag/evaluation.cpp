#include "unsmear/tag/evaluation.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/random.hpp"
#include "unsmear/kernels/distance_correlation.hpp"
#include "unsmear/tag/tagger_training.hpp"

namespace unsmear {
namespace {

/// Returns the values of the `rows` with the mean 0 and the variance 1, or none if they are equal.
std::vector<double> standardised(std::span<const double> values, WeightedRows rows) {
  const double mean = weighted_mean(values, rows).value, total = sum_of_weights(rows);
  std::vector<double> result(rows.size());
  double variance = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    result[i] = values[rows[i].row] - mean;
    variance += rows[i].weight / total * result[i] * result[i];
  }
  if (!(variance > 0) || std::ranges::min(result) == std::ranges::max(result)) return {};
  for (double& value : result) value /= std::sqrt(variance);
  return result;
}

/// Several variables enter the distance in units of their standard deviations.
Dependence dependence_on(std::span<const std::size_t> places, std::span<const double> scores,
                         const Dataset& events) {
  auto rows = class_rows(events, false);
  Random random(0);
  // The time grows with the square of the events.
  if (constexpr std::size_t max_events = 20000; places.size() > 1 && rows.size() > max_events) {
    random.shuffle(rows);
    rows.resize(max_events);
  }
  auto x = standardised(scores, rows);
  if (x.empty()) return {};
  std::vector<double> y(rows.size() * places.size()), weights(rows.size());
  std::ranges::transform(rows, weights.begin(), &WeightedRow::weight);
  Dependence dependence;
  for (std::size_t d = 0; d < places.size(); ++d) {
    const auto column = standardised(events.reco.column(places[d]), rows);
    double sum = 0;
    for (std::size_t i = 0; i < column.size(); ++i) {
      y[i * places.size() + d] = column[i];
      sum += weights[i] * x[i] * column[i];
    }
    if (places.size() == 1 && !column.empty()) dependence.pearson = sum / sum_of_weights(rows);
  }
  dependence.distance = std::sqrt(squared_distance_correlation(x, y, weights));
  constexpr int shuffles = 3;
  double squares = 0;
  for (int i = 0; i < shuffles; ++i) {
    random.shuffle(x);
    squares += squared_distance_correlation(x, y, weights);
  }
  dependence.distance_by_chance = std::sqrt(squares / shuffles);
  return dependence;
}

}  // namespace

TaggerEvaluation::TaggerEvaluation(const TaggerAnalysis& analysis, const Dataset& events)
    : events_(events), places_(protected_places(analysis.tagger, events.reco.schema)) {
  require_both_classes(events, 2);
  spectra_ = protected_spectra(analysis, events);
  validation_ = {analysis.tagger.efficiency, analysis.tagger.jsd, spectra_.described};
}

void TaggerEvaluation::add(std::string name, const Tagger& tagger, std::span<const double> scores) {
  const RankedScores ranked(scores, signal_flags(events_), events_.weights);
  TaggerResult result{std::move(name), method_name(TaggerAnalysis(tagger.parts().analysis).tagger),
                      tagger.parts().lambda, ranked.auc()};
  for (int percent = 2; percent <= 100; percent += 2) {
    result.roc_signal.push_back(percent / 100.0);
    result.roc_background.push_back(ranked.at_signal(percent / 100.0).background);
  }
  result.cut =
      ranked.apply({ScoreCut::Keeps::signal_share, validation_.efficiency}, spectra_.binned);
  for (const std::size_t percent : {30, 50, 70, 80, 90}) {
    const ScoreCut cut{ScoreCut::Keeps::scores_from, tagger.working_point(percent)};
    result.working_points.push_back({percent, ranked.apply(cut, spectra_.binned)});
  }
  for (const auto& place : places_) {
    result.dependence.push_back(dependence_on({&place, 1}, scores, events_));
  }
  if (places_.size() > 1) result.dependence.push_back(dependence_on(places_, scores, events_));

  if (validation_.taggers.empty()) {
    // From a cut that keeps half of the background to one that keeps about ten events.
    const double min_share = 10 / effective_events(class_rows(events_, false));
    std::vector<double> shares;
    for (int k = 0; 0.5 / std::pow(1.5, k) > min_share; ++k)
      shares.push_back(0.5 / std::pow(1.5, k));
    for (std::size_t s = 0; s < spectra_.binned.size(); ++s) {
      const auto chances = ranked.chances(shares, spectra_.binned[s]);
      for (std::size_t k = 0; k < shares.size(); ++k) {
        validation_.spectra[s].ceiling.push_back({1 / shares[k], chances[k]});
      }
    }
  }
  validation_.taggers.push_back(std::move(result));
}

TaggerValidation TaggerEvaluation::finish(bool is_scan) && {
  validation_.is_scan = is_scan;
  judge(validation_);
  return std::move(validation_);
}

}  // namespace unsmear
