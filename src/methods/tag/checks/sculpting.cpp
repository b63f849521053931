#include "unsmear/tag/checks/sculpting.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/effective_events.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

constexpr int replicas = 100, random_cuts = 200;

/// Returns the mean and the standard deviation of two or more values, and 0 ± 0 for none.
Estimate scatter_of(std::span<const double> values) {
  if (values.empty()) return {};
  const auto count = static_cast<double>(values.size());
  const double mean = sum_of(values) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / (count - 1))};
}

double divergence(std::span<const PassCount> bins) {
  std::vector<double> failing(bins.size()), passing(bins.size());
  for (std::size_t i = 0; i < bins.size(); ++i) {
    failing[i] = bins[i].sums[0];
    passing[i] = bins[i].sums[1];
  }
  return jensen_shannon(passing, failing);
}

/// Returns the scatter of the divergence, where each sum varies by its own error.
double divergence_error(std::span<const PassCount> bins) {
  Random random(1);
  std::vector<double> divergences(replicas);
  for (double& own : divergences) {
    std::vector<PassCount> varied(bins.begin(), bins.end());
    for (auto& [sums, squares] : varied) {
      for (const std::size_t side : {0, 1})
        sums[side] += std::sqrt(squares[side]) * random.normal();
    }
    own = divergence(varied);
  }
  return scatter_of(divergences).error;
}

/// Returns the weight that a random cut keeps of one bin's events, whose sums are `all`.
double randomly_kept(std::span<const double> weights, const PassCount& all, double share,
                     Random& random) {
  if (constexpr double nearly_normal = 200; share * all.events() > nearly_normal) {
    return share * all.total() + std::sqrt(share * (1 - share) * all.squares[0]) * random.normal();
  }
  const double rate = std::log1p(-share);
  const auto gap = [&] {  // Between chosen events, which is geometric.
    return static_cast<std::size_t>(std::min(std::log(random.uniform()) / rate, 1e15));
  };
  double kept = 0;
  for (std::size_t i = gap(); i < weights.size(); i += 1 + gap()) kept += weights[i];
  return kept;
}

}  // namespace

PassCount& PassCount::operator+=(const PassCount& other) {
  for (const std::size_t side : {0, 1}) {
    sums[side] += other.sums[side];
    squares[side] += other.squares[side];
  }
  return *this;
}

double PassCount::events() const {
  return total() > 0 ? effective_events(total(), squares[0] + squares[1]) : 0;
}

double PassCount::events(std::size_t side) const {
  return sums[side] > 0 ? effective_events(sums[side], squares[side]) : 0;
}

double PassCount::variance_about(double share) const {
  return squares[1] * (1 - share) * (1 - share) + squares[0] * share * share;
}

Estimate PassCount::estimate() const {
  if (!(total() > 0)) return {};
  return {efficiency(), std::max(std::sqrt(variance_about(efficiency())) / total(), 1 / events())};
}

double jensen_shannon(std::span<const double> a, std::span<const double> b) {
  double a_total = 0, b_total = 0, sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    a_total += std::max(a[i], 0.0);
    b_total += std::max(b[i], 0.0);
  }
  if (a_total == 0 || b_total == 0) return 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double p = std::max(a[i], 0.0) / a_total, q = std::max(b[i], 0.0) / b_total;
    for (const double share : {p, q}) {
      if (share > 0) sum += share * std::log2(2 * share / (p + q));
    }
  }
  return std::max(sum / 2, 0.0);
}

Spectrum Spectrum::of(std::span<const double> values, std::span<const double> cuts) {
  Spectrum spectrum{cuts.size() + 1, std::vector<std::uint32_t>(values.size())};
  for (std::size_t i = 0; i < values.size(); ++i) {
    spectrum.of_event[i] = std::ranges::upper_bound(cuts, values[i]) - cuts.begin();
  }
  return spectrum;
}

Spectrum Spectrum::crossed(const Spectrum& other) const {
  Spectrum cells{bins * other.bins, of_event};
  for (std::size_t i = 0; i < of_event.size(); ++i) cells.of_event[i] += bins * other.of_event[i];
  return cells;
}

Estimate CutResult::rejection() const {
  const auto [value, error] = background;
  return value > 0 ? Estimate{1 / value, error / (value * value)} : Estimate{};
}

struct RankedScores::Tally {
  double score = 0;
  PassCount signal, background;
  std::vector<std::vector<PassCount>> spectra;
};

RankedScores::RankedScores(std::span<const double> scores, std::span<const std::uint8_t> is_signal,
                           std::span<const double> weights)
    : entries_(scores.size()) {
  for (std::uint32_t i = 0; i < scores.size(); ++i) {
    entries_[i] = {scores[i], weights[i], i, is_signal[i] != 0};
  }
  Random(0).shuffle(entries_);
  std::ranges::stable_sort(entries_, std::greater(), &Entry::score);
}

RankedScores::Tally RankedScores::tally(ScoreCut cut, std::span<const Spectrum> spectra) const {
  const bool by_score = cut.keeps == ScoreCut::Keeps::scores_from;
  const bool counts_signal = cut.keeps == ScoreCut::Keeps::signal_share;
  double wanted = 0, reached = 0;
  for (const auto& entry : entries_) wanted += entry.is_signal == counts_signal ? entry.weight : 0;
  wanted *= cut.value * (1 - 1e-12);

  Tally result{.score = cut.value, .spectra = std::vector<std::vector<PassCount>>(spectra.size())};
  for (std::size_t s = 0; s < spectra.size(); ++s) result.spectra[s].resize(spectra[s].bins);
  bool passes = true;
  for (const auto& [score, weight, event, is_signal] : entries_) {
    // Negative weights may take the sum back below its aim; the first crossing counts.
    passes = passes && (by_score ? score >= cut.value : reached < wanted);
    if (passes && !by_score) result.score = score;
    if (is_signal == counts_signal) reached += weight;
    (is_signal ? result.signal : result.background).add(passes, weight);
    for (std::size_t s = 0; s < spectra.size() && !is_signal; ++s) {
      result.spectra[s][spectra[s].of_event[event]].add(passes, weight);
    }
  }
  return result;
}

CutResult RankedScores::apply(ScoreCut cut, std::span<const Spectrum> spectra) const {
  const auto all = tally(cut, spectra);
  CutResult result{all.score, all.signal.estimate(), all.background.estimate(),
                   std::min(all.background.events(0), all.background.events(1))};
  if (cut.keeps != ScoreCut::Keeps::scores_from) {
    // One class has its share by construction. Its error moves the cut, and so the other's share.
    const bool by_signal = cut.keeps == ScoreCut::Keeps::signal_share;
    Estimate& fixed = by_signal ? result.signal : result.background;
    Estimate& other = by_signal ? result.background : result.signal;
    const auto other_at = [&](double share) {
      const auto own = tally({cut.keeps, share});
      return (by_signal ? own.background : own.signal).efficiency();
    };
    const double moved =
        (other_at(cut.value + fixed.error) - other_at(cut.value - fixed.error)) / 2;
    other.error = std::hypot(other.error, moved);
    fixed.error = 0;
  }
  for (std::size_t s = 0; s < spectra.size(); ++s) {
    Sculpting& own = result.sculpting.emplace_back();
    own.counts = all.spectra[s];
    own.jsd = {divergence(own.counts), divergence_error(own.counts)};
    own.chance = chances({&result.background.value, 1}, spectra[s]).front();
    for (const auto& bin : own.counts) {
      own.passing.push_back({bin.sums[1], std::sqrt(bin.squares[1])});
      own.efficiency.push_back(bin.estimate());
    }
  }
  return result;
}

RankedScores::Point RankedScores::at_signal(double efficiency) const {
  const auto own = tally({ScoreCut::Keeps::signal_share, efficiency});
  return {own.score, own.background.efficiency()};
}

Estimate RankedScores::auc() const {
  PassCount classes;
  for (const auto& entry : entries_) classes.add(entry.is_signal, entry.weight);
  // An event's placement is the share of the other class that it is correctly ordered against.
  const auto for_each_placement = [&](const auto& visit) {
    std::array<double, 2> above{};
    for (const auto& entry : entries_) {
      const double share = entry.weight / classes.sums[entry.is_signal ? 1 : 0];
      visit(share, entry.is_signal ? 1 - above[0] : above[1]);
      above[entry.is_signal ? 1 : 0] += share;
    }
  };
  double area = 0, variance = 0;
  for_each_placement([&](double share, double placement) { area += share * placement / 2; });
  for_each_placement([&](double share, double placement) {
    variance += share * share * (placement - area) * (placement - area);
  });
  return {area, std::sqrt(variance)};
}

std::vector<Estimate> RankedScores::chances(std::span<const double> efficiencies,
                                            const Spectrum& spectrum) const {
  std::vector<std::vector<double>> weights(spectrum.bins);
  std::vector<PassCount> totals(spectrum.bins);
  for (const auto& entry : entries_) {
    if (entry.is_signal) continue;
    weights[spectrum.of_event[entry.event]].push_back(entry.weight);
    totals[spectrum.of_event[entry.event]].add(false, entry.weight);
  }
  std::vector<Estimate> results;
  results.reserve(efficiencies.size());
  for (const double efficiency : efficiencies) {
    // The divergence is symmetric, so the smaller side is drawn.
    const double share = std::min(efficiency, 1 - efficiency);
    Random random(2);
    std::vector<double> divergences(share > 0 ? random_cuts : 0);
    for (double& own : divergences) {
      std::vector<double> chosen(spectrum.bins), rest(spectrum.bins);
      for (std::size_t bin = 0; bin < spectrum.bins; ++bin) {
        chosen[bin] = randomly_kept(weights[bin], totals[bin], share, random);
        rest[bin] = totals[bin].total() - chosen[bin];
      }
      own = jensen_shannon(chosen, rest);
    }
    results.push_back(scatter_of(divergences));
  }
  return results;
}

}  // namespace unsmear
