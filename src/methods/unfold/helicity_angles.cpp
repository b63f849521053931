#include "unsmear/unfold/helicity_angles.hpp"

#include "unsmear/base/format.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {

std::vector<Siblings> sibling_groups(const Process& process) {
  std::vector<std::string> roots;
  roots.reserve(process.roots.size());
  for (const auto root : process.roots) roots.push_back(process.nodes[root].name);
  std::vector<Siblings> groups{{process.roots, roots.size() > 1 ? join(roots, " + ") : ""}};
  for (const auto& node : process.nodes) {
    if (!node.daughters.empty()) groups.push_back({node.daughters, node.name});
  }
  return groups;
}

std::span<const std::size_t> independent_parts(const Indices& nodes) {
  return std::span(nodes).first(nodes.size() == 2 ? 1 : nodes.size());
}

std::vector<HelicityAngle> helicity_angles(const Process& process) {
  std::vector<HelicityAngle> angles;
  for (const auto& [siblings, mother] : sibling_groups(process)) {
    for (const auto i : siblings) {
      const auto& own = process.nodes[i];
      if (own.daughters.size() < 2) continue;
      const auto axis =
          mother.empty() ? own.name : formatted("in_rest_frame({}, {})", mother, own.name);
      for (const auto daughter : independent_parts(own.daughters)) {
        const auto& name = process.nodes[daughter].name;
        angles.push_back(
            {name, own.name,
             formatted("cos(angle(in_rest_frame({}, {}), {}))", name, own.name, axis)});
      }
    }
  }
  return angles;
}

}  // namespace unsmear
