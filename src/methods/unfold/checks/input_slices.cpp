#include "unsmear/unfold/checks/input_slices.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

constexpr std::array<double, 3> rank_quantiles{(1 - TruthRanks::central) / 2, 0.5,
                                               (1 + TruthRanks::central) / 2};
/// The ranges of ranks lie below each of those quantiles, and between the outer two.
constexpr std::size_t rank_ranges = 4, central_range = 3, numbers_of_rank = 4;
constexpr double min_in_region = 50, min_in_fifth = 200;

/// A missing value, as of a jet that the event lacks, comes before all others.
double input_at(const InputValues& input, std::size_t row) {
  return std::isnan(input.values[row]) ? -INFINITY : input.values[row];
}

std::vector<double> sorted_values(const InputValues& input, WeightedRows rows) {
  std::vector<double> values;
  values.reserve(rows.size());
  for (const auto& event : rows) values.push_back(input_at(input, event.row));
  std::ranges::sort(values);
  return values;
}

/// Returns the lower edges of all but the first of so many bins of equal count, whose outer ones
/// are halved down to `tail_events`. A common value gets a bin of its own.
std::vector<double> count_cuts(std::span<const double> sorted, std::size_t bins,
                               std::size_t tail_events) {
  const std::size_t size = sorted.size();
  std::vector<double> cuts;
  const auto cut_at = [&](std::size_t place) {
    const auto [first, end] = std::ranges::equal_range(sorted, sorted[place]);
    if (first != sorted.begin()) cuts.push_back(*first);
    if (end != sorted.end() && static_cast<double>(end - first) >= min_in_region) {
      cuts.push_back(*end);
    }
  };
  for (std::size_t i = 1; i < bins && size > 0; ++i) cut_at(i * size / bins);
  for (std::size_t tail = size / bins / 2; tail >= tail_events; tail /= 2) {
    cut_at(tail);
    cut_at(size - tail);
  }
  std::ranges::sort(cuts);
  cuts.erase(std::ranges::unique(cuts).begin(), cuts.end());
  return cuts;
}

/// The values from `low` up to but without `high`.
struct InputRange {
  const InputValues* input = nullptr;
  double low = -INFINITY, high = INFINITY;

  InputRange() = default;
  /// Spans the bins from `first` to `last`.
  InputRange(const InputValues& of, std::span<const double> cuts, std::size_t first,
             std::size_t last)
      : input(&of),
        low(first > 0 ? cuts[first - 1] : -INFINITY),
        high(last < cuts.size() ? cuts[last] : INFINITY) {}

  [[nodiscard]] bool holds(std::size_t row) const {
    const double value = input_at(*input, row);
    return value >= low && (value < high || high == INFINITY);
  }

  [[nodiscard]] std::string text() const {
    const auto& name = input->name;
    double below_low = 0, below_high = 0, missing = 0;
    for (std::size_t row = 0; row < input->values.size(); ++row) {
      const double value = input_at(*input, row);
      below_low += value < low ? 1 : 0;
      below_high += value < high ? 1 : 0;
      missing += value == -INFINITY ? 1 : 0;
    }
    if (below_high == missing) return name + " is missing";
    if (!input->is_literal) {
      const double percent = 100 / static_cast<double>(input->values.size());
      return formatted("{} in its percentiles {:.3g} to {:.3g}", name, percent * below_low,
                       percent * below_high);
    }
    if (low == -INFINITY) return formatted("{} < {:.4g}", name, high);
    if (high == INFINITY) return formatted("{} ≥ {:.4g}", name, low);
    return formatted("{:.4g} ≤ {} < {:.4g}", low, name, high);
  }
};

}  // namespace

struct TruthRanks::Sums {
  double weight = 0, squares = 0;
  std::array<double, 3> offsets{};

  void add(const float* rank, double event_weight) {
    weight += event_weight * rank[0];
    squares += event_weight * event_weight * rank[0];
    for (std::size_t q = 0; q < offsets.size(); ++q) offsets[q] += event_weight * rank[q + 1];
  }
  void add(const Sums& other) {
    weight += other.weight;
    squares += other.squares;
    for (std::size_t q = 0; q < offsets.size(); ++q) offsets[q] += other.offsets[q];
  }
  [[nodiscard]] double events() const { return weight > 0 ? weight * weight / squares : 0; }

  /// The error is the binomial one of a right model, which few events cannot make too small.
  [[nodiscard]] RankDeviation deviation(std::size_t observable, std::size_t range) const {
    const bool is_central = range == central_range;
    const double low = is_central ? rank_quantiles[0] : 0,
                 high = rank_quantiles[is_central ? 2 : range], share = high - low;
    const double offset = is_central ? offsets[2] - offsets[0] : offsets[range];
    return {.observable = observable,
            .low = low,
            .high = high,
            .deviation = {offset / weight, std::sqrt(share * (1 - share) / events())},
            .events = events()};
  }
};

struct TruthRanks::Candidate {
  InputRange range;
  std::size_t observable = 0, rank_range = 0;
  /// The deviation's size, less about the most that noise gives in a search.
  double score = -INFINITY;
};

std::string RankDeviation::finding() const {
  const auto share = formatted("({:.1f} ± {:.1f})% of the events",
                               100 * (high - low + deviation.value), 100 * deviation.error);
  return low > 0
             ? formatted("the {:.0f}% interval holds the truth in {}", 100 * (high - low), share)
             : formatted("the truth lies below the {:.0f}% quantile in {}", 100 * high, share);
}

TruthRanks::TruthRanks(std::size_t events, std::size_t observables)
    : observables_(observables), ranks_(events * observables * numbers_of_rank) {}

void TruthRanks::set(std::size_t observable, const RankedSamples& posterior) {
  for (std::size_t row = 0; row < posterior.truth().size(); ++row) {
    if (!std::isfinite(posterior.truth()[row]) || posterior.samples(row).empty()) continue;
    float* rank = &ranks_[(row * observables_ + observable) * numbers_of_rank];
    const TruthRank own(posterior, row);
    *rank++ = 1;
    for (const double q : rank_quantiles) *rank++ = static_cast<float>(own.share_below(q) - q);
  }
}

TruthRanks::Sums TruthRanks::sums_of(std::size_t observable, WeightedRows rows) const {
  Sums sums;
  for (const auto& [row, weight] : rows) {
    sums.add(&ranks_[(row * observables_ + observable) * numbers_of_rank], weight);
  }
  return sums;
}

std::vector<TruthRanks::Sums> TruthRanks::sums_in_bins(const InputValues& input, WeightedRows rows,
                                                       std::span<const double> cuts) const {
  std::vector<Sums> sums((cuts.size() + 1) * observables_);
  for (const auto& [row, weight] : rows) {
    const std::size_t bin = std::ranges::upper_bound(cuts, input_at(input, row)) - cuts.begin();
    for (std::size_t i = 0; i < observables_; ++i) {
      sums[bin * observables_ + i].add(&ranks_[(row * observables_ + i) * numbers_of_rank], weight);
    }
  }
  return sums;
}

std::optional<RankDeviation> TruthRanks::coverage(std::size_t observable, WeightedRows rows,
                                                  double min_events) const {
  const Sums sums = sums_of(observable, rows);
  if (!(sums.events() > 0 && sums.events() >= min_events)) return std::nullopt;
  return sums.deviation(observable, central_range);
}

InputSlices TruthRanks::slices(const InputValues& input, WeightedRows rows) const {
  const auto cuts = count_cuts(sorted_values(input, rows), 5, rows.size() + 1);
  const auto sums = sums_in_bins(input, rows, cuts);
  InputSlices result{input.name};
  for (std::size_t bin = 0; bin <= cuts.size() && !cuts.empty(); ++bin) {
    const auto region = InputRange(input, cuts, bin, bin).text();
    for (std::size_t i = 0; i < observables_; ++i) {
      const Sums& own = sums[bin * observables_ + i];
      for (std::size_t range = 0; range < rank_ranges && own.events() >= min_in_fifth; ++range) {
        result.deviations.push_back(own.deviation(i, range));
        result.deviations.back().region = region;
      }
    }
  }
  return result;
}

TruthRanks::Candidate TruthRanks::worst_range(const InputValues& input, WeightedRows rows) const {
  constexpr double search_noise = 3.5;
  const auto cuts = count_cuts(sorted_values(input, rows), 16, 60);
  const auto sums = sums_in_bins(input, rows, cuts);
  Candidate worst;
  for (std::size_t i = 0; i < observables_; ++i) {
    for (std::size_t first = 0; first <= cuts.size(); ++first) {
      Sums window;
      for (std::size_t last = first; last <= cuts.size(); ++last) {
        window.add(sums[last * observables_ + i]);
        if (window.events() < min_in_region || last - first == cuts.size()) continue;
        for (std::size_t range = 0; range < rank_ranges; ++range) {
          const auto [value, error] = window.deviation(i, range).deviation;
          const double score = std::abs(value) - search_noise * error;
          if (score > worst.score) worst = {{input, cuts, first, last}, i, range, score};
        }
      }
    }
  }
  return worst;
}

std::optional<WorstRegion> TruthRanks::worst_region(const UnfoldedSample& sample,
                                                    std::span<const InputValues* const> inputs,
                                                    WeightedRows searched,
                                                    WeightedRows measured) const {
  constexpr int max_ranges = 3;
  // A further range must add this much, or it would only follow the noise.
  constexpr double min_gain = 0.02;
  std::vector<WeightedRow> kept(searched.begin(), searched.end()),
      inside(measured.begin(), measured.end());
  std::vector<InputRange> ranges;
  Candidate worst;
  for (int step = 0; step < max_ranges && !inputs.empty(); ++step) {
    std::vector<Candidate> found(inputs.size());
    parallel_for(inputs.size(), [&](std::size_t i) { found[i] = worst_range(*inputs[i], kept); });
    const auto next = std::ranges::max(found, {}, &Candidate::score);
    if (!(next.score > worst.score + min_gain)) break;
    worst = next;
    for (auto* rows : {&kept, &inside}) {
      std::erase_if(*rows, [&](WeightedRow event) { return !next.range.holds(event.row); });
    }
    const auto same = std::ranges::find(ranges, next.range.input, &InputRange::input);
    if (same == ranges.end()) {
      ranges.push_back(next.range);
    } else {
      same->low = std::max(same->low, next.range.low);
      same->high = std::min(same->high, next.range.high);
    }
  }
  if (ranges.empty()) return std::nullopt;
  const Sums sums = sums_of(worst.observable, inside);
  if (sums.events() < min_in_region / 2) return std::nullopt;

  const auto& values = sample.observables[worst.observable];
  const RankedSamples posterior(values.truth, values.samples, sample.samples_per_event);
  WorstRegion region{sums.deviation(worst.observable, worst.rank_range),
                     calibration(posterior, rankable_rows(posterior, inside))};
  std::vector<std::string> texts(ranges.size());
  std::ranges::transform(ranges, texts.begin(), &InputRange::text);
  region.region = join(texts, " and ");
  return region;
}

}  // namespace unsmear
