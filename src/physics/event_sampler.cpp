#include "unsmear/physics/event_sampler.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/resample.hpp"
#include "unsmear/physics/colour_flow.hpp"

namespace unsmear {
namespace {

constexpr std::size_t anchor_count = 6, gauge_count = 32, gauge_candidates = 10'000;
constexpr std::size_t pilot_batches = 200, pilot_points = 1000;
constexpr std::size_t trials_in_batch = 128, max_batches = 1'000'000;
/// The pilot has not seen the largest weight.
constexpr double headroom = 1.5;
/// No pilot point may carry more of the cross section.
constexpr double largest_share = 0.05;

double sum_of(std::span<const double> numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0);
}

/// Returns each subprocess's colour tags, once it is clear that it can give events.
std::vector<std::vector<int>> checked_colours(const MatrixElement& matrix_element,
                                              const std::vector<OutgoingCut>& cuts) {
  // The PDFs' extrapolation to μ = 0 can make such a divergence look like a finite cross section.
  if (sum_of(matrix_element.masses()) == 0 &&
      std::ranges::none_of(cuts, [](const auto& cut) { return cut.pt_min > 0; })) {
    throw InputError(
        "the outgoing particles of '{}' are all massless, so one of them needs a pt_min in "
        "[generator_cuts]",
        matrix_element.name());
  }
  std::vector<std::vector<int>> all;
  for (const auto& [pdg, colours] : matrix_element.subprocesses()) {
    const auto where = formatted("the subprocess {} of the matrix element '{}'", reaction(pdg),
                                 matrix_element.name());
    if (std::ranges::count(pdg, 0) > 0) {
      throw InputError("{} has outgoing particles without PDG codes, so it cannot be showered",
                       where);
    }
    for (std::size_t i = 0; i + 2 < pdg.size(); ++i) {
      if ((pdg[i + 2] == 21 || pdg[i + 2] == 22) && (i >= cuts.size() || cuts[i].pt_min == 0)) {
        throw InputError(
            "{} can diverge where outgoing particle {} is soft; give it a pt_min in "
            "[generator_cuts]",
            where, i);
      }
    }
    all.push_back(colours.empty() ? colour_flow(pdg) : colours);
    if (all.back().empty()) {
      throw InputError(
          "{} has no single known colour flow, so it cannot be showered; make an LHE file of its "
          "events instead",
          where);
    }
  }
  return all;
}

}  // namespace

EventSampler::EventSampler(const HardProcess& process, std::vector<std::array<double, 2>> ranges,
                           const std::vector<OutgoingCut>& cuts)
    : process_(process),
      ranges_(std::move(ranges)),
      colours_(checked_colours(process.matrix_element(), cuts)),
      integrator_(process, anchors(), cuts) {
  choose_gauge(Random(2));
  find_bound(Random(3));
}

std::vector<double> EventSampler::draw_values(Random& random) const {
  std::vector<double> values;
  values.reserve(ranges_.size());
  for (const auto [low, high] : ranges_) values.push_back(low + (high - low) * random.uniform());
  return values;
}

/// Returns a Latin hypercube over the ranges.
std::vector<double> EventSampler::anchors() const {
  const bool any_varies =
      std::ranges::any_of(ranges_, [](auto ends) { return ends[0] != ends[1]; });
  std::vector<std::size_t> order(any_varies ? anchor_count : 1);
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> values(order.size() * ranges_.size());
  Random random(4);
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    random.shuffle(order);
    const auto [low, high] = ranges_[i];
    for (std::size_t row = 0; row < order.size(); ++row) {
      values[row * ranges_.size() + i] = low + (high - low) * (order[row] + 0.5) / order.size();
    }
  }
  return values;
}

/// Picks a few points that follow the mixture of the anchors' normalised distributions.
void EventSampler::choose_gauge(Random random) {
  const auto points = integrator_.draw(gauge_candidates, random);
  const auto weights = integrator_.weigh(points, anchors());
  const std::size_t rows = weights.size() / gauge_candidates, width = 4 * process_.masses().size();
  std::vector<double> sums(rows), shares(gauge_candidates);
  for (std::size_t i = 0; i < weights.size(); ++i) sums[i % rows] += weights[i];
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] > 0) shares[i / rows] += weights[i] / sums[i % rows];
  }
  const double step = sum_of(shares) / gauge_count;
  if (!(step > 0)) {
    throw InputError("the cross section of '{}' is zero with these parameters and cuts",
                     process_.name());
  }
  std::map<std::size_t, double> chosen;
  for (const auto i : resample(shares, gauge_count, 0.5)) ++chosen[i];
  for (const auto [i, copies] : chosen) {
    const auto own = std::span(points.momenta).subspan(i * width, width);
    gauge_points_.momenta.insert(gauge_points_.momenta.end(), own.begin(), own.end());
    gauge_points_.weights.push_back(points.weights[i] * copies * step / shares[i] /
                                    gauge_candidates);
  }
}

double EventSampler::gauge(std::span<const double> values) const {
  const double estimate = sum_of(integrator_.weigh(gauge_points_, values));
  if (!(estimate > 0)) {
    throw InputError("the cross section of '{}' vanishes in a part of the parameters' range",
                     process_.name());
  }
  return estimate;
}

void EventSampler::find_bound(Random random) {
  double sum = 0, largest = 0;
  for (std::size_t batch = 0; batch < pilot_batches; ++batch) {
    const auto values = draw_values(random);
    const auto weights = integrator_.weigh(integrator_.draw(pilot_points, random), values);
    const double unit = gauge(values);
    sum += sum_of(weights) / unit;
    largest = std::max(largest, std::ranges::max(weights) / unit);
  }
  if (!(largest < largest_share * sum)) {
    throw InputError(
        "one of {} points has {:.0f}% of the cross section of '{}', which diverges or has a narrow "
        "peak; add generator cuts, or leave resonances for Pythia to decay",
        pilot_batches * pilot_points, 100 * largest / sum, process_.name());
  }
  bound_ = headroom * largest;
}

HardEvent EventSampler::draw(Random random) const {
  HardEvent event{.values = draw_values(random)};
  const double bound = bound_ * gauge(event.values);
  const std::size_t width = 4 * process_.masses().size();
  for (std::size_t batch = 0; batch < max_batches; ++batch) {
    const auto points = integrator_.draw(trials_in_batch, random);
    const auto weights = integrator_.weigh(points, event.values);
    // Whether there is a later batch depends on the weights, so only the first is unbiased.
    if (batch == 0) event.cross_section = sum_of(weights) / trials_in_batch;
    for (std::size_t i = 0; i < trials_in_batch; ++i) {
      if (weights[i] <= bound * random.uniform()) continue;
      event.excess = std::max(0.0, weights[i] / bound - 1);
      complete(event, std::span(points.momenta).subspan(i * width, width), random);
      return event;
    }
  }
  throw InputError("no event of '{}' is accepted in {} trials", process_.name(),
                   max_batches * trials_in_batch);
}

void EventSampler::complete(HardEvent& event, std::span<const double> momenta,
                            Random& random) const {
  auto parts = process_.by_subprocess(momenta, event.values);
  std::partial_sum(parts.begin(), parts.end(), parts.begin());
  const auto chosen =
      std::ranges::lower_bound(parts, parts.back() * random.uniform()) - parts.begin();
  event.pdg = process_.matrix_element().subprocesses()[chosen].pdg;
  event.colours = colours_[chosen];
  event.scale = process_.scale(momenta);
  const auto incoming = HardProcess::incoming(momenta);
  event.momenta.assign(incoming.begin(), incoming.end());
  for (std::size_t i = 0; i < momenta.size(); i += 4) {
    event.momenta.push_back(FourVector::load(&momenta[i]));
  }
}

}  // namespace unsmear
