#include "unsmear/event/assignments.hpp"

#include <algorithm>

namespace unsmear {

std::vector<std::vector<std::size_t>> list_assignments(std::span<const Parton> partons,
                                                       std::size_t max_lost,
                                                       std::size_t max_assignments) {
  std::vector<std::vector<std::size_t>> all;
  std::vector<std::size_t> chosen(partons.size());
  const auto choose = [&](const auto& choose_next, std::size_t parton, std::size_t may_lose) {
    if (all.size() == max_assignments) return;
    if (parton == partons.size()) return all.push_back(chosen);
    auto [first, end, kind] = partons[parton];
    for (std::size_t i = 0; i < parton; ++i) {
      if (partons[i].kind == kind) first = std::max(first, chosen[i]);
    }
    for (std::size_t place = first; place < end; ++place) {
      if (std::ranges::count(std::span(chosen).first(parton), place) > 0) continue;
      chosen[parton] = place;
      choose_next(choose_next, parton + 1, may_lose);
    }
    chosen[parton] = no_place;
    if (may_lose > 0) choose_next(choose_next, parton + 1, may_lose - 1);
  };
  choose(choose, 0, max_lost);
  return all;
}

}  // namespace unsmear
