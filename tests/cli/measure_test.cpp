#include <cmath>

#include "program.hpp"
#include "support/toy_thj.hpp"
#include "unsmear/base/json.hpp"

namespace unsmear::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Measure : public Program {
 protected:
  /// Most of these tests' time goes into evaluating the networks, and narrow ones suit the toy.
  Measure() {
    write_file(
        folder / "card.toml",
        std::string(toy_thj_card) + "[network]\nhidden = [16, 16]\nconditioning = [32, 32, 8]\n");
  }

  void simulate(const std::string& name, const std::vector<double>& angles, std::size_t each,
                std::uint64_t seed, double scale = 1) const {
    static const ToyThj toy;
    write_events(name, ToyThj::schema(), toy.events(angles, each, Random(seed), scale));
  }

  /// The tests share one trained model.
  void have_model() const {
    static const std::string model = [&] {
      simulate("train.h5", training_angles, 2000, 1);
      succeed("train card.toml --data train.h5 -o model");
      return bytes("model");
    }();
    write_file(folder / "model", model);
  }

  [[nodiscard]] Json fit(const std::string& arguments) const {
    succeed("measure model " + arguments + " -o out.h5 --json fit.json");
    return parse_json(bytes("fit.json"));
  }

  /// A plug-in with the parameter `alpha`, and with |M|² = `value`.
  void make_plugin(const std::string& masses, const std::string& value) const {
    write_file(folder / "plugin.c", formatted(R"(
#include "{}/src/physics/plugin.h"
static const double masses[] = {{{}}};
static const int pdg[] = {{2, 5, 6, 25, 1}};
static const unsmear_subprocess subprocess = {{pdg, 0}};
static const unsmear_parameter alpha = {{"alpha", 0, 0}};
static const char* evaluate(size_t points, const double* p, size_t rows, const double* v, double* out) {{
  for (size_t i = 0; i < points * rows; ++i) out[i] = {};
  return 0;
}}
const unsmear_plugin* unsmear_matrix_element(void) {{
  static const unsmear_plugin plugin = {{.abi = UNSMEAR_PLUGIN_ABI, .name = "mock", .n_outgoing = 3,
    .masses = masses, .n_subprocesses = 1, .subprocesses = &subprocess, .n_parameters = 1,
    .parameters = &alpha, .evaluate = evaluate}};
  return &plugin;
}})",
                                              UNSMEAR_SOURCE, masses, value));
    ASSERT_EQ(shell(UNSMEAR_TOOLS "/gcc -shared -fPIC plugin.c -o plugin.so").status, 0);
  }
};

TEST_F(Measure, WritesEachEventsLikelihoodAndFitsThem) {
  have_model();
  simulate("data.h5", {45}, 300, 2);
  succeed("convert data.h5 --column reco -o reco.h5");
  const auto result = fit("reco.h5")["parameters"]["alpha"];
  EXPECT_NEAR(std::abs(result["best"].get<double>()), 45, 10);
  EXPECT_GT(result["training_error"], 0);

  const auto alpha = column("out.h5", "alpha").values, flags = column("out.h5", "flags").values;
  const auto curves = column("out.h5", "log_likelihood");
  ASSERT_EQ(alpha.size(), 145);
  EXPECT_EQ(alpha.front(), -180);
  EXPECT_EQ(alpha.back(), 180);
  ASSERT_EQ(flags.size(), 300);
  const auto reco = column("reco.h5", "reco");
  std::vector<double> sum(alpha.size());
  for (std::size_t e = 0; e < flags.size(); ++e) {
    EXPECT_EQ(flags[e] == 2, reco.event(e)[0] == 0);
    if (flags[e] == 2) {
      EXPECT_TRUE(std::isnan(curves.event(e)[0]));
    }
    for (std::size_t j = 0; j < sum.size() && flags[e] == 0; ++j) sum[j] += curves.event(e)[j];
  }
  EXPECT_NEAR(alpha[std::ranges::max_element(sum) - sum.begin()], result["best"], 1.3);

  EXPECT_THAT(succeed("measure model reco.h5 -o one.parquet --threads 1").out,
              StartsWith("alpha = "));
  EXPECT_EQ(column("one.parquet", "alpha").values[145 + 3], alpha[3]);
  const auto again = column("one.parquet", "log_likelihood").values;
  EXPECT_TRUE(std::ranges::equal(again, curves.values,
                                 [](double a, double b) { return a == b || std::isnan(a + b); }));
}

TEST_F(Measure, FlagsTooManyJetsAsUnfoldDoes) {
  have_model();
  static const ToyThj toy;
  const auto seen = toy.events({45}, 60, Random(2)).columns.at("reco");
  // An event with two jets gets a third.
  std::vector<double> reco, is_crowded;
  for (std::size_t e = 0; e < seen.events(); ++e) {
    std::ranges::copy(seen.event(e), std::back_inserter(reco));
    is_crowded.push_back(seen.event(e)[12] > 0 ? 8 : 0);
    const auto jet = is_crowded[e] > 0 ? FourVector::from_pt_eta_phi_m(26, 1, 1, 0) : FourVector();
    reco.insert(reco.end(), {jet.e, jet.px, jet.py, jet.pz});
  }
  write_events("data.h5", {{.name = "reco", .shape = {5, 4}}},
               {60, {{"reco", Column::lists(reco, 5, 4)}}});
  EXPECT_THAT(succeed("measure model data.h5 -o out.h5").err, HasSubstr("they have flag 8"));
  const auto flags = column("out.h5", "flags").values;
  for (std::size_t e = 0; e < flags.size(); ++e)
    EXPECT_EQ(static_cast<int>(flags[e]) & 8, is_crowded[e]) << e;
  EXPECT_THAT(flags, testing::Contains(8));
}

TEST_F(Measure, ResumesAfterAKill) {
  have_model();
  simulate("data.h5", {45}, 200, 2);
  const std::string command = "unsmear measure model data.h5 --threads 1 -o ";
  const auto whole = shell(command + "whole.h5");
  std::ignore = shell(
      command +
      "out.h5 & until test -e out.h5.checkpoint || ! kill -0 $!; do sleep 0.02; done; kill -KILL "
      "$!");
  EXPECT_FALSE(std::filesystem::exists(folder / "out.h5"));
  EXPECT_THAT(shell(command + "out.h5 --resume --seed 2").err, HasSubstr("cannot resume"));
  const auto resumed = shell(command + "out.h5 --resume");
  EXPECT_THAT(resumed.err, HasSubstr("resuming"));
  EXPECT_EQ(resumed.out, whole.out);
  EXPECT_EQ(column("out.h5", "effective_points").values,
            column("whole.h5", "effective_points").values);
  EXPECT_FALSE(std::filesystem::exists(folder / "out.h5.checkpoint"));
}

TEST_F(Measure, NamesWhatIsWrong) {
  have_model();
  simulate("data.h5", {45}, 200, 2);
  simulate("mev.h5", {45}, 200, 2, 1000);
  const std::string command = "measure model data.h5 -o out.h5 ";
  expect_refused("measure model mev.h5 -o out.h5", "data.unit=MeV");
  expect_refused(command + "--set theory.pdf=Nowhere", "Nowhere");
  expect_refused(command + "--set 'parameters.alpha.range=[0,90]'", "what the training has fixed");
  expect_refused(command + "--set fit.background_events=3", "[background]");
  expect_refused(command + "--set 'selection.hard=pt(top) > 90'", "learned its acceptance");
  expect_refused(command + "--set data.weight=0", "no negative weights");
  expect_refused(command + "--set data.weight=-1", "no negative weights");
  expect_refused("unfold model data.h5 -o out.h5", "measure");
  make_plugin("125, 173, 0", "1");
  expect_refused(command + "--plugin plugin.so", "wrong particles");
  make_plugin("173, 125, 0", "0.0 / 0.0");
  expect_refused(command + "--plugin plugin.so", "NaN");
  make_plugin("173, 125, 0", "-1");
  expect_refused(command + "--plugin plugin.so", "negative");
  make_plugin("173, 125, 0", "1");
  succeed(
      "measure model data.h5 --plugin plugin.so --set fit.most_points=256 --shard 0/1 -o shard");
  expect_refused("merge shard -o out.h5", "give it with --plugin");
  make_plugin("173, 125, 0", "2");
  expect_refused("merge shard -o out.h5 --plugin plugin.so", "not made with the plug-in");
  write_file(folder / "model", bytes("model").substr(0, 50000));
  expect_refused(command, "truncated");
}

TEST_F(Measure, TheReportPassesATrainedModelAndFailsAnUntrainedOne) {
  have_model();
  simulate("test.h5", {0, 90}, 5000, 3);
  const std::string report = " test.h5 -n 10 -o report.html --json report.json";
  EXPECT_THAT(succeed("report model --integrals 1500" + report).out, StartsWith("Passed"));
  const auto json = parse_json(bytes("report.json"));
  ASSERT_EQ(json["ensembles"].size(), 2);
  EXPECT_NEAR(json["ensembles"][1]["coverage_68"], json["ensembles"][1]["hard_coverage_68"], 0.12);
  EXPECT_THAT(bytes("report.html"), HasSubstr("transfer-pt_top_-alpha_90"));

  simulate("train.h5", training_angles, 300, 1);
  succeed("train card.toml --data train.h5 -o poor --set training.steps=2");
  EXPECT_THAT(succeed("report poor --events 1500 --integrals 100" + report).out,
              StartsWith("Failed"));
}

TEST_F(Measure, CalibratesOnSimulatedEvents) {
  have_model();
  simulate("data.h5", {90}, 280, 2);
  simulate("simulation.h5", {0, 60, -60, 180}, 300, 4);
  // By way of a shard, which must carry the simulated events to the fit. They suffice only for
  // pseudo-experiments of as many events as the weights add up to.
  succeed(
      "measure model data.h5 --set data.weight=0.25 --calibration simulation.h5 --shard 0/1 -o "
      "shard");
  succeed("merge shard -o out.h5 --json fit.json");
  const auto result = parse_json(bytes("fit.json"))["parameters"]["alpha"];
  EXPECT_NEAR(std::abs(result["calibrated"]["best"].get<double>()),
              std::abs(result["best"].get<double>()), 15);
  expect_refused("measure model data.h5 --calibration simulation.h5 -o more.h5", "times as many");
}

TEST_F(Measure, ABackgroundHasTheSignalsWeightUnlessItNamesItsOwn) {
  simulate("train.h5", training_angles, 200, 1);
  succeed("convert train.h5 --column reco -o background.h5");
  const std::string train =
      "train card.toml --data train.h5 -o model --set training.steps=2 --set "
      "background.files=background.h5 --set 'data.weight=1 + 0 * alpha' ";
  expect_refused(train, "[background]: data.weight");
  succeed(train + "--set background.weight=1");
}

TEST_F(Measure, FindsAnEnergyScaleAndABackground) {
  simulate("train.h5", training_angles, 2000, 1);
  // In the background the top quark points the other way.
  static const ToyThj toy;
  const auto background = [&](std::size_t events, std::uint64_t seed) {
    auto batch = toy.events({0}, events, Random(seed));
    auto& values = batch.columns.at("reco").values;
    for (std::size_t i = 0; i < values.size(); i += 16) {
      for (const std::size_t k : {1, 2}) values[i + k] *= -1;
    }
    return batch;
  };
  write_events("background.h5", ToyThj::schema(), background(4000, 5));
  write_events("more.h5", ToyThj::schema(), background(100, 6));
  succeed(
      "train card.toml --data train.h5 -o model --set background.files=background.h5 --set "
      "nuisance.name=scale "
      "--set 'reco.top=reco[0] * (1 + 0.05 * scale)' --set 'selection.hard=pt(top) > 45'");

  simulate("data.h5", {45}, 500, 2);
  const double others = fit("more.h5")["events"];
  const auto result = fit("data.h5 more.h5 --set 'reco.top=reco[0] * 1.05'");
  EXPECT_NEAR(result["nuisance"]["scale"], 1, 0.6);
  EXPECT_NEAR(result["background_events"], others, 0.25 * others);
  EXPECT_NEAR(std::abs(result["parameters"]["alpha"]["best"].get<double>()), 45, 9);
}

}  // namespace
}  // namespace unsmear::test
