#include <set>

#include "support/scratch.hpp"
#include "support/toy_decays.hpp"
#include "support/toy_radiation.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/unfold/train_unfolding.hpp"

namespace unsmear::test {
namespace {

Model reconstruct(const Analysis& card, const Dataset& events, FitOptions options = {}) {
  use_threads(1);
  const auto coordinates = fit_coordinates(card, events);
  EXPECT_TRUE(coordinates.is_reconstructed);
  return Model(
      train_unfolding(card, coordinates, TrainingSet(coordinates, events, 1), std::move(options)));
}

Analysis hasty(Analysis card, std::uint64_t seed = 1) {
  card.training.steps = 20;
  card.training.batch_size = 64;
  card.training.seed = seed;
  return card;
}

std::vector<double> samples_of(const Model& model, std::span<const double> reco, const Draw& draw) {
  std::vector<std::uint8_t> flags(reco.size() / model.given_schema().width());
  auto rows = sample_in_parallel(model, reco, draw, flags);
  EXPECT_THAT(flags, testing::Each(testing::AnyOf(0, flag::outside)));
  return rows;
}

const Model& top_model() {
  static const Model model = reconstruct(toy_tops(1).card(), toy_tops(1).events(4000, 1));
  return model;
}

/// Returns the largest distance from the diagonal of the calibration curve of a function of a row.
double miscalibration(const Dataset& events, std::span<const double> samples,
                      const auto& function) {
  const std::size_t width = events.truth.width(),
                    count = samples.size() / events.truth.values.size();
  std::vector<double> shares(count + 1);
  for (std::size_t e = 0; e < events.size(); ++e) {
    std::size_t rank = 0;
    for (std::size_t k = 0; k < count; ++k)
      rank += function(&samples[(e * count + k) * width]) < function(events.truth[e]) ? 1 : 0;
    shares[rank] += 1 / static_cast<double>(events.size());
  }
  double largest = 0, gap = 0;
  for (const double share : shares)
    largest = std::max(largest, std::abs(gap += share - 1 / static_cast<double>(count + 1)));
  return largest;
}

// For 1,000 events chance alone reaches 0.06 once in a thousand curves.
TEST(Reconstruction, IsCalibratedOnNewTopPairs) {
  const auto fresh = toy_tops(1).events(1000, 2);
  const auto samples = samples_of(top_model(), fresh.reco.values, {9});
  for (const Indices& sum : std::vector<Indices>{
           {0}, {8}, {12}, {16}, {4, 8}, {0, 4, 8}, {12, 16, 20}, {0, 4, 8, 12, 16, 20}}) {
    EXPECT_LT(
        miscalibration(fresh, samples, [&](const double* row) { return sum_at(sum, row).pt(); }),
        0.07);
    EXPECT_LT(
        miscalibration(fresh, samples, [&](const double* row) { return sum_at(sum, row).pz; }),
        0.07);
    if (sum.size() == 1) continue;
    EXPECT_LT(
        miscalibration(fresh, samples, [&](const double* row) { return sum_at(sum, row).mass(); }),
        0.07);
  }
}

TEST(Reconstruction, AssignsMostJetsRightlyAndKnowsHowOften) {
  const auto fresh = toy_tops(1).events(2000, 3);
  const auto collections = top_model().assigned_collections();
  ASSERT_EQ(collections.size(), 1);
  EXPECT_THAT(collections[0].particles, testing::ElementsAre("b", "bbar", "f3", "f4"));
  auto truths = top_model().match_rows(fresh.truth.values, fresh.reco.values);
  auto [best, probabilities] = top_model().best_assignments(fresh.reco.values);
  double complete = 0, right = 0, claimed = 0;
  for (std::size_t e = 0; e < fresh.size(); ++e) {
    const std::span truth(&truths[4 * e], 4), found(&best[4 * e], 4);
    if (std::set(truth.begin(), truth.end()).size() < 4 || std::ranges::min(truth) < 0) {
      claimed += std::ranges::min(found) < 0 ? 0 : probabilities[e];
      continue;
    }
    std::ranges::sort(truth.last(2));
    std::ranges::sort(found.last(2));
    ++complete;
    right += std::ranges::equal(truth, found) ? 1 : 0;
    claimed += probabilities[e];
  }
  EXPECT_GT(right / complete, 0.8);
  EXPECT_NEAR(claimed / right, 1, 0.1);
}

class TwoModels : public testing::TestWithParam<int> {};

// The mean of q / (p + q) under p equals that of p / (p + q) under q only if each density is
// normalised and describes its samples. Here q is a plain flow with an exact density. It learns
// from the samples of p, since the closer the two are, the fewer densities it takes to tell an
// error.
TEST_P(TwoModels, AgreeOnTheirOverlap) {
  auto toy = ToyDecays{{{"l", ToyDecays::Seen::lepton},
                        {"q", ToyDecays::Seen::light_jet},
                        {"r", ToyDecays::Seen::light_jet}},
                       {{"W", 80, {"q", "r"}}},
                       {"l", "W"},
                       static_cast<ToyDecays::Radiation>(GetParam())};
  const auto events = toy.events(3000, 1);
  auto card = toy.card();
  card.training.steps = 100;
  const Model reconstructed = reconstruct(card, events);

  // Each event's Z has its own error of a few percent, so several events are summed.
  constexpr std::size_t count = 8, taught = 1500;
  const std::size_t samples = GetParam() == 1 ? 50 : 150;
  const auto reco = events.reco.rows(0, count);
  const auto lessons = samples_of(reconstructed, reco, {taught, 2});
  Dataset imitated = events.blank();
  for (std::size_t i = 0; i < count * taught; ++i)
    imitated.add(&lessons[i * events.truth.width()], events.reco[i / taught], 1);
  card.collections.order = ObjectOrder::given;
  card.training.steps = 1000;
  const auto coordinates = Coordinates::fit(card, imitated);
  const std::array models{
      reconstructed,
      Model(train_unfolding(card, coordinates, TrainingSet(coordinates, imitated, 1), {}))};

  std::array<double, 2> overlap{};
  double variance = 0;
  for (const int i : {0, 1}) {
    const auto rows = samples_of(models.at(i), reco, {samples});
    const auto own = models.at(i).log_density_rows(rows, reco),
               theirs = models.at(1 - i).log_density_rows(rows, reco);
    for (std::size_t k = 0; k < own.size(); ++k) {
      const double term = 1 / (1 + std::exp(own[k] - theirs[k])) / static_cast<double>(own.size());
      overlap.at(i) += term;
      variance += term * term;
    }
    variance -= overlap.at(i) * overlap.at(i) / static_cast<double>(own.size());
  }
  EXPECT_LT(std::sqrt(variance), 0.04 * overlap[0]);
  EXPECT_NEAR(overlap[0], overlap[1], 3.5 * std::sqrt(variance));
}

INSTANTIATE_TEST_SUITE_P(EachKindOfRadiation, TwoModels, testing::Range(0, 3));

TEST(Reconstruction, DependsNeitherOnTheBatchNorOnAReloadNorOnTheJetsOrder) {
  const auto events = toy_tops(1).events(70, 4);
  const Model reloaded = Model::parse(top_model().serialise());
  const auto batch = samples_of(top_model(), events.reco.values, {3});
  const auto best = top_model().best_assignments(events.reco.values);
  const Slot& jets = events.reco.schema.slot("jets");
  for (std::size_t e = 0; e < events.size(); ++e) {
    std::vector reco(events.reco[e], events.reco[e] + events.reco.width());
    const bool has_two = jets.objects_in(reco.data()) > 1;
    if (has_two) std::swap_ranges(&reco[jets.place(0)], &reco[jets.place(1)], &reco[jets.place(1)]);
    const auto own = samples_of(reloaded, reco, {1, 1, e});
    EXPECT_TRUE(std::ranges::equal(own, std::span(batch).subspan(72 * e, 24)));
    const auto found = reloaded.best_assignments(reco);
    EXPECT_EQ(found.probabilities[0], best.probabilities[e]);
    const int b = best.objects[4 * e];
    EXPECT_EQ(found.objects[0], has_two && (b == 0 || b == 1) ? 1 - b : b);
  }
  const auto first = std::span(batch).first(72);
  EXPECT_EQ(reloaded.log_density_rows(first.first(24), events.reco.rows(0))[0],
            top_model().log_density_rows(std::span(batch).first(144), events.reco.rows(0, 2))[0]);
}

TEST(Reconstruction, PassesOverUnusableEventsAndServesOneWithoutJets) {
  auto events = toy_tops(1).events(3, 5);
  events.reco[0][1] = NAN;
  events.reco.schema.slot("jets").put({}, events.reco[1]);
  std::vector<std::uint8_t> flags(3);
  BestAssignments best;
  const auto rows =
      sample_in_parallel(top_model(), events.reco.values, {2}, flags, nullptr, {}, &best);
  EXPECT_THAT(flags, testing::ElementsAre(flag::invalid, flag::outside, 0));
  EXPECT_TRUE(std::isnan(rows[0]) && std::isnan(best.probabilities[0]));
  EXPECT_TRUE(std::isfinite(rows[48]));
  EXPECT_THAT(std::span(best.objects).first(8), testing::Each(-1));
}

TEST(Reconstruction, KeepsTheConstraintsOfEachKindOfProcess) {
  using enum ToyDecays::Radiation;
  for (const auto& toy :
       {toy_tth(), toy_cascade(), toy_tops(2), toy_three_bodies(), toy_tops(1, without_kick),
        toy_tops(0, after_truth), toy_three_bodies(after_truth)}) {
    const auto events = toy.events(300, 1);
    const Model model = Model::parse(reconstruct(hasty(toy.card()), events).serialise());
    const auto rows = samples_of(model, events.reco.rows(0, 10), {2});
    const auto& mapping = model.parts().coordinates.mapping;
    for (std::size_t first = 0; first < rows.size(); first += events.truth.width()) {
      for (std::size_t i = 0; i < mapping.particles.size(); ++i)
        EXPECT_NEAR(FourVector::load(&rows[first + 4 * i]).mass(), mapping.fixed_mass(i).value(),
                    1e-3);
      EXPECT_EQ(sum_at(mapping.particles, &rows[first]).pt() < 1e-6, toy.radiation != in_truth);
    }
    EXPECT_TRUE(std::isfinite(model.log_density_rows(std::span(rows).first(events.truth.width()),
                                                     events.reco.rows(0))[0]));
  }
}

// Given its direction, the resonance's mass leaves such a particle a fast and a slow solution.
TEST(Reconstruction, IsCalibratedForAHeavyInvisibleParticle) {
  using enum ToyDecays::Seen;
  ToyDecays toy{{{"l", lepton}, {"chi", invisible}, {"q", light_jet}},
                {{"S", 120, {"l", "chi"}}},
                {"S", "q"}};
  toy.invisible_mass = 100;
  const auto fresh = toy.events(1000, 2);
  const auto samples =
      samples_of(reconstruct(toy.card(), toy.events(3000, 1)), fresh.reco.values, {9});
  EXPECT_LT(miscalibration(fresh, samples,
                           [](const double* row) { return sum_at(Indices{4}, row).pt(); }),
            0.07);
  EXPECT_LT(miscalibration(fresh, samples, [](const double* row) { return row[4]; }), 0.07);
}

TEST(Reconstruction, KeepsANumberWithItsOwnPartonWhereTwoCanBeExchanged) {
  using enum ToyDecays::Seen;
  const ToyDecays toy{
      {{"a", light_jet}, {"b", light_jet}, {"l", lepton}}, {{"Z", 91, {"a", "b"}}}, {"Z", "l"}};
  const auto is_a_harder = [](const double* row) {
    return FourVector::load(row).pt() > FourVector::load(row + 4).pt() ? 1.0 : 0.0;
  };
  auto card = toy.card();
  card.truth.push_back({"harder", "harder"});
  const auto plain = toy.events(3000, 1);
  auto events = plain;
  events.truth.schema.add("harder", Slot::Kind::number, 1);
  events.truth.values.clear();
  for (std::size_t e = 0; e < plain.size(); ++e) {
    std::ranges::copy(plain.truth.rows(e), std::back_inserter(events.truth.values));
    events.truth.values.push_back(is_a_harder(plain.truth[e]));
  }
  constexpr std::size_t count = 500, width = 13;
  const auto rows = samples_of(reconstruct(card, events), toy.events(count, 2).reco.values, {1});
  double agreeing = 0;
  for (std::size_t e = 0; e < count; ++e)
    agreeing += is_a_harder(&rows[e * width]) == rows[e * width + 12] ? 1 : 0;
  EXPECT_GT(agreeing / count, 0.9);
}

TEST(Reconstruction, HasADensityAtItsSamplesWhereAResonanceHasDiscreteMasses) {
  using enum ToyDecays::Seen;
  ToyDecays toy{
      {{"a", light_jet}, {"b", light_jet}, {"l", lepton}}, {{"Z", 200, {"a", "b"}}}, {"Z", "l"}};
  toy.relative_width = 0;
  auto events = toy.events(300, 1);
  toy.resonances[0].mass = 600;
  const auto heavy = toy.events(300, 2);
  std::ranges::copy(heavy.truth.values, std::back_inserter(events.truth.values));
  std::ranges::copy(heavy.reco.values, std::back_inserter(events.reco.values));
  const Model model = reconstruct(hasty(toy.card()), events);
  const auto rows = samples_of(model, heavy.reco.rows(0), {50});
  for (const double density : model.log_density_rows(rows, heavy.reco.rows(0)))
    EXPECT_TRUE(std::isfinite(density));
}

TEST(Reconstruction, SortsWhatTheTruthSortsAndKeepsTheCardsCuts) {
  auto card = hasty(toy_zw_card());
  card.truth[0].pt_min = 25;
  const auto all = toy_radiation(900, 1);
  Indices passing;
  for (std::size_t e = 0; e < all.size(); ++e) {
    if (FourVector::load(all.truth[e]).pt() > 25) passing.push_back(e);
  }
  const auto events = all.take(passing);
  const auto rows = samples_of(reconstruct(card, events), events.reco.rows(0, 50), {4});
  for (std::size_t first = 0; first < rows.size(); first += 16) {
    EXPECT_GE(FourVector::load(&rows[first]).pt(), 25);
    EXPECT_GE(FourVector::load(&rows[first + 8]).pt(), FourVector::load(&rows[first + 12]).pt());
  }
}

TEST(Reconstruction, HasSampledNetworksIfBayesianOrAnEnsemble) {
  const auto events = toy_tops(2).events(300, 1);
  const auto reco = events.reco.rows(0, 3);
  EXPECT_THAT([&] { std::ignore = top_model().sampled(0); }, refuses("no sampled networks"));
  auto bayesian = hasty(toy_tops(2).card()), ensemble = bayesian;
  bayesian.network.bayesian = true;
  ensemble.network.ensemble = 2;
  for (const auto& card : {bayesian, ensemble}) {
    const Model model = reconstruct(card, events), reloaded = Model::parse(model.serialise());
    EXPECT_EQ(model.is_bayesian(), card.network.ensemble == 1);
    EXPECT_EQ(samples_of(reloaded.sampled(1), reco, {2}), samples_of(model.sampled(1), reco, {2}));
    EXPECT_NE(samples_of(model.sampled(0), reco, {2}), samples_of(model.sampled(1), reco, {2}));
    EXPECT_FALSE(model.sampled(1).is_bayesian());
  }
}

TEST(Reconstruction, AnInterruptedTrainingResumesToTheSameModel) {
  const auto events = toy_tops(2).events(300, 1);
  const auto card = hasty(toy_tops(2).card());
  const auto whole = reconstruct(card, events).serialise();
  for (const char* stage : {"the ranker", "listing assignments", "ring, invisible",
                            "drawing proposals", "the correction"}) {
    bool stop = false;
    std::optional<TensorFile> state;
    FitOptions options{.save_checkpoint = [&](const TensorFile& file) { state = file; }};
    options.monitor.progress = [&](const Progress& now) { stop = stop || now.stage == stage; };
    options.monitor.cancelled = [&] { return stop; };
    EXPECT_THROW(reconstruct(card, events, options), Cancelled);
    ASSERT_TRUE(state) << stage;
    EXPECT_EQ(reconstruct(card, events, {.resume = state}).serialise(), whole) << stage;
  }
}

TEST(Reconstruction, RefusesADamagedFile) {
  const auto file = TensorFile::parse(top_model().serialise());
  const std::vector<std::pair<std::string, Json>> changes{
      {"/chains/nodes/1/sharp", false},
      {"/chains/nodes/6/constrains", false},
      {"/chains/balance", "recoiled"},
      {"/assignment/heads", 5},
      {"/assignment/width", 64},
      {"/steps/ring, invisible/absolute", Json::array()},
      {"/assignment/calibration", {0, 1, 2}}};
  for (const auto& [pointer, value] : changes) {
    auto own = file;
    auto json = parse_json(own.description);
    json.at(Json::json_pointer("/networks/unfolding" + pointer)) = value;
    own.description = json_text(json);
    EXPECT_THROW(Model::parse(own.serialise()), InputError) << pointer;
  }
}

}  // namespace
}  // namespace unsmear::test
