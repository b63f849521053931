#include "unsmear/event/assignments.hpp"

#include <algorithm>

namespace unsmear {
namespace {

struct Search {
  std::span<const Parton> partons;
  std::size_t max_assignments;
  std::vector<std::size_t> chosen;
  std::vector<std::vector<std::size_t>> all;

  void take(std::size_t place, std::size_t may_lose) {
    chosen.push_back(place);
    extend(may_lose);
    chosen.pop_back();
  }

  void extend(std::size_t may_lose) {
    if (all.size() == max_assignments) return;
    if (chosen.size() == partons.size()) return all.push_back(chosen);
    auto [first, end, kind] = partons[chosen.size()];
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      if (partons[i].kind == kind) first = std::max(first, chosen[i]);
    }
    for (std::size_t place = first; place < end; ++place) {
      if (std::ranges::count(chosen, place) == 0) take(place, may_lose);
    }
    if (may_lose > 0) take(no_place, may_lose - 1);
  }
};

}  // namespace

std::vector<std::vector<std::size_t>> list_assignments(std::span<const Parton> partons,
                                                       std::size_t max_lost,
                                                       std::size_t max_assignments) {
  Search search{partons, max_assignments};
  search.extend(max_lost);
  return std::move(search.all);
}

}  // namespace unsmear
