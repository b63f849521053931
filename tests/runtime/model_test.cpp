#include "unsmear/runtime/model_parts.hpp"

#include <thread>

#include "support/random_flow.hpp"
#include "support/scratch.hpp"
#include "support/toy_process.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/tensor_file.hpp"
#include "unsmear/runtime/model_file.hpp"

namespace unsmear::test {
namespace {

/// An untrained flow is as good a density as a trained one.
Model random_model(const Analysis& card, const Dataset& sample, float strength = 1) {
  auto coordinates = Coordinates::fit(card, sample);
  const auto layout =
      odd_flow(Coupling::affine_spline, coordinates.targets.size(), coordinates.conditions.size());
  auto parameters = random_parameters(layout, 1);
  for (float& parameter : parameters) parameter *= strength;
  const RecoProfile profile(layout.conditions);
  return Model({{card}, std::move(coordinates), Flow(layout, parameters), {}, profile});
}

std::vector<double> draw(const Model& model, std::span<const double> reco, const Draw& which) {
  std::vector<std::uint8_t> flags(reco.size() / model.given_schema().width());
  std::vector<double> truth(flags.size() * which.samples * model.sampled_schema().width());
  model.sample_rows(reco, which, truth, flags);
  return truth;
}

/// Returns a model of the numbers a in [0, 2] and b, given c.
Model model_of_numbers() {
  Dataset sample;
  sample.truth.schema.add("a", Slot::Kind::number, 1);
  sample.truth.schema.add("b", Slot::Kind::number, 1);
  sample.reco.schema.add("c", Slot::Kind::number, 1);
  Random random(1);
  for (int e = 0; e < 2000; ++e) {
    const double c = random.normal();
    sample.add(std::array{2 * random.uniform(), c + 0.3 * random.normal()}.data(), &c, 1);
  }
  return random_model(
      {.truth = {{"a", "a", {}, Interval{0, 2}}, {"b", "b"}}, .reco = {{"c", "c", {"b"}}}}, sample,
      0.7F);
}

TEST(Model, DensityIntegratesToOneAndDescribesItsSamples) {
  const auto model = model_of_numbers();

  constexpr int cells = 300;
  const std::vector reco{0.5};
  std::vector<double> grid;
  for (int i = 0; i < cells; ++i) {
    for (int j = 0; j < cells; ++j) {
      grid.insert(grid.end(), {2 * (i + 0.5) / cells, -3.5 + 8 * (j + 0.5) / cells});
    }
  }
  const auto densities = model.log_density_rows(grid, reco);
  const auto in_corner = [](const double* x) { return x[0] < 1 && x[1] < 0.5; };
  double total = 0, corner = 0, sampled = 0;
  for (std::size_t i = 0; i < densities.size(); ++i) {
    const double mass = std::exp(densities[i]) * 16 / (cells * cells);
    total += mass;
    corner += in_corner(&grid[2 * i]) ? mass : 0;
  }
  const auto samples = draw(model, reco, {40000});
  for (std::size_t i = 0; i < samples.size(); i += 2) {
    ASSERT_TRUE(samples[i] >= 0 && samples[i] <= 2);
    sampled += in_corner(&samples[i]) ? 1.0 / 40000 : 0;
  }
  EXPECT_NEAR(total, 1, 0.005);
  EXPECT_NEAR(sampled, corner, 0.01);
  EXPECT_EQ(model.log_density_rows(std::vector{2.1, 0.0}, reco)[0], -INFINITY);
}

// Two mappings of one phase space: the mean of q / (p + q) under p equals that of p / (p + q) under
// q only if both densities are normalised in the same measure. One mapping folds the quarks' sphere
// in half, and the other sums over their labellings.
TEST(Model, DensitiesOfDifferentMappingsShareOneMeasure) {
  const auto sample = toy_zw(3000, 1);
  auto other = toy_zw_card();
  other.resonances.pop_back();
  other.reco[2].measures = {"q1", "q2"};
  const std::array models{random_model(toy_zw_card(), sample, 0.2F),
                          random_model(other, sample, 0.2F)};
  const std::span reco(sample.reco[0], 17);
  std::array<double, 2> overlap{};
  for (const int i : {0, 1}) {
    const auto rows = draw(models.at(i), reco, {20000});
    const auto own = models.at(i).log_density_rows(rows, reco),
               theirs = models.at(1 - i).log_density_rows(rows, reco);
    for (std::size_t k = 0; k < own.size(); ++k) {
      overlap.at(i) += 1 / (1 + std::exp(own[k] - theirs[k])) / 20000;
    }
  }
  EXPECT_GT(overlap[0], 0.01);
  EXPECT_NEAR(overlap[0] / overlap[1], 1, 0.12);
}

/// The even mixture of two random flows.
class Ensemble : public testing::Test {
 protected:
  static Model mixture() {
    auto parts = model_of_numbers().parts();
    const auto layout = parts.flow().layout();
    parts.sampler = FlowEnsemble{parts.flow(), Flow(layout, random_parameters(layout, 2))};
    return Model(std::move(parts));
  }

  Model model = mixture();
  std::vector<double> reco{0.5, -1, 0.1};
};

TEST_F(Ensemble, HasTheMeanOfItsFlowsDensities) {
  const auto rows = draw(model, reco, {20});
  const auto mixed = model.log_density_rows(rows, reco),
             first = model.sampled(0).log_density_rows(rows, reco),
             second = model.sampled(1).log_density_rows(rows, reco);
  EXPECT_NE(first, second);
  for (std::size_t i = 0; i < mixed.size(); ++i) {
    EXPECT_NEAR(mixed[i], std::log((std::exp(first[i]) + std::exp(second[i])) / 2), 1e-9);
  }
}

// The mean of p / (p + q) is 1/2 under (p + q) / 2, above that under p, and below it under q.
TEST_F(Ensemble, DrawsFromThatDensity) {
  constexpr std::size_t samples = 10000;
  for (const double given : reco) {
    const auto share_of_first = [&](const Model& source) {
      const auto rows = draw(source, {&given, 1}, {samples});
      const auto p = model.sampled(0).log_density_rows(rows, {&given, 1}),
                 q = model.sampled(1).log_density_rows(rows, {&given, 1});
      double sum = 0;
      for (std::size_t i = 0; i < samples; ++i) sum += 1 / (1 + std::exp(q[i] - p[i]));
      return sum / samples;
    };
    EXPECT_NEAR(share_of_first(model), 0.5, 0.015);
    EXPECT_GT(share_of_first(model.sampled(0)), 0.56);
    EXPECT_LT(share_of_first(model.sampled(1)), 0.44);
  }
}

TEST_F(Ensemble, GivesAnEventTheSameSamplesAloneAndAfterAReload) {
  const auto batch = draw(model, reco, {30});
  EXPECT_EQ(draw(model, {&reco[2], 1}, {.samples = 30, .event = 2}),
            std::vector(batch.end() - 60, batch.end()));
  const auto reloaded = Model::parse(model.serialise());
  EXPECT_EQ(draw(reloaded, reco, {30}), batch);
  EXPECT_EQ(reloaded.serialise(), model.serialise());
}

TEST_F(Ensemble, RefusesWhatOnlyASingleFlowHas) {
  EXPECT_FALSE(model.is_bayesian());
  EXPECT_THAT([&] { return model.sampled(2); }, refuses("networks 0 to 1"));
  EXPECT_THAT([&] { return model.parts().flow(); }, refuses("single flow"));
}

TEST(Model, AGeneratorIsGivenNothing) {
  auto sample = toy_zw(300, 1);
  sample.reco = {};
  auto card = toy_zw_card();
  card.task = Task::generate;
  card.reco.clear();
  const auto model = Model::parse(random_model(card, sample).serialise());
  const auto nothing = model.reco_event();
  EXPECT_TRUE(nothing.row().empty());
  const auto events = model.unfold(nothing, {3}).samples;
  ASSERT_EQ(events.size(), 3);
  EXPECT_NE(events[0].particle("q1"), events[1].particle("q1"));
  EXPECT_TRUE(std::isfinite(model.log_density(events[0], nothing)));
  EXPECT_EQ(model.log_density_rows(sample.truth.values, {}).size(), sample.size());
}

TEST(Model, AFoldSamplesRecoObjectsAndNamesTheirTable) {
  Dataset sample{.sampled_level = Level::reco};
  sample.truth.schema.add("x", Slot::Kind::numbers, 2);
  sample.reco.schema.add("seen", Slot::Kind::number, 1);
  Random random(1);
  for (int e = 0; e < 500; ++e) {
    const std::array x{random.normal(), random.normal()};
    sample.add(std::array{x[0] + x[1]}.data(), x.data(), 1);
  }
  Analysis card{.task = Task::fold, .truth = {{"x", "x"}}, .reco = {{"seen", "seen"}}};
  const auto model = Model::parse(random_model(card, sample).serialise());
  EXPECT_EQ(model.truth_schema(), sample.truth.schema);
  EXPECT_EQ(model.reco_schema(), sample.reco.schema);
  const auto posterior = model.unfold(model.reco_event().set("x", std::array{0.1, 0.2}), {});
  EXPECT_EQ(posterior.samples.at(0).numbers("seen").size(), 1);

  card.reco[0].pt_min = 20;
  EXPECT_THAT([&] { Coordinates::fit(card, sample); }, refuses("reco.seen: pt_min"));
}

class ToyModel : public testing::Test {
 protected:
  Dataset sample = toy_zw(300, 1);
  Model model = random_model(toy_zw_card(), sample);

  [[nodiscard]] std::string changed(const std::function<void(Json&)>& change) const {
    auto file = TensorFile::parse(model.serialise());
    auto json = parse_json(file.description);
    change(json);
    file.description = json_text(json);
    return file.serialise();
  }
};

TEST_F(ToyModel, OneEventOnAnyThreadGivesTheBatchsSamples) {
  const auto batch = draw(model, sample.reco.values, {3, 7});
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (std::size_t first = 0; first < 4; ++first) {
    threads.emplace_back([&, first] {
      for (std::size_t e = first; e < sample.size(); e += 4) {
        const auto at = [&](std::size_t offset) {
          return FourVector::load(sample.reco[e] + offset);
        };
        const auto event = model.reco_event()
                               .set("l1", at(0))
                               .set("l2", at(4))
                               .set("jets", std::array{at(8), at(12)});
        const auto posterior = model.unfold(event, {.samples = 2, .seed = 7, .event = e});
        EXPECT_EQ(posterior.samples.at(1).particle("q1"),
                  FourVector::load(&batch[(3 * e + 1) * 16 + 8]));
      }
    });
  }
  EXPECT_NE(batch, draw(model, sample.reco.values, {3, 8}));
}

TEST_F(ToyModel, UnusableEventsKeepTheirPlace) {
  auto reco = sample.reco.values;
  reco[17 + 2] = NAN;
  const auto clean = draw(model, sample.reco.values, {}), holed = draw(model, reco, {});
  for (std::size_t i = 0; i < clean.size(); ++i) {
    EXPECT_TRUE(i / 16 == 1 ? std::isnan(holed[i]) : holed[i] == clean[i]);
  }
  EXPECT_EQ(model.unfold(model.reco_event(), {}).flags, flag::unselected);
  EXPECT_THAT([&] { model.reco_event().set("jet", FourVector{}); },
              refuses("did you mean 'jets'?"));
  EXPECT_THAT([&] { model.reco_event().set("l1", 1.0); }, refuses("four-vectors"));
}

TEST_F(ToyModel, TheDensityOfOneEventIsItsRowsAndKnowsItsSchemas) {
  const Event reco(std::make_shared<EventSchema>(sample.reco.schema),
                   std::span(sample.reco[0], 17));
  auto truth = model.truth_event();
  for (const auto& slot : sample.truth.schema.slots()) {
    truth.set(slot.name, FourVector::load(&sample.truth.values[slot.offset]));
  }
  EXPECT_EQ(model.log_density(truth, reco),
            model.log_density_rows(sample.truth.values, sample.reco.values)[0]);

  EventSchema renamed;
  for (const char* name : {"lp", "lm", "q1", "q2"}) renamed.add(name, Slot::Kind::particle, 1);
  const Event other(std::make_shared<EventSchema>(renamed), truth.row());
  EXPECT_THAT([&] { return model.log_density(other, reco); }, refuses("other objects"));
}

TEST_F(ToyModel, IsTheSameAfterAReload) {
  const auto reloaded = Model::parse(model.serialise());
  EXPECT_EQ(draw(reloaded, sample.reco.values, {2}), draw(model, sample.reco.values, {2}));
  EXPECT_EQ(reloaded.serialise(), model.serialise());
}

TEST_F(ToyModel, SampledNetworksAndCubicSplinesSurviveAReload) {
  EXPECT_THAT([&] { return model.sampled(0); }, refuses("network.bayesian"));
  auto content = model.parts();
  const auto layout = with_cubic_splines(content.flow().layout());
  content.sampler = Flow(layout, content.flow().parameters(), random_spread(layout));
  const Model bayesian(std::move(content));
  const auto densities = [&](const Model& own) {
    return own.log_density_rows(sample.truth.values, sample.reco.values);
  };
  EXPECT_NE(densities(bayesian), densities(model));
  EXPECT_NE(densities(bayesian.sampled(1)), densities(bayesian.sampled(2)));
  EXPECT_EQ(densities(Model::parse(bayesian.serialise()).sampled(1)),
            densities(bayesian.sampled(1)));
}

TEST_F(ToyModel, NamesWhatIsWrongWithAFile) {
  auto bytes = model.serialise();
  for (const std::size_t size : {std::size_t{0}, std::size_t{100}, bytes.size() - 1}) {
    EXPECT_THAT([&] { Model::parse(bytes.substr(0, size)); }, refuses("truncated"));
  }
  EXPECT_THAT(
      [&] {
        Model::parse(changed([](Json& json) { json["format_version"] = format_version + 1; }));
      },
      refuses("newer"));
  EXPECT_THAT([] { Model::parse("task = \"unfold\"\n"); }, refuses("not a safetensors file"));
  bytes[bytes.size() - 9] ^= 1;
  EXPECT_THAT([&] { Model::parse(bytes); }, refuses("checksum"));
}

TEST_F(ToyModel, RefusesAnOutputWithoutParts) {
  const auto damaged = changed([](Json& json) {
    json["outputs"].push_back({{"name", "parton"}, {"type", "float32"}, {"shape", {4, 4}}});
  });
  EXPECT_THAT([&] { Model::parse(damaged); }, refuses("parts is missing"));
}

TEST_F(ToyModel, RefusesIndicesOutOfRange) {
  for (const char* pointer :
       {"/coordinates/chart/steps/7/node", "/coordinates/chart/particles/0",
        "/coordinates/chart/steps/9/others/1", "/coordinates/conditions/3/first/0",
        "/coordinates/azimuth/0", "/networks/unfolding/layers/0/bins",
        "/networks/unfolding/features"}) {
    EXPECT_THROW(
        Model::parse(changed([&](Json& json) { json.at(Json::json_pointer(pointer)) = 15; })),
        InputError)
        << pointer;
  }
}

TEST(RecoProfile, SeesAShiftButNotAFluctuation) {
  const auto profile = [](std::uint64_t seed, float shift) {
    RecoProfile result(1);
    Random random(seed);
    for (const float z : normals(5000, seed)) {
      result.add(std::array{z + shift}, 0.1 + random.uniform());
    }
    return result;
  };
  for (std::uint64_t seed = 2; seed < 20; ++seed) {
    EXPECT_LT(profile(1, 0).difference(profile(seed, 0), 0).significance, 3.5);
  }
  const auto shifted = profile(1, 0).difference(profile(2, 0.3F), 0);
  EXPECT_GT(shifted.significance, 8);
  EXPECT_NEAR(shifted.distance, 0.12, 0.03);  // 2 Φ(0.15) − 1
}

}  // namespace
}  // namespace unsmear::test
