#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/event/process.hpp"
#include "unsmear/event/rounding.hpp"
#include "unsmear/mapping/phase_space.hpp"

namespace unsmear {
namespace {

/// So many events are enough to see how well something is measured.
constexpr std::size_t max_examined = 20000;

class Builder {
 public:
  Builder(const Analysis& analysis, const Dataset& sample)
      : sample_(sample),
        process_(analysis, sample.sampled().schema, sample.given().schema),
        mapping_(phase_space_limits(analysis, sample.sampled().schema, sample.given().schema)),
        stride_(sample.size() / max_examined + 1),
        for_matrix_element_(analysis.task == Task::measure),
        cartesian_(analysis.network.coordinates == CoordinateKind::cartesian) {}

  PhaseSpaceMapping build() && {
    for (std::size_t i = 0; i < process_.nodes.size(); ++i) {
      masses_.push_back(fixed_mass(rounded(i), is_particle(i)));
    }
    if (!for_matrix_element_) {
      find_identical(process_.roots);
      for (const auto& node : process_.nodes) find_identical(node.daughters);
      mapping_.max_energy = 0;
      for (std::size_t e = 0; e < sample_.size(); ++e) {
        mapping_.max_energy =
            std::max(mapping_.max_energy, 1.5 * sum_at(mapping_.particles, sample_.sampled()[e]).e);
      }
    }

    if (cartesian_) {
      place_cartesian();
      return std::move(mapping_);
    }

    // With zero total pT, one decay chain's pT is redundant. That of the worst measured one is
    // computed from the others.
    Indices free = process_.roots;
    if (!free.empty() && conserves_pt()) {
      const std::size_t recoil = worst_measured(free);
      std::erase(free, recoil);
      for (const auto root : free) place(root);
      placing_.emplace_back(maps::Recoil{map_of(recoil), free});
      decay(recoil);
    } else {
      for (const auto root : free) place(root);
    }

    for (std::size_t i = 0; i < process_.nodes.size(); ++i) {
      if (i >= mapping_.particles.size()) mapping_.sums.push_back(process_.nodes[i].particles);
      mapping_.steps.push_back(mass_step(i));
    }
    mapping_.steps.insert(mapping_.steps.end(), placing_.begin(), placing_.end());
    return std::move(mapping_);
  }

 private:
  [[nodiscard]] const Indices& measured(std::size_t node) const {
    return process_.nodes[node].measured_by;
  }
  [[nodiscard]] bool is_particle(std::size_t node) const {
    return node < mapping_.particles.size();
  }

  [[nodiscard]] std::vector<FourVector> vectors(std::size_t node) const {
    const auto offsets = process_.offsets_of(node);
    std::vector<FourVector> all;
    for (std::size_t i = 0; i < sample_.size(); i += stride_) {
      all.push_back(sum_at(offsets, sample_.sampled()[i]));
    }
    return all;
  }

  [[nodiscard]] std::vector<RoundedVector> rounded(std::size_t node) const {
    return rounded_sums(sample_.sampled().values, sample_.sampled().width(),
                        process_.offsets_of(node));
  }

  [[nodiscard]] double median_mass(std::size_t node) const {
    std::vector<double> masses;
    for (const auto& p : vectors(node)) masses.push_back(p.mass());
    return median(masses);
  }

  [[nodiscard]] maps::Map map_of(std::size_t node) const { return {node, measured(node)}; }

  [[nodiscard]] Step mass_step(std::size_t node) const {
    if (masses_[node]) return maps::FixedMass{map_of(node), *masses_[node]};
    return maps::Mass{map_of(node), median_mass(node)};
  }

  /// Takes each particle's momentum, less what is conserved. Masses that vary come last, so that
  /// the two levels of an INN start alike.
  void place_cartesian() {
    const std::size_t count = mapping_.particles.size();
    Indices earlier;
    for (std::size_t i = 0; i < count; ++i) {
      if (masses_[i]) mapping_.steps.push_back(mass_step(i));
      const bool balances = i + 1 == count && conserves_pt();
      mapping_.steps.push_back(balances ? Step(maps::Balance{map_of(i), earlier})
                                        : maps::Momentum{map_of(i)});
      earlier.push_back(i);
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (!masses_[i]) mapping_.steps.push_back(mass_step(i));
    }
  }

  [[nodiscard]] bool conserves_pt() const {
    const auto totals =
        rounded_sums(sample_.sampled().values, sample_.sampled().width(), mapping_.particles);
    const auto broken = std::ranges::count_if(totals, [](const RoundedVector& total) {
      return total.p.pt() > 1e-3 + 3e-5 * total.p.e + 4 * total.pt_error;
    });
    return broken <= std::ssize(totals) / 1000;
  }

  /// Returns the median of error(true, measured) for a node's four-vector, where that is finite.
  [[nodiscard]] double median_error(std::size_t node, const auto& error) const {
    std::vector<double> errors;
    for (const auto& p : vectors(node))
      errors.push_back(error(p, sum_at(measured(node), sample_.given()[errors.size() * stride_])));
    return median(errors);
  }

  /// Returns the node with the largest median error of its pT vector. An unmeasured node is the
  /// worst.
  [[nodiscard]] std::size_t worst_measured(const Indices& nodes) const {
    return std::ranges::max(nodes, {}, [&](std::size_t node) -> double {
      if (measured(node).empty()) return INFINITY;
      return median_error(node, [](const auto& p, const auto& seen) { return (p - seen).pt(); });
    });
  }

  /// Groups siblings of the same kind that the sample always holds by falling pT.
  void find_identical(const Indices& siblings) {
    std::map<std::size_t, std::vector<RoundedVector>> momenta;
    for (const auto node : siblings) {
      if (is_particle(node)) momenta[node] = rounded(node);
    }
    const auto precedes = [&](std::size_t a, std::size_t b) {
      if (!is_particle(a) || !is_particle(b) || masses_[a].has_value() != masses_[b].has_value()) {
        return false;
      }
      if (masses_[a] && std::abs(*masses_[a] - *masses_[b]) > 0.01 + 0.005 * *masses_[a] &&
          std::max(*masses_[a], *masses_[b]) > 2) {
        return false;
      }
      const auto &first = momenta[a], &second = momenta[b];
      if (first.size() != second.size()) return false;
      std::size_t ties = 0, near_ties = 0;
      for (std::size_t i = 0; i < first.size(); ++i) {
        const double lead = first[i].p.pt() - second[i].p.pt(), slack = 1e-4 * second[i].p.pt();
        const double rounding = 3 * (first[i].pt_error + second[i].pt_error);
        if (lead < -slack - rounding) return false;
        ties += std::abs(lead) < slack ? 1 : 0;
        near_ties += lead < slack + rounding ? 1 : 0;
      }
      return 10 * ties < first.size() && 2 * near_ties < first.size();
    };
    Indices rest = siblings;
    std::ranges::stable_sort(rest, std::greater(), [&](std::size_t a) {
      return std::ranges::count_if(siblings, [&](std::size_t b) { return precedes(a, b); });
    });
    while (!rest.empty()) {
      Indices group{rest.front()};
      for (const auto node : rest) {
        if (precedes(group.back(), node)) group.push_back(node);
      }
      for (const auto node : group) {
        std::erase(rest, node);
        masses_[node] = masses_[group.front()];
      }
      if (group.size() > 1) mapping_.sorted.push_back(group);
      if (mapping_.max_labellings() > PhaseSpaceMapping::labelling_limit) {
        throw InputError(
            "the truth particles that are sorted by pT, such as {}, have more than {} orderings, "
            "which is the limit; group them in [resonances], or unfold fewer",
            process_.nodes[group.front()].name, PhaseSpaceMapping::labelling_limit);
      }
    }
  }

  /// Returns whether the daughters' directions are off by far more than their mass is. Then
  /// something has boosted the mother, as initial-state radiation does, and their errors are not
  /// independent.
  [[nodiscard]] bool recoils(std::size_t node) const {
    if (for_matrix_element_) return false;
    const double mass_error = median_error(node, [](const FourVector& p, const FourVector& seen) {
      return seen.is_absent() ? NAN : std::abs(seen.mass() - p.mass()) / std::max(p.mass(), 1e-9);
    });
    const auto angle = [](const FourVector& p, const FourVector& seen) {
      return seen.is_absent() ? NAN : delta_r(p, seen);
    };
    return std::ranges::all_of(process_.nodes[node].daughters, [&](std::size_t daughter) {
      return median_error(daughter, angle) > 4 * mass_error;
    });
  }

  /// Gives a node its momentum. Daughters that are measured one by one keep their own coordinates,
  /// in which the detector's errors are nearly independent, and the mother's mass replaces one
  /// energy.
  void place(std::size_t node) {
    const Indices daughters = process_.nodes[node].daughters;
    Indices light;
    std::ranges::copy_if(daughters, std::back_inserter(light), [&](std::size_t daughter) {
      return is_particle(daughter) && masses_[daughter] &&
             *masses_[daughter] < 0.03 * median_mass(node);
    });
    const bool one_by_one =
        std::ranges::any_of(daughters, [&](std::size_t d) { return process_.nodes[d].paired; });
    if (!one_by_one || light.empty() || recoils(node)) {
      placing_.push_back(is_particle(node) ? Step(maps::Particle{map_of(node)})
                                           : maps::System{map_of(node)});
      decay(node);
      return;
    }
    const std::size_t last = worst_measured(light);
    Indices others{node};
    for (const auto daughter : daughters) {
      if (daughter == last) continue;
      place(daughter);
      others.push_back(daughter);
    }
    placing_.emplace_back(maps::Closing{{map_of(last), others}});
  }

  /// Splits a placed node in its rest frame, two bodies at a time.
  void decay(std::size_t node) {
    Indices daughters = process_.nodes[node].daughters;
    if (daughters.empty()) return;
    if (daughters.size() > 2) {
      daughters = {daughters[0], add_sum({daughters.begin() + 1, daughters.end()})};
    }
    const auto pair = std::ranges::find_if(mapping_.sorted, [&](const Indices& group) {
      return std::ranges::is_permutation(group, daughters);
    });
    const bool unordered = pair != mapping_.sorted.end() && masses_[daughters[0]].has_value();
    if (unordered) daughters = *pair;
    placing_.emplace_back(
        maps::Decay{{node, measured(daughters[0])}, daughters, measured(daughters[1]), unordered});
    for (const auto daughter : daughters) decay(daughter);
  }

  std::size_t add_sum(const Indices& daughters) {
    Process::Node sum{.daughters = daughters};
    for (const auto daughter : daughters) {
      std::ranges::copy(process_.nodes[daughter].particles, std::back_inserter(sum.particles));
      std::ranges::copy(measured(daughter), std::back_inserter(sum.measured_by));
    }
    process_.nodes.push_back(sum);
    masses_.push_back(fixed_mass(rounded(process_.nodes.size() - 1), false));
    return process_.nodes.size() - 1;
  }

  const Dataset& sample_;
  Process process_;
  PhaseSpaceMapping mapping_;
  std::size_t stride_;
  bool for_matrix_element_;  ///< A matrix element takes its particles in a fixed order.
  bool cartesian_;
  std::vector<std::optional<double>> masses_;
  std::vector<Step> placing_;
};

}  // namespace

PhaseSpaceMapping derive_phase_space(const Analysis& analysis, const Dataset& sample) {
  return Builder(analysis, sample).build();
}

PhaseSpaceMapping phase_space_limits(const Analysis& analysis, const EventSchema& sampled,
                                     const EventSchema& given) {
  PhaseSpaceMapping mapping;
  std::vector<maps::Number> numbers;
  for (const auto& object : analysis.sampled()) {
    const auto& slot = sampled.slot(object.name);
    const bool has_cuts = object.pt_min || object.eta_max;
    if (slot.has_particles() ? object.range.has_value() : has_cuts) {
      throw InputError(
          "{}.{}: pt_min and eta_max are for particles, and range is for plain numbers",
          spelling(analysis.sampled_level()), object.name);
    }
    if (has_cuts) mapping.cuts.push_back(ParticleCut::of(object, mapping.particles.size()));
    if (slot.has_particles()) {
      mapping.particles.push_back(slot.offset);
      continue;
    }
    for (std::size_t i = 0; i < slot.size; ++i) {
      numbers.push_back({{slot.place(i)}, object.range.value_or(whole_line)});
    }
  }

  for (const auto& object : analysis.given()) {
    const auto& slot = given.slot(object.name);
    const auto measures = analysis.counterparts(object);
    if (slot.has_particles() || measures.empty()) continue;
    const auto* measured = sampled.find(measures[0]);
    if (measures.size() > 1 || measured == nullptr || measured->has_particles() ||
        measured->size != slot.size) {
      throw InputError(
          "reco.{} is {} plain number(s), so it can measure only one truth object of as many",
          object.name, slot.size);
    }
    for (std::size_t i = 0; i < slot.size; ++i) {
      std::ranges::find(numbers, measured->place(i), &maps::Map::node)->measured_by = {
          slot.place(i)};
    }
  }
  mapping.steps.assign(numbers.begin(), numbers.end());
  return mapping;
}

}  // namespace unsmear
