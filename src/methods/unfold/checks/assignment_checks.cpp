#include "unsmear/unfold/checks/assignment_checks.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace unsmear {
namespace {

using AssignmentRecords = std::span<const AssignmentRecord>;

/// Needs a positive sum of weights.
Estimate mean_over(AssignmentRecords records, WeightedRows rows, const auto& value_of) {
  std::vector<double> values;
  std::vector<WeightedRow> own;
  for (const auto& [row, weight] : rows) {
    own.push_back({values.size(), weight});
    values.push_back(value_of(records[row]));
  }
  return weighted_mean(values, own);
}

/// The weighted number of right assignments, less the number that their probabilities promise.
struct RightExcess {
  double sum = 0, variance = 0, promised_variance = 0;

  void add(AssignmentRecords records, WeightedRows rows) {
    for (const auto& [row, weight] : rows) {
      const double p = records[row].probability,
                   term = weight * ((records[row].is_right ? 1 : 0) - p);
      sum += term;
      variance += term * term;
      promised_variance += weight * weight * p * (1 - p);
    }
  }

  // Where wrong or right assignments are rare, the measured variance is too small by chance.
  [[nodiscard]] Estimate share_of(double total) const {
    return {sum / total, std::sqrt(std::max(variance, promised_variance)) / total};
  }
};

std::optional<AssignmentAccuracy> accuracy_in(AssignmentRecords records, WeightedRows rows) {
  if (!(effective_events(rows) > 0)) return std::nullopt;
  const auto is_right = [](const AssignmentRecord& own) { return own.is_right ? 1.0 : 0.0; };
  RightExcess excess;
  excess.add(records, rows);
  AssignmentAccuracy accuracy{
      .events = rows.size(),
      .effective_events = effective_events(rows),
      .probability =
          mean_over(records, rows, [](const auto& own) { return own.probability; }).value,
      .right = mean_over(records, rows, is_right).value,
      .excess = excess.share_of(sum_of_weights(rows)),
      .complete =
          mean_over(records, rows, [](const auto& own) { return own.is_complete ? 1.0 : 0.0; })};
  std::vector complete(rows.begin(), rows.end());
  std::erase_if(complete, [&](WeightedRow event) { return !records[event.row].is_complete; });
  if (effective_events(complete) > 0)
    accuracy.right_of_complete = mean_over(records, complete, is_right);
  return accuracy;
}

ComparedShare compared_share(AssignmentRecords records, WeightedRows rows, const auto& of_truth,
                             const auto& of_samples) {
  return {
      mean_over(records, rows, of_truth).value, mean_over(records, rows, of_samples).value,
      mean_over(records, rows, [&](const auto& own) { return of_samples(own) - of_truth(own); })};
}

void add_reliability(AssignmentRecords records, WeightedRows rows, AssignmentResult& result) {
  constexpr std::size_t count = AssignmentResult::probability_bins;
  const auto edge = [](std::size_t bin) { return static_cast<double>(bin) / count; };
  std::array<std::vector<WeightedRow>, count> bins;
  for (const auto& event : rows) {
    const auto bin = static_cast<std::size_t>(records[event.row].probability * count);
    bins.at(std::min(bin, count - 1)).push_back(event);
  }
  const double total = sum_of_weights(rows);
  for (std::size_t first = 0; first < count; ++first) {
    if (const auto accuracy = accuracy_in(records, bins.at(first)))
      result.reliability.push_back({edge(first), edge(first + 1), *accuracy});
    // Too bold a model is right too often at low probabilities and too seldom at high ones, which
    // cancels in the whole range.
    RightExcess excess;
    for (std::size_t last = first; last < count && !bins.at(first).empty(); ++last) {
      if (bins.at(last).empty()) continue;
      excess.add(records, bins.at(last));
      result.ranges.push_back({edge(first), edge(last + 1), excess.share_of(total)});
    }
  }
}

}  // namespace

AssignmentRecord AssignmentRecord::of(std::size_t jets, const MatchedJets& truth,
                                      std::span<const MatchedJets> samples,
                                      std::span<const int> best, double probability) {
  const auto is_own_jet = [&](int jet) {
    return jet >= 0 && std::ranges::count(truth.jets, jet) == 1;
  };
  AssignmentRecord record{.jets = jets,
                          .probability = probability,
                          .is_right = std::ranges::equal(best, truth.jets),
                          .is_complete = std::ranges::all_of(truth.jets, is_own_jet),
                          .is_lost = truth.is_lost,
                          .lost_samples = std::vector<double>(truth.jets.size())};
  const auto count = static_cast<double>(samples.size());
  std::map<std::vector<int>, double> seen;
  double pairs = 0;
  for (const auto& sample : samples) {
    pairs += seen[sample.jets]++;
    for (std::size_t i = 0; i < sample.is_lost.size(); ++i)
      record.lost_samples[i] += sample.is_lost[i] ? 1 : 0;
  }
  for (double& share : record.lost_samples) share /= count;
  record.true_samples = seen[truth.jets] / count;
  if (count > 1) record.equal_pairs = 2 * pairs / (count * (count - 1));
  return record;
}

AssignmentResult examine_assignments(const AssignmentSample& sample, WeightedRows rows) {
  const auto& records = sample.events;
  std::vector sampled(rows.begin(), rows.end());
  std::erase_if(sampled,
                [&](WeightedRow event) { return std::isnan(records[event.row].probability); });
  AssignmentResult result{.particles = sample.particles, .overall = accuracy_in(records, sampled)};
  if (!result.overall) return result;

  std::map<std::size_t, std::vector<WeightedRow>> by_jets;
  for (const auto& event : sampled) by_jets[records[event.row].jets].push_back(event);
  for (const auto& [jets, own] : by_jets) {
    if (const auto accuracy = accuracy_in(records, own))
      result.multiplicities.push_back({jets, *accuracy});
  }
  add_reliability(records, sampled, result);
  for (std::size_t i = 0; i < sample.particles.size(); ++i) {
    result.lost.push_back(compared_share(
        records, sampled, [i](const auto& own) { return own.is_lost[i] ? 1.0 : 0.0; },
        [i](const auto& own) { return own.lost_samples[i]; }));
  }
  if (!std::isnan(records[sampled[0].row].equal_pairs)) {
    result.agreement = compared_share(
        records, sampled, [](const auto& own) { return own.true_samples; },
        [](const auto& own) { return own.equal_pairs; });
  }
  return result;
}

}  // namespace unsmear
