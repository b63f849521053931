#include "support/scratch.hpp"
#include "support/toy_radiation.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/unfold/observables.hpp"
#include "unsmear/unfold/sampling.hpp"
#include "unsmear/unfold/train_unfolding.hpp"

namespace unsmear::test {
namespace {

const Dataset& events() {
  static const auto sample = toy_radiation(2000, 1);
  return sample;
}

/// The card of a plain flow, which takes the jets in the order in which they come.
Analysis small_card(const CollectionSpec& collections, std::size_t steps = 40) {
  auto card = toy_zw_card();
  card.collections = collections;
  card.collections.order = ObjectOrder::given;
  card.network.blocks = 2;
  card.training.steps = steps;
  return card;
}

Model trained(const Analysis& card, FitOptions options = {}) {
  use_threads(1);
  const auto coordinates = Coordinates::fit(card, events());
  TrainingSet set(coordinates, events().size());
  set.add(coordinates, events(), 1);
  return Model(train_unfolding(card, coordinates, set, std::move(options)));
}

/// With every option that adds a network.
const Model& full_model() {
  static const Model model = [] {
    auto card = small_card({.encoding = ObjectEncoding::set, .balance = true}, 150);
    card.network.bayesian = true;
    return trained(card);
  }();
  return model;
}

std::vector<double> draw(const Model& model, std::span<const double> reco, const Draw& which) {
  std::vector<std::uint8_t> flags(reco.size() / 25);
  std::vector<double> truth(flags.size() * which.samples * 16);
  model.sample_rows(reco, which, truth, flags);
  return truth;
}

std::vector<double> with_four_jets() {
  std::size_t e = 0;
  while (events().reco[e][24] != 4) ++e;
  return {events().reco[e], events().reco[e] + 25};
}

TEST(Collections, ResultsDependNeitherOnTheBatchNorOnAReload) {
  const Model reloaded = Model::parse(full_model().serialise()).sampled(1);
  const Model model = full_model().sampled(1);
  const auto reco = std::span(events().reco.values).first(100 * 25);
  const auto batch = draw(model, reco, {3});
  const auto densities = model.log_density_rows(batch, reco);
  EXPECT_NE(batch, draw(full_model(), reco, {3}));
  for (std::size_t e = 0; e < 100; ++e) {
    const auto own = draw(reloaded, reco.subspan(25 * e, 25), {1, 1, e});
    EXPECT_TRUE(std::ranges::equal(own, std::span(batch).subspan(48 * e, 16)));
    EXPECT_EQ(reloaded.log_density_rows(own, reco.subspan(25 * e, 25))[0], densities[3 * e]);
  }
}

TEST(Collections, TheOrderOfJetsMattersOnlyToPadding) {
  const auto reco = with_four_jets();
  auto exchanged = reco;
  std::swap_ranges(&exchanged[16], &exchanged[20], &exchanged[20]);
  const auto changes = [&](const Model& model) {
    return draw(model, reco, {5}) != draw(model, exchanged, {5});
  };
  EXPECT_TRUE(changes(trained(small_card({ObjectOrder::given, ObjectEncoding::padded}))));
  EXPECT_FALSE(changes(trained(small_card({ObjectOrder::given, ObjectEncoding::set}))));
}

// The trainer's loss comes from tensor operations, and this one from the runtime's kernels.
TEST(Collections, TheRuntimeEvaluatesTheSetEncoderThatWasTrained) {
  const auto card = small_card({ObjectOrder::given, ObjectEncoding::set}, 20);
  Dataset copies = events().blank();
  const auto coordinates = Coordinates::fit(card, events());
  for (std::size_t e = 0; copies.size() < 50; ++e) {
    if (events().reco[e][24] != 3) continue;
    while (copies.size() < 50) copies.add(events().truth[e], events().reco[e], 1);
  }
  TrainingSet set(coordinates, copies.size());
  set.add(coordinates, copies, 1);
  const auto model = train_unfolding(card, coordinates, set, {});
  std::vector<float> densities(copies.size());
  model.flow().map(Direction::to_latent,
                   encode_conditions(model.encoders, set.conditions, coordinates.conditions.size()),
                   1, set.points, densities);
  EXPECT_NEAR(-densities[0], model.losses.back().validation, 1e-3);
}

TEST(Collections, AnEventWithTooManyJetsIsUnfoldedFromItsHardest) {
  const auto row = with_four_jets();
  std::vector<FourVector> jets;
  for (const int offset : {8, 12, 16, 20}) jets.push_back(FourVector::load(&row[offset]));
  auto event = full_model().reco_event();
  event.set("l1", FourVector::load(&row[0])).set("l2", FourVector::load(&row[4]));
  const auto four = full_model().unfold(event.set("jets", jets), {});
  jets.insert(jets.begin(), FourVector::from_pt_eta_phi_m(19, 0, 0, 5));
  const auto five = full_model().unfold(event.set("jets", jets), {});
  EXPECT_EQ(four.flags, 0);
  EXPECT_EQ(five.flags, flag::crowded);
  EXPECT_EQ(five.samples.at(0).particle("q1"), four.samples.at(0).particle("q1"));
}

TEST(Collections, AnInterruptedTrainingResumesToTheSameModel) {
  const auto card = small_card({.pretrain = true});
  bool stop = false;
  std::optional<TensorFile> state;
  FitOptions options{.save_checkpoint = [&](const TensorFile& file) { state = file; }};
  options.monitor.progress = [&](const Progress& now) {
    stop = now.stage == "training" && now.done >= 25;
  };
  options.monitor.cancelled = [&] { return stop; };
  EXPECT_THROW(trained(card, options), Cancelled);
  ASSERT_TRUE(state);
  EXPECT_EQ(trained(card, {.resume = state}).serialise(), trained(card).serialise());
}

Analysis ensemble_card(std::size_t flows) {
  auto card = small_card({.encoding = ObjectEncoding::set});
  card.network.ensemble = flows;
  return card;
}

const Model& ensemble() {
  static const Model model = trained(ensemble_card(3));
  return model;
}

// Under the mixture p, each flow's density over p has the mean 1. Under one flow it does not.
TEST(Ensemble, ItsDensityIsTheMeanOfItsFlowsAndDescribesItsSamples) {
  constexpr std::size_t samples = 6000;
  const auto reco = with_four_jets();
  const auto rows = draw(ensemble(), reco, {samples});
  const auto mixture = ensemble().log_density_rows(rows, reco);
  std::vector<double> sums(samples);
  for (std::size_t k = 0; k < 3; ++k) {
    const auto own = ensemble().sampled(k).log_density_rows(rows, reco);
    double mean = 0, squares = 0;
    for (std::size_t i = 0; i < samples; ++i) {
      const double ratio = std::exp(own[i] - mixture[i]);
      sums[i] += ratio;
      mean += ratio / samples;
      squares += ratio * ratio / samples;
    }
    // Samples of this flow alone would give the mean `squares`.
    const double error = std::sqrt((squares - mean * mean) / samples);
    EXPECT_NEAR(mean, 1, 4 * error);
    EXPECT_GT(squares, 1 + 8 * error);
  }
  EXPECT_THAT(sums, testing::Each(testing::DoubleNear(3, 1e-4)));
}

TEST(Ensemble, StartsWithTheSingleFlowAndSurvivesAReload) {
  const auto reco = events().reco.rows(0, 20);
  const Model reloaded = Model::parse(ensemble().serialise()), single = trained(ensemble_card(1));
  const auto rows = draw(ensemble(), reco, {5});
  EXPECT_EQ(draw(reloaded, reco, {5}), rows);
  EXPECT_EQ(reloaded.log_density_rows(rows, reco), ensemble().log_density_rows(rows, reco));
  EXPECT_EQ(draw(reloaded.sampled(0), reco, {5}), draw(single, reco, {5}));
  EXPECT_EQ(reloaded.parts().losses.back().validation, single.parts().losses.back().validation);
  EXPECT_THROW(std::ignore = reloaded.sampled(3), InputError);
}

TEST(Ensemble, ResumesWithinItsSecondFlow) {
  bool stop = false;
  std::optional<TensorFile> state;
  FitOptions options{.save_checkpoint = [&](const TensorFile& file) { state = file; }};
  options.monitor.progress = [&](const Progress& now) {
    stop = now.stage == "network 1" && now.done >= 25;
  };
  options.monitor.cancelled = [&] { return stop; };
  EXPECT_THROW(trained(ensemble_card(3), options), Cancelled);
  ASSERT_TRUE(state);
  EXPECT_EQ(trained(ensemble_card(3), {.resume = state}).serialise(), ensemble().serialise());
}

TEST(SamplingFindings, AreTheWarningsWithoutTheirConsequences) {
  const FlagCounts counts{.events = 9, .outside = 1, .unsolved = 2, .crowded = 3};
  const auto& profile = full_model().parts().profile;
  auto warnings = sampling_warnings(full_model(), counts, profile);
  ASSERT_EQ(warnings.size(), 3);
  for (auto& warning : warnings) warning.erase(warning.find(';'));
  EXPECT_EQ(sampling_findings(full_model(), counts, profile), warnings);
}

// Two independent normals, each given twice, fit through two units but not through one.
TEST(Collections, AnAutoencoderKeepsThePrincipalComponents) {
  Random random(1);
  std::vector<float> inputs;
  for (int e = 0; e < 4000; ++e) {
    const auto a = static_cast<float>(2 * random.normal()), b = static_cast<float>(random.normal());
    inputs.insert(inputs.end(), {a, b, a, b});
  }
  const auto loss = [&](std::size_t units) {
    return fit_regression(lay_out_mlp(4, Indices{units, 4}, Activation::none), inputs, inputs,
                          std::vector(4000, 1.0),
                          {.training = {.steps = 400,
                                        .batch_size = 128,
                                        .learning_rate = 0.03,
                                        .weight_decay = 0,
                                        .validation_fraction = 0.3}})
        .losses.back()
        .validation;
  };
  EXPECT_NEAR(loss(2), 0, 0.01);
  EXPECT_NEAR(loss(1), 0.5, 0.06);
}

TEST(Collections, RefusesADamagedSetAndOneThatTheEventsLack) {
  auto file = TensorFile::parse(full_model().serialise());
  auto json = parse_json(file.description);
  json["coordinates"]["sets"][0] = 0;
  file.description = json_text(json);
  EXPECT_THROW(Model::parse(file.serialise()), InputError);
  EXPECT_THAT(
      [&] { fit_coordinates(small_card({.encoding = ObjectEncoding::set}), toy_zw(100, 1)); },
      refuses("no collection with"));
}

TEST(Multiplicities, BalancingKeepsTheRatiosWithinEach) {
  const std::vector<std::uint64_t> keys{2, 2, 2, 3, 3, 4, 5};
  EXPECT_EQ(balanced_weights(keys, std::vector{10.0, 20.0, 30.0, 5.0, 15.0, 1.0, 0.0}),
            (std::vector{10.0, 20.0, 30.0, 15.0, 45.0, 10.0, 0.0}));
}

TEST(Multiplicities, RareOnesShareASlice) {
  EventSchema schema;
  schema.add("jets", Slot::Kind::collection, 5);
  const auto slices = [&](const std::vector<int>& counts) {
    std::vector<double> rows;
    for (std::size_t size = 0; size < counts.size(); ++size) {
      for (int e = 0; e < counts[size]; ++e) {
        rows.resize(rows.size() + schema.width());
        rows.back() = static_cast<double>(size);
      }
    }
    std::vector<std::string> texts;
    for (const auto& slice : multiplicity_slices(schema, rows)) texts.push_back(slice.text);
    return texts;
  };
  EXPECT_THAT(slices({0, 0, 500}), testing::IsEmpty());
  EXPECT_THAT(
      slices({0, 0, 500, 200, 150, 3}),
      testing::ElementsAre("count(jets) == 2", "count(jets) == 3", "4 <= count(jets) <= 5"));
}

}  // namespace
}  // namespace unsmear::test
