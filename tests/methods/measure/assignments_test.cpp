#include <gmock/gmock.h>

#include <set>

#include "methods/measure/toy_model.hpp"
#include "support/toy_process.hpp"

namespace unsmear::test {
namespace {

/// Two tops and a Higgs boson, which give eight of up to 16 jets. There are 3 × 10⁷ assignments.
struct CrowdedEvents {
  CrowdedEvents(std::size_t count, std::uint64_t seed) {
    analysis.truth = {{"t"}, {"tbar"}, {"H"}};
    analysis.reco = {{"jets", "", {"t", "t", "t", "H", "tbar", "tbar", "tbar", "H"}}};
    for (const auto& own : analysis.truth)
      events.truth.schema.add(own.name, Slot::Kind::particle, 1);
    events.reco.schema.add("jets", Slot::Kind::collection, 16);
    Random random(seed);
    while (events.size() < count) add_event(random);
  }

  void add_event(Random& random) {
    const auto anywhere = [&](double pt, double mass) {
      return FourVector::from_px_py_rapidity_m(pt * random.normal(), pt * random.normal(),
                                               random.normal(), mass);
    };
    std::vector<std::pair<FourVector, std::size_t>> jets;
    std::vector<double> truth(12), reco(65);
    for (std::size_t node = 0; node < 3; ++node) {
      auto rest = anywhere(200, node < 2 ? 173 : 125);
      rest.store(&truth[4 * node]);
      if (node < 2) {
        const auto [b, w] = toy_decay(rest, 0, 80, random);
        jets.emplace_back(b, node);
        rest = w;
      }
      const auto [first, second] = toy_decay(rest, 0, 0, random);
      jets.insert(jets.end(), {{first, node}, {second, node}});
    }
    for (auto extra = random.below(9); extra > 0; --extra) jets.emplace_back(anywhere(25, 0), 3);
    std::ranges::sort(jets, std::greater(), [](const auto& jet) { return jet.first.pt(); });
    auto& own = sources.emplace_back();
    for (const auto& [p, node] : jets) {
      p.store(&reco[4 * own.size()]);
      own.push_back(node);
    }
    reco.back() = static_cast<double>(jets.size());
    events.add(truth.data(), reco.data(), 1);
  }

  MeasurementAnalysis analysis = model().analysis;
  Dataset events;
  std::vector<Indices> sources;  ///< For each event, the node of each jet.
};

TEST(MeasurementAssignments, DrawTheTrueOneAmongSixteenJetsAndLearnToListIt) {
  const CrowdedEvents all(700, 1);
  Topology topology(all.analysis, all.events.truth.schema, all.events.reco.schema);
  const auto reco = topology.survey(all.events.reco);
  const PartonEvents partons(topology, all.events.truth.values, std::array{0.0});
  const Assignments assignments(all.analysis, topology);
  ASSERT_EQ(assignments.roles().size(), 8);
  const auto right_roles = [&](std::size_t e, const Indices& places) {
    int right = 0;
    for (std::size_t r = 0; r < places.size(); ++r)
      right += all.sources[e][places[r]] == assignments.roles()[r].node ? 1 : 0;
    return right;
  };

  std::vector<Indices> chosen;
  double drawn_rightly = 0;
  for (std::size_t e = 0; e < reco.size(); ++e) {
    chosen.push_back(assignments.draw(partons.events[e], reco[e], Random(e)));
    drawn_rightly += right_roles(e, chosen[e]) == 8 ? 1 : 0;
  }
  EXPECT_GT(drawn_rightly / 700, 0.85);

  constexpr std::size_t trained = 600;
  Analysis card = all.analysis;
  card.training.steps = 100;
  card.training.batch_size = 32;
  Stages stages(card, {});
  const auto learned =
      train_ranking(assignments, std::span(reco).first(trained), std::span(chosen).first(trained),
                    std::vector(trained, 1.0), stages);
  double listed = 0;
  for (std::size_t e = trained; e < reco.size(); ++e) {
    double total = 0;
    for (const auto& [places, probability] : learned.rank(assignments, reco[e])) {
      EXPECT_TRUE(places[0] < places[1] && places[1] < places[2] && places[3] < places[7]);
      EXPECT_EQ(std::set(places.begin(), places.end()).size(), 8);
      listed += right_roles(e, places) == 8 ? 1 : 0;
      total += probability;
    }
    EXPECT_NEAR(total, 1, 1e-9);
  }
  EXPECT_GT(listed / 100, 0.6);
}

}  // namespace
}  // namespace unsmear::test
