#include "unsmear/events/derive_dealing.hpp"

#include <algorithm>

#include "unsmear/base/errors.hpp"
#include "unsmear/events/deals.hpp"
#include "unsmear/events/derive_chart.hpp"
#include "unsmear/events/process.hpp"

namespace unsmear {
namespace {

/// The nodes that the slot's members measure one by one, in the members' order.
Indices measured_nodes(const Process& process, const Slot& slot) {
  Indices nodes;
  for (std::size_t i = 0; slot.kind == Slot::Kind::collection && i < slot.size; ++i) {
    const auto node =
        std::ranges::find(process.nodes, Indices{slot.offset + 4 * i}, &Process::Node::measured_by);
    if (node == process.nodes.end()) break;
    nodes.push_back(node - process.nodes.begin());
  }
  return nodes;
}

bool has_spare_members(const PairedSample& sample, const Slot& slot, std::size_t roles) {
  std::size_t events = 0;
  for (std::size_t e = 0; e < sample.events(); ++e) {
    events += slot.members(sample.reco(e)) > roles ? 1 : 0;
  }
  return 100 * events >= sample.events();
}

/// `nodes` holds each role's node.
void relate_roles(const Process& process, const Chart& chart, const Indices& nodes,
                  Dealing& dealing) {
  const bool balances =
      std::ranges::count(chart.steps, ChartStep::Kind::recoil, &ChartStep::kind) > 0 &&
      std::ranges::none_of(process.roots,
                           [&](std::size_t r) { return process.nodes[r].measured_by.empty(); });
  for (std::size_t a = 0; a < nodes.size(); ++a) {
    auto& role = dealing.roles[a];
    for (std::size_t b = 0; b < nodes.size(); ++b) {
      const auto holds_both = [&](const Indices& group) {
        return a != b && std::ranges::count(group, nodes[a]) > 0 &&
               std::ranges::count(group, nodes[b]) > 0;
      };
      if (role.slot == dealing.roles[b].slot && std::ranges::any_of(chart.sorted, holds_both)) {
        role.kind = std::min(role.kind, b);
      }
      for (const auto& step : chart.steps) {
        const bool is_mass =
            step.kind == ChartStep::Kind::mass || step.kind == ChartStep::Kind::fixed_mass;
        if (!balances || !is_mass || step.node >= process.nodes.size()) continue;
        const auto& daughters = process.nodes[step.node].daughters;
        if (daughters.size() != 2 || !holds_both(daughters)) continue;
        role.mother_mass = step.value;
        role.sister = b;
      }
    }
  }
}

/// Lets as many roles be lost, up to two, as keeps the fullest event's deals within the limit.
/// Returns false where even none is too many.
bool choose_losses(const Side& reco, Dealing& dealing) {
  if (dealing.roles.size() > Dealing::most_roles) return false;
  std::vector<Taker> takers;
  for (const auto& role : dealing.roles) {
    if (dealing.roles_in(role.slot) > Dealing::most_candidates) return false;
    const std::size_t first = Side::most_members * role.slot;
    takers.push_back({first,
                      first + std::min(reco.slots()[role.slot].size, Dealing::most_candidates),
                      role.kind});
  }
  for (dealing.most_lost = 3; dealing.most_lost-- > 0;) {
    if (list_deals(takers, dealing.most_lost, Dealing::most_deals + 1).size() <=
        Dealing::most_deals) {
      return true;
    }
  }
  return false;
}

void find_undealt(const Process& process, const Indices& nodes, Dealing& dealing) {
  for (std::size_t i = 0; i < process.nodes.size(); ++i) {
    const auto& node = process.nodes[i];
    if (node.measured_by.size() != 1 || std::ranges::count(nodes, i) > 0) continue;
    dealing.balancing.push_back(node.measured_by[0]);
    for (const auto particle : node.particles) dealing.anchors.push_back(process.offsets[particle]);
  }
}

double total_mismatch(const Dealing& dealing, const PairedSample& sample) {
  constexpr std::size_t most_examined = 2000;
  constexpr double worst = 10;
  double total = 0;
  for (std::size_t e = 0; e < sample.events(); e += sample.events() / most_examined + 1) {
    const DealtEvent event(dealing, sample.reco_side, sample.reco(e));
    std::vector truth(sample.truth(e), sample.truth(e) + sample.truth_side.width());
    event.mirror().apply(sample.truth_side, truth.data());
    total += std::min(event.match(sample.truth_side, truth.data()).mismatch, worst);
  }
  return total;
}

}  // namespace

Dealing derive_dealing(Analysis& analysis, const PairedSample& sample) {
  if (analysis.task != Task::unfold || analysis.collections.order == MemberOrder::given) return {};
  const bool demanded = analysis.collections.order.has_value();
  const Side& reco = sample.reco_side;
  const Process process(analysis, sample.truth_side, reco);
  Analysis reworded = analysis;
  Dealing dealing;
  Indices nodes;
  for (std::size_t s = 0; s < reco.slots().size(); ++s) {
    const Slot& slot = reco.slots()[s];
    const auto own = measured_nodes(process, slot);
    if (own.empty() || !(demanded || has_spare_members(sample, slot, own.size()))) continue;
    for (const auto node : own) {
      auto& role = dealing.roles.emplace_back(s, nodes.size());
      for (const auto particle : process.nodes[node].particles) {
        role.particles.push_back(process.offsets[particle]);
      }
      nodes.push_back(node);
    }
    // A resonance that is left with one member would take it for itself, and not hand it on.
    auto& measures = std::ranges::find(reworded.reco, slot.name, &ObjectSpec::name)->measures;
    if (measures.size() == own.size()) measures.back() = process.nodes[own.back()].name;
  }
  if (nodes.empty()) {
    if (!demanded) return {};
    throw InputError(
        "collections.order is \"classifier\", but no collection in [reco] measures anything; say "
        "what one does, as in jets = {{ from = \"Jet\", measures = \"W\" }}");
  }

  relate_roles(process, derive_chart(analysis, sample), nodes, dealing);
  if (!choose_losses(reco, dealing)) {
    if (!demanded) return {};
    throw InputError(
        "collections.order is \"classifier\", but the limit is {} members that measure something, "
        "and {} ways to choose them; select fewer members, or give \"given\"",
        Dealing::most_candidates, Dealing::most_deals);
  }
  find_undealt(process, nodes, dealing);
  dealing.reference = dealing.balancing;
  if (dealing.reference.empty()) {
    // The second member, since the first one sets the sense of rotation.
    const Slot& slot = reco.slots()[dealing.roles[0].slot];
    dealing.reference = {slot.offset + (slot.size > 1 ? 4 : 0)};
  }
  // A poor anchor, such as missing pT with no pz, misleads.
  Dealing unanchored = dealing;
  unanchored.anchors.clear();
  analysis = std::move(reworded);
  return total_mismatch(dealing, sample) < total_mismatch(unanchored, sample) ? dealing
                                                                              : unanchored;
}

}  // namespace unsmear
