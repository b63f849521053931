#include "unsmear/xsec/angular_variables.hpp"

#include <algorithm>

#include "unsmear/base/format.hpp"
#include "unsmear/unfold/helicity_angles.hpp"

namespace unsmear {
namespace {

constexpr std::size_t max_of_pairs = 4;

/// Collects variables of two particles each, and keeps those whose particles are best measured.
class PairVariables {
 public:
  void add(const Process::Node& a, const Process::Node& b, NamedExpression variable) {
    all_.emplace_back((a.paired ? 1 : 0) + (b.paired ? 1 : 0), std::move(variable));
  }

  void append_best(std::vector<NamedExpression>& into) {
    std::ranges::stable_sort(all_, std::greater(), [](const auto& own) { return own.first; });
    for (std::size_t i = 0; i < std::min(all_.size(), max_of_pairs); ++i)
      into.push_back(all_[i].second);
  }

 private:
  std::vector<std::pair<int, NamedExpression>> all_;
};

/// Adds the spin angles of the resonances among these `siblings`.
void add_spins(const Process& process, const Siblings& siblings, PairVariables& spins) {
  const auto& nodes = process.nodes;
  // Both spins are taken in frames that the same boost from their mother leads to.
  const auto spin = [&](std::size_t particle, std::size_t resonance) {
    return formatted("in_rest_frame(in_rest_frame({0}, {2}), in_rest_frame({1}, {2}))",
                     nodes[particle].name, nodes[resonance].name, siblings.mother);
  };
  for (const auto i : siblings.nodes) {
    const auto& own = nodes[i];
    if (own.daughters.size() < 2) continue;
    for (const auto j : siblings.nodes) {
      if (j <= i || nodes[j].daughters.size() < 2) continue;
      for (const auto a : independent_parts(own.particles)) {
        for (const auto b : independent_parts(nodes[j].particles)) {
          spins.add(nodes[a], nodes[b],
                    {formatted("the spin angle of {} and {}", nodes[a].name, nodes[b].name),
                     formatted("cos(angle({}, {}))", spin(a, i), spin(b, j))});
        }
      }
    }
  }
}

}  // namespace

std::vector<NamedExpression> angular_variables(const Process& process) {
  const auto& nodes = process.nodes;
  PairVariables spins, azimuths;
  std::vector<NamedExpression> all;
  for (const auto& siblings : sibling_groups(process)) add_spins(process, siblings, spins);
  for (std::size_t b = 0; b < process.offsets.size(); ++b) {
    for (std::size_t a = 0; a < b; ++a) {
      const auto text = formatted("abs(delta_phi({}, {}))", nodes[a].name, nodes[b].name);
      azimuths.add(nodes[a], nodes[b], {text, text});
    }
  }
  spins.append_best(all);
  for (const auto& [daughter, resonance, expression] : helicity_angles(process))
    all.push_back({formatted("the helicity angle of {} in {}", daughter, resonance), expression});
  azimuths.append_best(all);
  return all;
}

}  // namespace unsmear
