#include <gmock/gmock.h>

#include <map>

#include "support/random_assignment.hpp"
#include "support/toy_chains.hpp"

namespace unsmear::test {
namespace {

/// Adds every canonical assignment that begins with the first `chosen` roles of `objects`.
void list_canonical(const DecayChains& chains, const RecoObjects& reco, Assignment objects,
                    std::size_t chosen, std::vector<Assignment>& all) {
  if (chosen == chains.roles.size()) return all.push_back(objects);
  for (const auto object : RoleOptions(chains, reco, objects, chosen).objects) {
    objects[chains.roles[chosen]] = object;
    list_canonical(chains, reco, objects, chosen + 1, all);
  }
}

RecoObjects with_jets(const ToyChains& toy, std::size_t count) {
  std::size_t e = 0;
  while (toy.events.reco.schema.slot("jets").objects_in(toy.events.reco[e]) != count) ++e;
  return toy.reco(e);
}

// With n choices for each quark, a W has n (n + 1) / 2 unordered pairs and a top T = n times that.
// Two tops then have T (T + 1) / 2.
TEST(AssignmentTrees, HoldEachAssignmentOnceAndSumToOne) {
  const ToyChains toy(toy_tops(0));
  const std::array events{with_jets(toy, 3)};
  std::vector<Assignment> all;
  list_canonical(toy.chains, events[0], events[0].fixed, 0, all);
  EXPECT_EQ(all.size(), 40 * 41 / 2);

  const auto network = random_assignment_network(toy.chains, events[0]);
  AssignmentTrees trees(toy.chains, &network, events);
  double sum = 0;
  for (const auto& own : trees.score(Indices(all.size()), all))
    sum += std::exp(own.log_probability);
  EXPECT_NEAR(sum, 1, 1e-6);
  // Three jets can serve only three of the quarks.
  EXPECT_EQ(takers_of(toy.chains, trees.best(0).objects, no_object), 3);
}

TEST(AssignmentTrees, DrawWithTheirProbabilitiesAndFindTheLikeliestCompleteOne) {
  const ToyChains toy(toy_tops(2));
  const std::array events{with_jets(toy, 3)};
  const auto network = random_assignment_network(toy.chains, events[0]);
  AssignmentTrees trees(toy.chains, &network, events);
  constexpr std::size_t draws = 20000;
  std::vector<Random> streams;
  streams.reserve(draws);
  for (std::size_t i = 0; i < draws; ++i) streams.push_back(Random(1).keyed(i));
  std::map<Assignment, double> counts;
  for (const auto& own : trees.draw(Indices(draws), streams)) ++counts[own.objects];

  std::vector<Assignment> all;
  list_canonical(toy.chains, events[0], events[0].fixed, 0, all);
  ASSERT_EQ(all.size(), 16);
  AssignmentTrees::Scored best{{}, -INFINITY};
  for (const auto& own : trees.score(Indices(all.size()), all)) {
    const double expected = draws * std::exp(own.log_probability);
    EXPECT_NEAR(counts[own.objects], expected, 4 * std::sqrt(expected) + 1);
    const auto b = own.objects[toy.node("b")], bbar = own.objects[toy.node("bbar")];
    if (b != bbar && std::max(b, bbar) != no_object && own.log_probability > best.log_probability)
      best = own;
  }
  EXPECT_EQ(trees.best(0).objects, best.objects);
  EXPECT_NEAR(trees.best(0).log_probability, best.log_probability, 1e-9);
}

TEST(AssignmentTrees, ServeSixteenJetsAndEightPartonsWhateverTheOtherEvents) {
  const ToyChains toy(toy_tth());
  const std::array events{with_jets(toy, 7), with_jets(toy, 16)};
  const auto network = random_assignment_network(toy.chains, events[0]);
  const AssignmentTrees both(toy.chains, &network, events);
  for (const auto role : toy.chains.roles)
    EXPECT_EQ(takers_of(toy.chains, both.best(1).objects, both.best(1).objects[role]), 1);
  EXPECT_EQ(takers_of(toy.chains, both.best(1).objects, no_object), 0);
  const AssignmentTrees alone(toy.chains, &network, std::span(events).first(1));
  EXPECT_EQ(alone.best(0).log_probability, both.best(0).log_probability);
}

}  // namespace
}  // namespace unsmear::test
