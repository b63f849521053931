#include "unsmear/stats/sculpting.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/random.hpp"

namespace unsmear {
namespace {

constexpr int replicas = 100, random_cuts = 200;

/// The mean and the standard deviation of a series.
class Scatter {
 public:
  void add(double value) {
    const double step = value - mean_;
    mean_ += step / ++count_;
    squares_ += step * (value - mean_);
  }
  [[nodiscard]] double mean() const { return mean_; }
  [[nodiscard]] double deviation() const {
    return count_ > 1 ? std::sqrt(squares_ / (count_ - 1)) : 0;
  }

 private:
  double count_ = 0, mean_ = 0, squares_ = 0;
};

/// Weights, and their squares, of failing [0] and passing [1] events.
struct Split {
  std::array<double, 2> sums{}, squares{};

  void add(bool passes, double weight) {
    sums[passes ? 1 : 0] += weight;
    squares[passes ? 1 : 0] += weight * weight;
  }
  [[nodiscard]] double total() const { return sums[0] + sums[1]; }
  [[nodiscard]] double efficiency() const { return total() > 0 ? sums[1] / total() : 0; }
  [[nodiscard]] double events(std::size_t side) const {
    return sums[side] > 0 ? sums[side] * sums[side] / squares[side] : 0;
  }
  /// The binomial error, and at least that of one event, which remains where none passes.
  [[nodiscard]] Estimate estimate() const {
    if (!(total() > 0)) return {};
    const double share = efficiency();
    const double error =
        std::sqrt(squares[1] * (1 - share) * (1 - share) + squares[0] * share * share);
    return {share, std::max(error, (squares[0] + squares[1]) / total()) / total()};
  }
};

double divergence(std::span<const Split> bins) {
  std::vector<double> failing(bins.size()), passing(bins.size());
  for (std::size_t i = 0; i < bins.size(); ++i) {
    failing[i] = bins[i].sums[0];
    passing[i] = bins[i].sums[1];
  }
  return jensen_shannon(passing, failing);
}

}  // namespace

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
  Split signal, background;
  std::vector<std::vector<Split>> spectra;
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

RankedScores::Tally RankedScores::tally(std::span<const Entry> entries, ScoreCut cut,
                                        std::span<const Spectrum> spectra) {
  const bool by_score = cut.keeps == ScoreCut::Keeps::scores_from;
  const bool counts_signal = cut.keeps == ScoreCut::Keeps::signal_share;
  double wanted = 0, reached = 0;
  for (const auto& entry : entries) wanted += entry.is_signal == counts_signal ? entry.weight : 0;
  wanted *= cut.value * (1 - 1e-12);

  Tally result{.score = cut.value, .spectra = std::vector<std::vector<Split>>(spectra.size())};
  for (std::size_t s = 0; s < spectra.size(); ++s) result.spectra[s].resize(spectra[s].bins);
  bool passes = true;
  for (const auto& [score, weight, event, is_signal] : entries) {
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
  // Each replica doubles a random half of the events, which has the variance of Poisson counts.
  Scatter signal, background;
  std::vector<Scatter> divergences(spectra.size());
  Random random(1);
  std::vector<Entry> half(entries_.size());
  for (int replica = 0; replica < replicas; ++replica) {
    std::size_t size = 0;
    for (const auto& entry : entries_) {
      half[size] = entry;
      size += random.bits() & 1;
    }
    // All that is measured is a ratio, so the factor 2 cancels.
    const auto own = tally(std::span(half).first(size), cut, spectra);
    signal.add(own.signal.efficiency());
    background.add(own.background.efficiency());
    for (std::size_t s = 0; s < spectra.size(); ++s) divergences[s].add(divergence(own.spectra[s]));
  }

  const auto all = tally(entries_, cut, spectra);
  CutResult result{all.score,
                   {all.signal.efficiency(), signal.deviation()},
                   {all.background.efficiency(), background.deviation()},
                   std::min(all.background.events(0), all.background.events(1))};
  for (std::size_t s = 0; s < spectra.size(); ++s) {
    Sculpting& own = result.sculpting.emplace_back();
    own.jsd = {divergence(all.spectra[s]), divergences[s].deviation()};
    own.chance = chance(result.background.value, spectra[s]);
    for (const auto& bin : all.spectra[s]) {
      own.passing.push_back({bin.sums[1], std::sqrt(bin.squares[1])});
      own.efficiency.push_back(bin.estimate());
    }
  }
  return result;
}

RankedScores::Point RankedScores::at_signal(double efficiency) const {
  const auto own = tally(entries_, {ScoreCut::Keeps::signal_share, efficiency}, {});
  return {own.score, own.background.efficiency()};
}

Estimate RankedScores::auc() const {
  Split classes;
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

Estimate RankedScores::chance(double efficiency, const Spectrum& spectrum) const {
  // The divergence is symmetric, so the smaller side is drawn.
  const double share = std::min(efficiency, 1 - efficiency);
  if (!(share > 0)) return {};
  std::vector<std::pair<std::uint32_t, double>> events;
  std::vector<double> totals(spectrum.bins);
  for (const auto& entry : entries_) {
    if (entry.is_signal) continue;
    events.emplace_back(spectrum.of_event[entry.event], entry.weight);
    totals[events.back().first] += entry.weight;
  }
  Random random(2);
  const double rate = std::log1p(-share);
  const auto gap = [&] {  // Between chosen events, which is geometric.
    return static_cast<std::size_t>(std::min(std::log(random.uniform()) / rate, 1e15));
  };
  Scatter scatter;
  for (int trial = 0; trial < random_cuts; ++trial) {
    std::vector<double> chosen(spectrum.bins), rest = totals;
    for (std::size_t i = gap(); i < events.size(); i += 1 + gap()) {
      chosen[events[i].first] += events[i].second;
      rest[events[i].first] -= events[i].second;
    }
    scatter.add(jensen_shannon(chosen, rest));
  }
  return {scatter.mean(), scatter.deviation()};
}

}  // namespace unsmear
