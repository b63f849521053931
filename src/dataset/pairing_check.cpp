#include <algorithm>
#include <cmath>
#include <functional>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/dataset/input_checks.hpp"
#include "unsmear/event/process.hpp"
#include "unsmear/event/repeated_events.hpp"
#include "unsmear/event/sentinels.hpp"
#include "unsmear/spec/analysis.hpp"
#include "unsmear/stats/weighted.hpp"

// Each event is compared with a few others. Its concordance is the share of comparisons in which
// exchanging the two recos would part them further from the truths, less the share in which it
// would bring them closer; for numbers that is Kendall's τ. It also depends on whether the other
// event is rightly paired. Its closeness does not: that counts in the same way whether its own
// truth and reco are closer than either is to the other event's. Both have the mean 1 for a perfect
// detector, and exactly 0 for unrelated pairs, whatever their distributions.

namespace unsmear {
namespace {

constexpr std::size_t max_paired_events = 20000, comparisons = 4;
/// No measurement that is worth the name has a mean of either below this.
constexpr double poor_match = 0.15;

/// The distance from the sampled objects of one event to the given ones of another, by the events'
/// places among those that are checked.
using PairDistance = std::function<double(std::size_t sampled, std::size_t given)>;

/// The levels at which only a number's distance from its median counts. A detector may lose a sign.
enum class Folded { neither, sampled, given, both };
constexpr std::array foldings{Folded::neither, Folded::sampled, Folded::given, Folded::both};

/// Numbers are compared by their ranks, so that neither a calibration nor an outlier matters.
PairDistance rank_distance(const Dataset& sample, const Indices& events, const Slot& sampled,
                           const Slot& given, Folded folded) {
  const auto ranks = [&](const EventTable& table, const Slot& slot, Folded own) {
    const bool folds = folded == own || folded == Folded::both;
    std::vector<double> all(events.size() * slot.size), sorted(events.size());
    for (std::size_t i = 0; i < slot.size; ++i) {
      const auto value = [&](std::size_t e) { return table[e][slot.place(i)]; };
      std::ranges::transform(events, sorted.begin(), value);
      std::ranges::sort(sorted);
      for (std::size_t e = 0; e < events.size(); ++e) {
        const auto ties = std::ranges::equal_range(sorted, value(events[e]));
        const double rank = static_cast<double>(ties.begin() - sorted.begin()) +
                            static_cast<double>(ties.size()) / 2;
        all[e * slot.size + i] =
            folds ? std::abs(2 * rank - static_cast<double>(events.size())) : rank;
      }
    }
    return all;
  };
  return [size = sampled.size, a = ranks(sample.sampled(), sampled, Folded::sampled),
          b = ranks(sample.given(), given, Folded::given)](std::size_t s, std::size_t g) {
    double sum = 0;
    for (std::size_t i = 0; i < size; ++i) sum += std::pow(a[s * size + i] - b[g * size + i], 2);
    return sum;
  };
}

/// Returns the directions (η, φ) of some particles, and of their sum.
std::vector<std::array<double, 2>> directions_of(const double* row, const Indices& offsets) {
  std::vector<std::array<double, 2>> all;
  FourVector sum;
  for (const auto offset : offsets) {
    const auto p = FourVector::load(row + offset);
    if (p.is_absent()) continue;
    all.push_back({p.eta(), p.phi()});
    sum += p;
  }
  if (all.size() > 1) all.push_back({sum.eta(), sum.phi()});
  return all;
}

/// Returns the smallest ΔR² between the two levels, which needs no assignment of jets to partons.
PairDistance angular_distance(const Dataset& sample, const Indices& events, const Indices& partons,
                              const Slot& given) {
  const Indices places = given.places();
  std::vector<std::vector<std::array<double, 2>>> a, b;
  for (const auto e : events) {
    a.push_back(directions_of(sample.sampled()[e], partons));
    b.push_back(directions_of(sample.given()[e], places));
  }
  return [a = std::move(a), b = std::move(b)](std::size_t s, std::size_t g) {
    double least = INFINITY;
    for (const auto& [eta, phi] : a[s]) {
      for (const auto& other : b[g]) {
        const double along = eta - other[0], around = wrap(phi - other[1]);
        least = std::min(least, along * along + around * around);
      }
    }
    return least;
  };
}

/// Returns Δφ² between a missing pT and the sum of what it measures.
PairDistance azimuthal_distance(const Dataset& sample, const Indices& events,
                                const Indices& partons, const Slot& given) {
  std::vector<double> a, b;
  for (const auto e : events) {
    a.push_back(total_at(partons, sample.sampled()[e]).phi());
    b.push_back(given.particle(sample.given()[e]).phi());
  }
  return [a = std::move(a), b = std::move(b)](std::size_t s, std::size_t g) {
    return std::pow(wrap(a[s] - b[g]), 2);
  };
}

/// Gives nothing where `measures` does not fit the object. The coordinates say why.
PairDistance distance_to_counterpart(const Process& process, const Dataset& sample,
                                     const Indices& events, const ObjectSpec& object,
                                     Folded folded = Folded::neither) {
  const Slot& slot = sample.given().schema.slot(object.name);
  if (!slot.has_particles()) {
    const Slot* sampled = sample.sampled().schema.find(object.measures.front());
    if (sampled == nullptr || sampled->has_particles() || sampled->size != slot.size)
      return nullptr;
    return rank_distance(sample, events, *sampled, slot, folded);
  }
  Indices partons;
  for (const auto& node : process.nodes) {
    if (std::ranges::count(object.measures, node.name) == 0) continue;
    for (const auto particle : node.particles) partons.push_back(process.offsets[particle]);
  }
  return (slot.is_transverse ? azimuthal_distance : angular_distance)(sample, events, partons,
                                                                      slot);
}

/// Both measures for each event. They are NaN where they say nothing, as when one level is the same
/// in all events.
struct Matches {
  std::vector<double> concordance, closeness;
};

Matches matches_of(const PairDistance& distance, std::size_t events) {
  const auto sign = [](double excess) { return (excess > 1e-9) - (excess < -1e-9); };
  Matches all;
  Random random(0);
  for (std::size_t e = 0; e < events; ++e) {
    const double own = distance(e, e);
    double concordance = 0, closeness = 0, count = 0;
    for (std::size_t i = 0; i < comparisons; ++i) {
      const std::size_t other = random.below(events);
      const double first = distance(e, other), second = distance(other, e);
      const int exchange = sign(first + second - own - distance(other, other));
      if (exchange == 0) continue;
      concordance += exchange;
      closeness += (sign(first - own) + sign(second - own)) / 2.0;
      count += 1;
    }
    all.concordance.push_back(concordance / count);
    all.closeness.push_back(closeness / count);
  }
  return all;
}

/// Averages over the events for which `takes` holds. The error is infinite for too few of them.
Estimate mean_match(
    std::span<const double> matches,
    const std::function<bool(std::size_t)>& takes = [](std::size_t) { return true; }) {
  std::vector<WeightedRow> rows;
  for (std::size_t e = 0; e < matches.size(); ++e) {
    if (takes(e) && !std::isnan(matches[e])) rows.push_back({e});
  }
  if (rows.size() < 100) return {0, INFINITY};
  // An event also counts as the other one in comparisons, which up to doubles the variance.
  const Estimate mean = weighted_mean(matches, rows);
  return {mean.value, std::numbers::sqrt2 * mean.error};
}

/// Returns whether the match agrees with 0, and is precise enough to exclude even a poor
/// measurement. Where each event has several `copies`, chance takes it further from 0.
bool is_unrelated(const Estimate& match, double copies = 1) {
  const double size = std::abs(match.value);
  return size < 4 * std::sqrt(copies) * match.error && size + 2 * match.error < poor_match;
}

/// Returns how many of these events are copies of one, on average and at the level that has more of
/// them.
double mean_copies(const Dataset& sample, const Indices& events) {
  double most = 1;
  for (const auto* table : {&sample.truth, &sample.reco}) {
    const auto firsts = first_copies(table->schema, table->values);
    if (firsts.empty()) continue;
    std::vector<double> copies(firsts.size());
    double sum = 0;
    for (const auto e : events) ++copies[firsts[e]];
    for (const auto e : events) sum += copies[firsts[e]];
    most = std::max(most, sum / static_cast<double>(events.size()));
  }
  return most;
}

/// Tells the rows in which an object holds nothing but sentinels, which measure nothing.
class Placeholders {
 public:
  explicit Placeholders(const EventTable& table)
      : schema_(table.schema), sentinels_(find_sentinels(table.schema, table.values)) {}

  [[nodiscard]] bool fill(const std::string& object, const double* row) const {
    const Slot* slot = schema_.find(object);
    if (slot == nullptr) return false;
    for (std::size_t place = slot->offset; place < slot->offset + slot->width(); ++place) {
      if (sentinel_of(sentinels_, place, row[place]) == nullptr) return false;
    }
    return true;
  }

 private:
  const EventSchema& schema_;
  std::vector<Sentinel> sentinels_;
};

/// Returns the run of events, from first to end, whose closeness falls furthest short of a poor one
/// in sum.
std::pair<std::size_t, std::size_t> worst_stretch(std::span<const double> closeness) {
  std::pair<std::size_t, std::size_t> worst;
  double largest = 0, sum = 0;
  for (std::size_t first = 0, e = 0; e < closeness.size(); ++e) {
    if (!std::isnan(closeness[e])) sum += poor_match - closeness[e];
    if (sum <= 0) {
      sum = 0;
      first = e + 1;
    } else if (sum > largest) {
      largest = sum;
      worst = {first, e + 1};
    }
  }
  return worst;
}

/// `match_among` tells whether the events from `first` to `end` match when they are compared only
/// with each other. In a sorted sample they may, although they are no closer than to the others.
void check_stretches(std::span<const double> closeness,
                     const std::function<bool(std::size_t first, std::size_t end)>& match_among) {
  const auto [first, end] = worst_stretch(closeness);
  const auto inside = [&](std::size_t e) { return e >= first && e < end; };
  const auto rest = mean_match(closeness, std::not_fn(inside));
  if (is_unrelated(mean_match(closeness, inside)) && rest.value - 3 * rest.error > 2 * poor_match &&
      !match_among(first, end)) {
    throw InputError(
        "truth and reco are unrelated from {}% to {}% of the way through the usable events, though "
        "they match in the others; check that each row holds one event at both levels there",
        100 * first / closeness.size(), 100 * end / closeness.size());
  }
}

}  // namespace

void check_pairing(const Analysis& analysis, const Dataset& sample) {
  Indices events(std::min(sample.size(), max_paired_events));
  for (std::size_t i = 0; i < events.size(); ++i) events[i] = i * sample.size() / events.size();
  const Process process(analysis, sample.sampled().schema, sample.given().schema);

  if (analysis.given().empty()) return;
  const Placeholders in_sampled(sample.sampled()), in_given(sample.given());
  const double copies = mean_copies(sample, events);
  const auto disagree = [&](const Matches& matches) {
    return is_unrelated(mean_match(matches.concordance), copies);
  };

  auto given = analysis.given();
  for (auto& object : given) object.measures = analysis.counterparts(object);
  std::vector<double> sums(events.size()), counts(events.size());
  for (const auto& object : given) {
    if (object.measures.empty()) continue;
    const auto distance = distance_to_counterpart(process, sample, events, object);
    if (!distance) continue;
    const auto is_measured = [&](std::size_t e) {
      return !in_given.fill(object.name, sample.given()[e]) &&
             !in_sampled.fill(object.measures.front(), sample.sampled()[e]);
    };
    Indices measured;
    std::ranges::copy_if(events, std::back_inserter(measured), is_measured);
    // Many sentinels dilute the match of all events, but a common 0 at both levels may also make
    // it.
    const auto matches = matches_of(distance, events.size());
    const auto measured_disagree = [&](Folded folded) {
      return disagree(matches_of(distance_to_counterpart(process, sample, measured, object, folded),
                                 measured.size()));
    };
    if (disagree(matches) && std::ranges::all_of(foldings, measured_disagree)) {
      throw InputError(
          "{}.{} and {} are unrelated: they are no closer in one event than in two different ones. "
          "Check that each row holds one event at both levels, or else take out that `measures`",
          spelling(analysis.given_level()), object.name, join(object.measures));
    }
    for (std::size_t e = 0; e < events.size(); ++e) {
      if (std::isnan(matches.closeness[e]) || !is_measured(events[e])) continue;
      sums[e] += matches.closeness[e];
      counts[e] += 1;
    }
  }
  std::ranges::transform(sums, counts, sums.begin(), std::divides());
  check_stretches(sums, [&](std::size_t first, std::size_t end) {
    const Indices stretch(events.data() + first, events.data() + end);
    return std::ranges::any_of(given, [&](const ObjectSpec& object) {
      return !object.measures.empty() && std::ranges::any_of(foldings, [&](Folded folded) {
        const auto distance = distance_to_counterpart(process, sample, stretch, object, folded);
        if (!distance) return false;
        const auto match = mean_match(matches_of(distance, stretch.size()).concordance);
        return std::abs(match.value) > 4 * std::sqrt(copies) * match.error;
      });
    });
  });
}

}  // namespace unsmear
