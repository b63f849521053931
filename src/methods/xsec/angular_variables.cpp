#include "unsmear/xsec/angular_variables.hpp"

#include <algorithm>

#include "unsmear/base/format.hpp"
#include "unsmear/base/text.hpp"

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

/// Returns the nodes, but only the first of two, as the second mirrors it.
std::span<const std::size_t> independent(const Indices& nodes) {
  return std::span(nodes).first(nodes.size() == 2 ? 1 : nodes.size());
}

/// Adds the variables of the resonances among these `siblings`. Their `mother` is an expression,
/// and is empty for the only root.
void add_decays(const Process& process, const Indices& siblings, const std::string& mother,
                PairVariables& spins, std::vector<NamedExpression>& helicities) {
  const auto& nodes = process.nodes;
  // Both spins are taken in frames that the same boost from their mother leads to.
  const auto spin = [&](std::size_t particle, std::size_t resonance) {
    return formatted("in_rest_frame(in_rest_frame({0}, {2}), in_rest_frame({1}, {2}))",
                     nodes[particle].name, nodes[resonance].name, mother);
  };
  for (const auto i : siblings) {
    const auto& own = nodes[i];
    if (own.daughters.size() < 2) continue;
    const auto axis =
        mother.empty() ? own.name : formatted("in_rest_frame({}, {})", mother, own.name);
    for (const auto daughter : independent(own.daughters)) {
      const auto& name = nodes[daughter].name;
      helicities.push_back(
          {formatted("the helicity angle of {} in {}", name, own.name),
           formatted("cos(angle(in_rest_frame({}, {}), {}))", name, own.name, axis)});
    }
    for (const auto j : siblings) {
      if (j <= i || nodes[j].daughters.size() < 2) continue;
      for (const auto a : independent(own.particles)) {
        for (const auto b : independent(nodes[j].particles)) {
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
  std::vector<NamedExpression> helicities, all;
  std::vector<std::string> roots;
  for (const auto root : process.roots) roots.push_back(nodes[root].name);
  add_decays(process, process.roots, roots.size() > 1 ? join(roots, " + ") : "", spins, helicities);
  for (const auto& node : nodes) add_decays(process, node.daughters, node.name, spins, helicities);
  for (std::size_t b = 0; b < process.offsets.size(); ++b) {
    for (std::size_t a = 0; a < b; ++a) {
      const auto text = formatted("abs(delta_phi({}, {}))", nodes[a].name, nodes[b].name);
      azimuths.add(nodes[a], nodes[b], {text, text});
    }
  }
  spins.append_best(all);
  all.insert(all.end(), helicities.begin(), helicities.end());
  azimuths.append_best(all);
  return all;
}

}  // namespace unsmear
