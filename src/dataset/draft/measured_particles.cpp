#include <algorithm>
#include <bit>
#include <cmath>

#include "unsmear/base/quantile.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/dataset/draft/guesses.hpp"

namespace unsmear {
namespace {

/// A particle and what measures it lie within this ΔR, which is the usual radius of a jet.
constexpr double same_direction = 0.4;

/// Returns ΔR, or NaN where a particle is lacking.
double distance_between(const FourVector& a, const FourVector& b) {
  return a.is_absent() || b.is_absent() ? NAN : delta_r(a, b);
}

/// Gives an object's members, from the first on, the truth particles that usually point their way.
void pair_in_order(const Examined& object, std::vector<Examined>& truth) {
  for (std::size_t item = 0; !truth.empty(); ++item) {
    const auto distance = [&](const Examined& particle) {
      std::vector<double> all(object.values.events());
      for (std::size_t e = 0; e < all.size(); ++e)
        all[e] = distance_between(object.at(e, item), particle.at(e));
      return std::fmin(median(std::move(all)), 9);
    };
    const auto nearest = std::ranges::min_element(truth, {}, distance);
    if (distance(*nearest) > same_direction) return;
    object.entry->measures.push_back(nearest->entry->name);
    truth.erase(nearest);
  }
}

/// Returns how often some member has the particle's direction, and its pT within a factor of 2,
/// among the events that have both.
double matched_share(const Examined& object, const Examined& particle) {
  double events = 0, matched = 0;
  for (std::size_t e = 0; e < object.values.events(); ++e) {
    const auto p = particle.at(e);
    bool is_matched = false;
    for (std::size_t item = 0; item < object.values.count(e); ++item) {
      const auto member = object.at(e, item);
      is_matched = is_matched || (distance_between(member, p) < same_direction &&
                                  member.pt() < 2 * p.pt() && p.pt() < 2 * member.pt());
    }
    events += p.is_absent() || object.values.count(e) == 0 ? 0 : 1;
    matched += is_matched ? 1 : 0;
  }
  return matched / std::max(events, 1.0);
}

/// Gives a missing pT the known neutrinos. Without any, it gets the particles whose sum it follows
/// best, if that explains a third of its size.
void pair_with_invisible(const Examined& missing, std::span<const Examined> truth) {
  for (const auto& own : truth) {
    if (own.entry->is_neutrino) missing.entry->measures.push_back(own.entry->name);
  }
  if (!missing.entry->measures.empty()) return;
  const auto miss = [&](unsigned subset) {
    std::vector<double> all(missing.values.events());
    for (std::size_t e = 0; e < all.size(); ++e) {
      auto rest = missing.at(e);
      for (std::size_t i = 0; i < truth.size(); ++i)
        rest = rest - ((subset >> i & 1U) != 0 ? truth[i].at(e) : FourVector());
      all[e] = rest.pt();
    }
    return median(std::move(all));
  };
  constexpr int max_invisible = 4;
  unsigned best = 0;
  double least = 2 * miss(0) / 3;
  for (unsigned subset = 1; subset < 1U << truth.size(); ++subset) {
    if (std::popcount(subset) > max_invisible) continue;
    if (const double own = miss(subset); own < least)
      std::tie(best, least) = std::pair(subset, own);
  }
  for (; best != 0; best &= best - 1)
    missing.entry->measures.push_back(truth[std::countr_zero(best)].entry->name);
}

}  // namespace

void add_measured_particles(const EventSources& sources, CardDraft& draft) {
  // By chance a particle lies that near a jet in about a tenth of the events.
  constexpr double often = 0.3;
  auto truth = examined(sources, draft, draft.truth), reco = examined(sources, draft, draft.reco);
  // Leptons and photons are often among the jets too.
  std::ranges::stable_partition(
      reco, [](const Examined& own) { return !is_among(lower_case(own.entry->name), "*jet*"); });
  for (const auto& object : reco) {
    if (object.entry->is_missing_pt()) continue;
    pair_in_order(object, truth);
    // A quark's jet may be any of a collection.
    std::erase_if(truth, [&](const Examined& particle) {
      if (!object.entry->is_list || matched_share(object, particle) < often) return false;
      object.entry->measures.push_back(particle.entry->name);
      return true;
    });
  }
  for (const auto& object : reco) {
    if (object.entry->is_missing_pt()) pair_with_invisible(object, truth);
  }
}

}  // namespace unsmear
