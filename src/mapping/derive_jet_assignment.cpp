#include <algorithm>

#include "unsmear/base/errors.hpp"
#include "unsmear/event/assignments.hpp"
#include "unsmear/mapping/jet_assignment.hpp"
#include "unsmear/mapping/phase_space.hpp"

namespace unsmear {
namespace {

/// Returns the nodes that the slot's jets measure one by one, in the jets' order.
Indices measured_nodes(const Process& process, const Slot& slot) {
  Indices nodes;
  for (std::size_t i = 0; slot.kind == Slot::Kind::collection && i < slot.size; ++i) {
    const auto node =
        std::ranges::find(process.nodes, Indices{slot.place(i)}, &Process::Node::measured_by);
    if (node == process.nodes.end()) break;
    nodes.push_back(node - process.nodes.begin());
  }
  return nodes;
}

bool has_spare_jets(const Dataset& sample, const Slot& slot, std::size_t roles) {
  std::size_t events = 0;
  for (std::size_t e = 0; e < sample.size(); ++e) {
    events += slot.objects_in(sample.reco[e]) > roles ? 1 : 0;
  }
  return 100 * events >= sample.size();
}

/// Finds the identical roles and the siblings. `nodes` holds each role's node.
void relate_roles(const Process& process, const PhaseSpaceMapping& mapping, const Indices& nodes,
                  JetAssignment& jet_assignment) {
  const bool balances =
      mapping.conserves_pt() && std::ranges::none_of(process.roots, [&](std::size_t r) {
        return process.nodes[r].measured_by.empty();
      });
  for (std::size_t a = 0; a < nodes.size(); ++a) {
    auto& role = jet_assignment.roles[a];
    for (std::size_t b = 0; b < nodes.size(); ++b) {
      const auto holds_both = [&](const Indices& group) {
        return a != b && std::ranges::count(group, nodes[a]) > 0 &&
               std::ranges::count(group, nodes[b]) > 0;
      };
      if (role.slot == jet_assignment.roles[b].slot &&
          std::ranges::any_of(mapping.sorted, holds_both)) {
        role.kind = std::min(role.kind, b);
      }
      for (std::size_t mother = 0; balances && mother < process.nodes.size(); ++mother) {
        const auto& daughters = process.nodes[mother].daughters;
        if (daughters.size() != 2 || !holds_both(daughters)) continue;
        role.mother_mass = mapping.typical_mass(mother);
        role.sibling = b;
      }
    }
  }
}

/// Lets as many roles be lost, up to two, as keeps the fullest event's assignments within the
/// limit. Returns false where even none is too many.
bool choose_losses(const EventSchema& reco, JetAssignment& jet_assignment) {
  if (jet_assignment.roles.size() > JetAssignment::max_roles) return false;
  std::vector<Parton> partons;
  for (const auto& role : jet_assignment.roles) {
    if (jet_assignment.roles_in(role.slot) > JetAssignment::max_candidates) return false;
    const std::size_t first = EventSchema::max_objects * role.slot;
    partons.push_back(
        {first, first + std::min(reco.slots()[role.slot].size, JetAssignment::max_candidates),
         role.kind});
  }
  for (jet_assignment.max_lost = 3; jet_assignment.max_lost-- > 0;) {
    if (list_assignments(partons, jet_assignment.max_lost, JetAssignment::max_assignments + 1)
            .size() <= JetAssignment::max_assignments) {
      return true;
    }
  }
  return false;
}

void find_unassigned(const Process& process, const Indices& nodes, JetAssignment& jet_assignment) {
  jet_assignment.balancing = process.missing_pts;
  for (std::size_t i = 0; i < process.nodes.size(); ++i) {
    const auto& node = process.nodes[i];
    if (node.measured_by.size() != 1 || std::ranges::count(nodes, i) > 0) continue;
    jet_assignment.balancing.push_back(node.measured_by[0]);
    for (const auto particle : node.particles)
      jet_assignment.anchors.push_back(process.offsets[particle]);
  }
}

double total_mismatch(const JetAssignment& jet_assignment, const Dataset& sample) {
  constexpr std::size_t max_examined = 2000;
  constexpr double worst = 10;
  double total = 0;
  for (std::size_t e = 0; e < sample.size(); e += sample.size() / max_examined + 1) {
    const AssignedEvent event(jet_assignment, sample.reco.schema, sample.reco[e]);
    std::vector truth(sample.truth[e], sample.truth[e] + sample.truth.width());
    event.mirror().apply(sample.truth.schema, truth.data());
    total += std::min(event.match(sample.truth.schema, truth.data()).mismatch, worst);
  }
  return total;
}

}  // namespace

JetAssignment derive_jet_assignment(Analysis& analysis, const Dataset& sample) {
  if (analysis.task != Task::unfold || analysis.collections.order == ObjectOrder::given) return {};
  const bool demanded = analysis.collections.order.has_value();
  const EventSchema& reco = sample.reco.schema;
  const Process process(analysis, sample.truth.schema, reco);
  Analysis reworded = analysis;
  JetAssignment jet_assignment;
  Indices nodes;
  for (std::size_t s = 0; s < reco.slots().size(); ++s) {
    const Slot& slot = reco.slots()[s];
    const auto own = measured_nodes(process, slot);
    if (own.empty() || !(demanded || has_spare_jets(sample, slot, own.size()))) continue;
    for (const auto node : own) {
      auto& role = jet_assignment.roles.emplace_back(s, nodes.size());
      role.particles = process.offsets_of(node);
      nodes.push_back(node);
    }
    // A resonance that is left with one jet would take it for itself, and not hand it on.
    auto& measures = std::ranges::find(reworded.reco, slot.name, &ObjectSpec::name)->measures;
    if (measures.size() == own.size()) measures.back() = process.nodes[own.back()].name;
  }
  if (nodes.empty()) {
    if (!demanded) return {};
    throw InputError(
        "collections.order is \"classifier\", but no collection in [reco] measures anything; say "
        "what one does, as in jets = {{ from = \"Jet\", measures = \"W\" }}");
  }

  relate_roles(process, derive_phase_space(analysis, sample), nodes, jet_assignment);
  if (!choose_losses(reco, jet_assignment)) {
    if (!demanded) return {.is_over_limit = true};
    throw InputError(
        "collections.order is \"classifier\", but the limit is {} objects that measure something, "
        "and {} ways to choose them; select fewer objects, or give \"given\"",
        JetAssignment::max_candidates, JetAssignment::max_assignments);
  }
  find_unassigned(process, nodes, jet_assignment);
  jet_assignment.reference = jet_assignment.balancing;
  if (jet_assignment.reference.empty()) {
    // It is the second jet, since the first one sets the sense of rotation.
    const Slot& slot = reco.slots()[jet_assignment.roles[0].slot];
    jet_assignment.reference = {slot.place(slot.size > 1 ? 1 : 0)};
  }
  // A poor anchor, such as missing pT with no pz, misleads.
  JetAssignment unanchored = jet_assignment;
  unanchored.anchors.clear();
  analysis = std::move(reworded);
  return total_mismatch(jet_assignment, sample) < total_mismatch(unanchored, sample)
             ? jet_assignment
             : unanchored;
}

}  // namespace unsmear
