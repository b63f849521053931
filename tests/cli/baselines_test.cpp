#include <cmath>

#include "program.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/random.hpp"

namespace unsmear::test {
namespace {

using testing::HasSubstr;

/// A normal x of width 10 is seen as y = x + noise of width 5, so its posterior has the mean 0.8 y
/// and the variance 20.
class Baselines : public Program {
 protected:
  Baselines() {
    write_file(folder / "card.toml", R"toml(
truth.x = "x"
reco.y = { from = "y", measures = "x" }
network = { coordinates = "cartesian", hidden = [16, 16] }
training = { steps = 400, batch_size = 128, learning_rate = 0.005 }
)toml");
    write("train.h5", 6000, 1);
    write("test.h5", 2000, 2);
  }

  void write(const std::string& name, std::size_t events, std::uint64_t seed) const {
    Batch batch{.events = events};
    Random random(seed);
    for (std::size_t e = 0; e < events; ++e) {
      batch.columns["x"].values.push_back(10 * random.normal());
      batch.columns["y"].values.push_back(batch.columns["x"].values[e] + 5 * random.normal());
    }
    write_events(name, {{"x"}, {"y"}}, batch);
  }

  void train(const std::string& name, const std::string& settings) const {
    succeed(formatted("train card.toml --data train.h5 --threads 1 -o {} --set network.method={}",
                      name, settings));
  }

  /// The slope of the samples of one column against another, and their variance about that line.
  [[nodiscard]] std::pair<double, double> regression(const std::string& command,
                                                     const char* sampled, const char* given) const {
    succeed(command + " test.h5 -n 2 -o out.h5");
    const auto a = column("out.h5", sampled).values, b = column("test.h5", given).values;
    double aa = 0, ab = 0, bb = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
      aa += a[i] * a[i];
      ab += a[i] * b[i / 2];
      bb += b[i / 2] * b[i / 2];
    }
    return {ab / bb, (aa - ab * ab / bb) / static_cast<double>(a.size())};
  }
};

TEST_F(Baselines, AConditionalGanAVaeAndACartesianFlowFindThePosterior) {
  for (const std::string method : {"gan", "vae", "flow --set network.split=all_in_one"}) {
    train("model", method);
    const auto [slope, variance] = regression("unfold model", "x", "y");
    EXPECT_NEAR(slope, 0.8, 0.06) << method;
    EXPECT_NEAR(variance, 20, 6) << method;
  }
}

TEST_F(Baselines, AnInnRunsBothWays) {
  train("inn", "inn --set network.blocks=6 --set network.noise=1");
  EXPECT_NEAR(regression("unfold inn", "x", "y").first, 0.85, 0.1);
  EXPECT_NEAR(regression("fold inn", "y", "x").first, 1.05, 0.1);
  succeed("fold inn test.h5 -o cut.h5 --set 'selection.low=y < 25'");
  EXPECT_THAT(column("cut.h5", "y").values, testing::Each(testing::Not(testing::Ge(25))));
  EXPECT_THAT(succeed("report inn train.h5 --fold --events 2000 -n 5 -o report.html").err,
              HasSubstr("trained on these very events"));
  EXPECT_THAT(bytes("report.html"), HasSubstr("Folding with inn"));
}

TEST_F(Baselines, AReportComparesModelsAndShowsTheAbcPosterior) {
  write("train.h5", 20000, 1);
  write("test.h5", 5000, 2);
  train("flow", "flow --set training.batch_size=512");
  train("naive", "naive_gan");
  const auto verdicts =
      succeed("report flow naive test.h5 --training train.h5 -o report.html --json report.json")
          .out;
  EXPECT_THAT(verdicts, testing::StartsWith("flow: Passed"));
  EXPECT_THAT(verdicts, HasSubstr("\nnaive: Failed"));
  const auto models = parse_json(bytes("report.json"))["models"];
  const auto of = [&](std::size_t model) { return models[model]["regions"][0]["observables"][0]; };
  EXPECT_EQ(of(0)["histograms"]["truth"], of(1)["histograms"]["truth"]);
  // A normal's CRPS is σ / √π. One value for each event has a flat calibration curve.
  EXPECT_NEAR(of(0)["crps"]["value"], std::sqrt(20 / M_PI), 0.15);
  EXPECT_GT(of(1)["calibration"]["distance"]["value"], 0.4);

  for (const auto& example : models[0]["examples"]) {
    const std::vector<double> edges = example["edges"], shares = example["abc"]["contents"];
    double mean = 0;
    for (std::size_t i = 0; i < shares.size(); ++i)
      mean += shares[i] * (edges[i] + edges[i + 1]) / 2;
    EXPECT_NEAR(mean, 0.8 * example["reco"].get<double>(), 2);
  }
  EXPECT_EQ(models[0]["examples"].size(), 3);

  train("cut", "flow --set training.steps=20 --set 'selection.high=y > 0'");
  expect_refused("report flow cut test.h5 -o other.html", "cannot be compared");
  expect_refused("report flow naive -o other.html", "only models");
  expect_refused("report flow naive test.h5 -o naive", "naive");
  expect_refused("report flow test.h5 --fold -o other.html", "only an INN");
}

TEST_F(Baselines, SettingsThatDoNotGoTogetherAreRefused) {
  const auto refuse = [&](const std::string& card, const std::string& settings,
                          const std::string& words) {
    expect_refused("train " + example(card) + " -o model --set " + settings, words);
  };
  refuse("zw.toml", "mmd.masses=W", "[mmd] needs network.coordinates");
  refuse("zw_thesis.toml", "mmd.masses=top", "'top', which is not in [resonances]");
  refuse("zw_thesis.toml", "network.bayesian=true", "network.bayesian needs");
  refuse("zw_cgan.toml", "network.blocks=3", "a GAN or a VAE takes network.hidden");
  refuse("zw_vae.toml", "network.bins=3", "network.bins needs a flow");
  refuse("zw_thesis.toml", "mmd.ridge=1", "mmd.conditional");
  refuse("zw_gan.toml", "network.method=naive_gan", "events to start from");
  refuse("zw.toml", "network.method=inn", "reco.jets is a list");
  refuse("thj_lep.toml", "network.method=gan", "needs task");
  expect_refused("train card.toml --data train.h5 -o model --set truth.twice=2*x",
                 "cannot be whitened");
  expect_refused("train card.toml --data train.h5 -o model --set 'truth.part=maximum(x, 0)'",
                 "one exact value");
}

TEST_F(Program, TheMmdNarrowsAMassPeakAndSamplesKeepTheConstraints) {
  const auto mass_range = [&](const std::string& settings) {
    succeed("train " + example("zw_thesis.toml") +
            " --threads 1 -o model --set network.blocks=8 --set 'network.hidden=[32]' "
            "--set training.steps=200 --set training.batch_size=256 --set "
            "training.validation_fraction=0.02 --set " +
            settings);
    succeed("unfold model " + example("data/zw_demo_test.h5") + " -n 1 -o out.h5");
    const auto partons = column("out.h5", "parton").values;
    std::vector<double> masses;
    for (std::size_t i = 0; i < partons.size(); i += 16) {
      const auto p = [&](std::size_t k) { return FourVector::load(&partons[i + 4 * k]); };
      EXPECT_LT((p(0) + p(1) + p(2) + p(3)).pt(), 0.01);
      EXPECT_GE(p(2).pt(), p(3).pt() - 1e-3);
      masses.push_back((p(2) + p(3)).mass());
    }
    std::ranges::sort(masses);
    return masses[3 * masses.size() / 4] - masses[masses.size() / 4];
  };
  EXPECT_LT(mass_range("mmd.lambda=30"), 0.7 * mass_range("mmd.lambda=0"));
}

TEST_F(Program, AGanAndAVaeGenerateWithoutADensity) {
  for (const std::string card : {"zw_gan.toml", "zw_vae.toml"}) {
    succeed("train " + example(card) +
            " --threads 1 -o model --set 'network.hidden=[32]' --set training.steps=100");
    succeed("generate model -n 2000 -o out.h5");
    EXPECT_THAT(succeed("inspect out.h5").out, testing::Not(HasSubstr("log_density")));
    const auto near_peak = parse_json(
        succeed("inspect out.h5 --json --column '85 < mass(parton[0] + parton[1]) < 97'").out);
    EXPECT_NEAR(near_peak["columns"].front()["sum"].get<double>() / 2000, 0.88, 0.08) << card;
  }
}

}  // namespace
}  // namespace unsmear::test
