#include "unsmear/dataset/cut_flow.hpp"

#include <algorithm>

#include "unsmear/base/errors.hpp"

namespace unsmear {

CutFlow::Line& CutFlow::line(const std::string& name) {
  const auto found = std::ranges::find(lines_, name, &Line::name);
  return found != lines_.end() ? *found : lines_.emplace_back(name);
}

std::string CutFlow::table(std::string_view start) const {
  std::string text = formatted("cut flow:\n{:>12}  100.0%  {}", events(), start);
  for (const auto& [name, passed, failed] : lines_) {
    if (failed == 0 && !name.starts_with("selection.")) continue;
    text += formatted("\n{:>12}  {:>5.1f}%  {}", passed,
                      100 * static_cast<double>(passed) / static_cast<double>(events()), name);
  }
  return text;
}

void CutFlow::require_events(const std::string& source) const {
  if (events() == 0) throw InputError("'{}' holds no events", source);
  const auto empty = std::ranges::find(lines_, 0, &Line::passed);
  if (empty != lines_.end()) {
    throw InputError(
        "the selection is empty: of the {} events of '{}', the last {} fail the requirement '{}'",
        events(), source, empty->failed, empty->name);
  }
}

}  // namespace unsmear
