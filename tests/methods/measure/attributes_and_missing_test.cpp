#include <gmock/gmock.h>

#include "methods/measure/toy_model.hpp"
#include "support/random_flow.hpp"

namespace unsmear::test {
namespace {

constexpr double missing_noise = 12, missing_cut = 15;

double tagging_rate(const FourVector& jet, const FourVector& quark) {
  return delta_r(jet, quark) < 1 ? 0.8 : 0.1;
}

/// The toy's jets get a tag and a width, which is larger where they are tagged. The missing pT is
/// that of the top less its object, with noise, and has a cut.
Dataset tagged_events(std::size_t each, std::uint64_t seed) {
  const auto plain = simulate(training_angles, each, seed);
  Dataset events = plain;
  events.truth_of.clear();
  events.reco = {};
  auto& schema = events.reco.schema;
  schema.add("top", Slot::Kind::particle, 1);
  schema.add("higgs", Slot::Kind::particle, 1);
  schema.add("jets", Slot::Kind::collection, 2, {"tag", "width"});
  schema.add("met", Slot::Kind::particle, 1, {}, true);
  Random random(seed + 1);
  for (std::size_t i = 0; i < plain.truth_of.size(); ++i) {
    const double* truth = plain.truth[plain.truth_of[i]];
    std::vector<double> row(plain.reco[i], plain.reco[i] + 8);
    for (const std::size_t place : {8, 12}) {
      const auto jet = FourVector::load(plain.reco[i] + place);
      const double tag = random.uniform() < tagging_rate(jet, FourVector::load(truth + 8)) ? 1 : 0;
      row.insert(row.end(), {jet.e, jet.px, jet.py, jet.pz, tag, tag + random.normal()});
    }
    row.push_back(plain.reco[i][16]);
    const double px = truth[1] - row[1] + missing_noise * random.normal();
    const double py = truth[2] - row[2] + missing_noise * random.normal();
    row.insert(row.end(), {std::hypot(px, py), px, py, 0});
    if (std::hypot(px, py) < missing_cut) continue;
    events.reco.add(row.data());
    events.truth_of.push_back(plain.truth_of[i]);
  }
  return events;
}

const MeasurementModel& tagged_model() {
  static const auto instance = MeasurementModel::restore(
      ModelFile::parse(train(tagged_events(3000, 1),
                             {"reco.jets.attributes.tag=tag", "reco.jets.attributes.width=width",
                              "reco.met.from=missing(x, y)", "reco.met.measures=t",
                              "network.bayesian=false", "training.steps=500"})
                           .serialise()));
  return instance;
}

/// Some new events, as the transfer takes them.
struct FreshPairs {
  explicit FreshPairs(std::size_t each)
      : events(selected_events(tagged_events(each, 7))),
        partons(tagged_model().topology, events.truth.values, std::array{0.0}) {
    for (std::size_t e = 0; e < events.size(); ++e)
      reco.push_back(tagged_model().topology.reco_event(events.reco[e]));
  }

  [[nodiscard]] double log_density(std::size_t e, const RecoEvent& event) const {
    return tagged_model().transfer.log_density(tagged_model().topology,
                                               std::array{EventPair{partons.events[e], &event}})[0];
  }

  Dataset events;
  PartonEvents partons;
  std::vector<RecoEvent> reco;
};

TEST(AttributeDensity, SumsToOneOverTheBinsAndDescribesItsDraws) {
  const std::vector<AttributeBins> attributes{{{1, 2}}, {}, {{1, 2, 3, 4, 5}}};
  const auto layout = lay_out_mlp(2 + 7 + 3, Indices{8, 1}, Activation::silu);
  const AttributeDensity density{{}, Mlp(layout, normals(layout.back().end(), 1, 0.5))};
  constexpr std::size_t draws = 20000;
  std::vector<Random> streams;
  std::vector<Random*> pointers;
  streams.reserve(draws);
  pointers.reserve(draws);
  for (std::size_t i = 0; i < draws; ++i)
    pointers.push_back(&streams.emplace_back(Random(1).keyed(i)));
  const auto drawn = density.draw(attributes, std::vector(2 * draws, 0.7F), pointers);
  double total = 0;
  for (std::uint8_t first = 0; first < 3; ++first) {
    for (std::uint8_t last = 0; last < 6; ++last) {
      const AttributeBins::OfObject bins{first, 0, last};
      double term = 0;
      density.add_logs({attributes, std::array{0.7F, 0.7F}, {&bins, 1}}, {&term, 1});
      const double expected = draws * std::exp(term);
      EXPECT_NEAR(static_cast<double>(std::ranges::count(drawn, bins)), expected,
                  4 * std::sqrt(expected));
      total += std::exp(term);
    }
  }
  EXPECT_NEAR(total, 1, 1e-6);
}

TEST(AttributeDensity, LearnsWhichJetsAreTagged) {
  const FreshPairs fresh(100);
  std::array<double, 2> found{}, counts{};
  for (std::size_t e = 0; e < fresh.reco.size(); ++e) {
    auto event = fresh.reco[e];
    if (event.group(2).size() != 1 || !tagged_model().topology.admits(event)) continue;
    std::array<double, 2> sums{};
    for (std::uint8_t bin = 0; bin < 16; ++bin) {
      event.objects[2].bins = {static_cast<std::uint8_t>(bin / 8),
                               static_cast<std::uint8_t>(bin % 8)};
      sums.at(bin / 8) += std::exp(fresh.log_density(e, event));
    }
    const bool is_near = tagging_rate(event.objects[2].p, fresh.partons.events[e].nodes[2].p) > 0.5;
    found.at(is_near ? 1 : 0) += sums[1] / (sums[0] + sums[1]);
    ++counts.at(is_near ? 1 : 0);
  }
  EXPECT_NEAR(found[0] / counts[0], 0.1, 0.05);
  EXPECT_NEAR(found[1] / counts[1], 0.8, 0.05);
}

TEST(AttributeBins, FlagAValueThatTheTrainingNeverHad) {
  const auto& topology = tagged_model().topology;
  auto events = tagged_events(10, 3);
  std::size_t e = 0;
  while (events.reco[e][20] == 0 || !topology.admits(topology.reco_event(events.reco[e]))) ++e;
  events.reco[e][12] = 0.4;
  EXPECT_FALSE(topology.admits(topology.reco_event(events.reco[e])));
}

// The true density is a normal one, normalised above the cut. Both are summed over a polar grid.
TEST(MissingDensity, IsNormalisedAboveItsCutAndNearTheTrueOne) {
  const auto& topology = tagged_model().topology;
  const MissingDensity& density = tagged_model().transfer.missing.value();
  EXPECT_EQ(density.guess, MissingGuess::partons);
  EXPECT_NEAR(topology.missing.value().pt_min, missing_cut, 0.3);
  const FreshPairs fresh(3);
  ASSERT_GT(fresh.reco.size(), 5);
  double distance = 0;
  for (std::size_t e = 0; e < fresh.reco.size(); ++e) {
    const auto mean = fresh.partons.events[e].nodes[0].p - fresh.reco[e].objects[0].p;
    constexpr int turns = 160;
    constexpr double step = 2;
    std::vector<RecoEvent> events;
    for (int ring = 0; step * ring < mean.pt() + 70; ++ring) {
      for (int turn = 0; turn < turns; ++turn) {
        events.emplace_back(fresh.reco[e]).missing =
            FourVector::from_pt_eta_phi_m(topology.missing.value().pt_min + step * (ring + 0.5), 0,
                                          2 * std::numbers::pi * turn / turns, 0);
      }
    }
    std::vector<EventPair> pairs(events.size());
    for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = {fresh.partons.events[e], &events[i]};
    std::vector<double> learned(pairs.size()), exact(pairs.size());
    density.add_logs(topology, pairs, learned);
    double learned_sum = 0, exact_sum = 0, mean_px = 0;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const auto& p = events[i].missing;
      const double area = p.pt() * step * 2 * std::numbers::pi / turns;
      learned_sum += learned[i] = std::exp(learned[i]) * area;
      mean_px += learned[i] * p.px;
      exact_sum += exact[i] =
          normal(p.px - mean.px, missing_noise) * normal(p.py - mean.py, missing_noise) * area;
    }
    EXPECT_NEAR(learned_sum, 1, 0.02);
    for (std::size_t i = 0; i < pairs.size(); ++i)
      distance += std::abs(learned[i] - exact[i] / exact_sum) / 2;

    constexpr std::size_t draws = 2000;
    std::vector<Random> streams;
    streams.reserve(draws);
    for (std::size_t i = 0; i < draws; ++i) streams.push_back(Random(e).keyed(i));
    events.resize(draws);
    density.draw(topology, std::vector(draws, fresh.partons.events[e]), events, streams);
    for (const auto& event : events) mean_px -= event.missing.px / draws;
    EXPECT_NEAR(mean_px, 0, 2);
  }
  EXPECT_LT(distance / static_cast<double>(fresh.reco.size()), 0.12);
}

TEST(MissingDensity, DoesNotChangeWhenTheEventIsTurned) {
  const FreshPairs fresh(3);
  FreshPairs turned(3);
  for (auto* table : {&turned.events.truth, &turned.events.reco}) {
    for (std::size_t e = 0; e < table->size(); ++e) {
      for (const auto& slot : table->schema.slots()) {
        for (const auto place : slot.places()) {
          const auto p = FourVector::load((*table)[e] + place);
          FourVector{p.e, 0.6 * p.px - 0.8 * p.py, -0.8 * p.px - 0.6 * p.py, -p.pz}.store(
              (*table)[e] + place);
        }
      }
    }
  }
  const auto& topology = tagged_model().topology;
  const PartonEvents partons(topology, turned.events.truth.values, std::array{0.0});
  for (std::size_t e = 0; e < fresh.reco.size(); ++e) {
    const auto event = topology.reco_event(turned.events.reco[e]);
    EXPECT_NEAR(tagged_model().transfer.log_density(
                    topology, std::array{EventPair{partons.events[e], &event}})[0],
                fresh.log_density(e, fresh.reco[e]), 1e-3);
  }
}

}  // namespace
}  // namespace unsmear::test
