#include <cmath>

#include "support/random_flow.hpp"
#include "support/scratch.hpp"
#include "unsmear/nn/stored_networks.hpp"
#include "unsmear/train/fit.hpp"

namespace unsmear::test {
namespace {

/// The standard deviation of `value(0)` ... `value(count − 1)`.
double spread_of(int count, const std::function<double(int)>& value) {
  double sum = 0, squares = 0;
  for (int i = 0; i < count; ++i) {
    const double own = value(i);
    sum += own;
    squares += own * own;
  }
  return std::sqrt((squares - sum * sum / count) / (count - 1));
}

/// The root mean square, over the points, of their values' spread among the networks.
double typical_spread(const std::vector<std::vector<float>>& networks) {
  double variance = 0;
  for (std::size_t i = 0; i < networks[0].size(); ++i) {
    variance += std::pow(
        spread_of(static_cast<int>(networks.size()), [&](int k) { return networks[k][i]; }), 2);
  }
  return std::sqrt(variance / static_cast<double>(networks[0].size()));
}

FitOptions bayesian_options() {
  return {.training = {.steps = 300,
                       .batch_size = 128,
                       .learning_rate = 5e-3,
                       .weight_decay = 0,
                       .validation_fraction = 0.2},
          .bayesian = true};
}

/// Logistic regression on two strongly correlated inputs, whose posterior is nearly Gaussian.
class Regression : public testing::Test {
 protected:
  static constexpr std::size_t events = 5000;

  Regression() {
    Random random(2);
    for (std::size_t e = 0; e < events; ++e) {
      inputs[2 * e + 1] = inputs[2 * e] + 0.3F * inputs[2 * e + 1];
      labels.push_back(random.uniform() < 0.5 ? 1 : 0);
    }
    options.training.patience = 0;
  }
  [[nodiscard]] Mlp fit() const {
    const auto result = fit_classifier(layout, inputs, labels, weights, options);
    return {layout, result.parameters, result.spread};
  }
  static double band(const Mlp& mlp, float a, float b) {
    return spread_of(1000,
                     [&](int i) { return mlp.sampled(Random(i)).evaluate(std::vector{a, b})[0]; });
  }

  MlpLayout layout = lay_out_mlp(2, std::vector<std::size_t>{1}, Activation::none);
  std::vector<float> inputs = normals(2 * events, 1), labels;
  std::vector<double> weights = std::vector(events, 1.0);
  FitOptions options = bayesian_options();
};

// At p = 1/2 the logit's variance is 4 (1 + r²) / N, where r is the input's Mahalanobis distance.
TEST_F(Regression, HasTheKnownPosterior) {
  const auto mlp = fit();
  const double unit = std::sqrt(4 / (0.8 * events));
  EXPECT_NEAR(band(mlp, 0, 0) / unit, 1, 0.15);
  EXPECT_NEAR(band(mlp, 3, 3) / unit, std::sqrt(10), 0.5);
  EXPECT_NEAR(band(mlp, 0, 0.9F) / unit, std::sqrt(10), 0.5);
}

TEST_F(Regression, CountsEventsByTheirWeightsOrAsTold) {
  for (std::size_t e = 0; e < events; ++e) weights[e] = e % 4 == 0 ? 1e-3 : 0;
  EXPECT_NEAR(band(fit(), 0, 0) / std::sqrt(16 / (0.8 * events)), 1, 0.2);
  options.events = 4 * events;
  EXPECT_NEAR(band(fit(), 0, 0) / std::sqrt(1 / (0.8 * events)), 1, 0.2);
}

TEST_F(Regression, IsTheSameAfterAReload) {
  const auto mlp = fit();
  TensorFile file;
  const auto json = store_mlp(mlp, "own", file);
  const auto reloaded = restore_mlp({json, ""}, "own", TensorFile::parse(file.serialise()));
  EXPECT_EQ(reloaded.parameters(), mlp.parameters());
  EXPECT_EQ(reloaded.sampled(Random(1)).parameters(), mlp.sampled(Random(1)).parameters());
  EXPECT_FALSE(mlp.sampled(Random(1)).is_bayesian());

  file.put("own.layers.0.widths", std::vector<float>(2));
  EXPECT_THAT([&] { return restore_mlp({json, ""}, "own", file); }, refuses("damaged"));
}

TEST(BayesianClassifier, BandsMatchTenTrainings) {
  constexpr std::size_t events = 5000, size = 4, count = 200;
  const auto layout = lay_out_mlp(size, std::vector<std::size_t>{32, 32, 1}, Activation::silu);
  const auto probes = normals(count * size, 100);
  std::vector<std::vector<float>> trained, sampled;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const auto x = normals(events * size, seed);
    std::vector<float> labels;
    Random random = Random(seed).keyed(1);
    for (std::size_t i = 0; i < x.size(); i += size) {
      const double logit = x[i] * x[i + 1] + std::sin(2 * x[i + 2]) - 1;
      labels.push_back(random.uniform() * (1 + std::exp(-logit)) < 1 ? 1 : 0);
    }
    auto options = bayesian_options();
    options.training.seed = seed;
    const auto fit = fit_classifier(layout, x, labels, std::vector(events, 1.0), options);
    const Mlp mlp(layout, fit.parameters, fit.spread);
    trained.push_back(mlp.evaluate(probes));
    if (seed > 1) continue;
    for (int i = 0; i < 30; ++i) sampled.push_back(mlp.sampled(Random(i)).evaluate(probes));
  }
  const double ratio = typical_spread(sampled) / typical_spread(trained);
  EXPECT_GT(ratio, 0.5);
  EXPECT_LT(ratio, 2);
}

/// x is normal with the mean c and the width 1/2, and y with the mean x and the same width.
class BayesianFlow : public testing::Test {
 protected:
  [[nodiscard]] Fit fit(std::size_t events, std::uint64_t seed) const {
    const auto conditions = normals(events, 2 * seed);
    auto points = normals(2 * events, 2 * seed + 1, 0.5);
    for (std::size_t e = 0; e < events; ++e) {
      points[2 * e] += conditions[e];
      points[2 * e + 1] += points[2 * e];
    }
    return fit_flow(layout, points, conditions, std::vector(events, 1.0), options);
  }
  [[nodiscard]] Flow flow(const Fit& result) const {
    return {layout, result.parameters, result.spread};
  }
  static double density_spread(const std::vector<Flow>& flows) {
    constexpr std::size_t count = 200;
    const auto conditions = normals(count, 100, 0.8);
    std::vector<std::vector<float>> densities;
    for (const auto& own : flows) {
      auto points = normals(2 * count, 101, 0.4);
      for (std::size_t i = 0; i < 2 * count; ++i) points[i] += conditions[i / 2];
      own.map(Direction::to_latent, conditions, 1, points, densities.emplace_back(count));
    }
    return typical_spread(densities);
  }
  static double band(const Flow& bayesian) {
    std::vector<Flow> sampled;
    sampled.reserve(30);
    for (int i = 0; i < 30; ++i) sampled.push_back(bayesian.sampled(Random(i)));
    return density_spread(sampled);
  }

  FlowLayout layout = lay_out_flow({4, Coupling::affine_spline, 4, std::vector<std::size_t>{16},
                                    std::vector<std::size_t>{}, Activation::silu, Split::chain},
                                   2, 1);
  FitOptions options = bayesian_options();
};

TEST_F(BayesianFlow, BandsMatchTenTrainingsAndShrink) {
  // On so few events one training's band scatters by a factor of two or more, even with rounding.
  std::vector<Flow> flows;
  double mean_band = 0;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    options.training.seed = seed;
    mean_band += band(flows.emplace_back(flow(fit(2000, seed)))) / 10;
  }
  const double ratio = mean_band / density_spread(flows);
  EXPECT_GT(ratio, 0.5);
  EXPECT_LT(ratio, 2);
  // Slower than 1 / √N, since more events also bring more weights into play.
  EXPECT_LT(band(flow(fit(32000, 11))), 0.7 * mean_band);
}

TEST_F(BayesianFlow, MeansAreAsGoodAsAPlainFit) {
  const double bayesian = fit(8000, 1).losses.back().validation;
  options.bayesian = false;
  const auto plain = fit(8000, 1);
  EXPECT_NEAR(bayesian, plain.losses.back().validation, 0.01);
  EXPECT_EQ(flow(plain).sampled(Random(1)).parameters(), plain.parameters);
}

TEST_F(BayesianFlow, HasBandsAfterAnEarlyStop) {
  options.training.steps = 4000;
  options.training.batch_size = 32;
  double mean_band = 0;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    options.training.seed = seed;
    const auto result = fit(300, seed);
    EXPECT_EQ(result.stop, Fit::Stop::no_improvement);
    mean_band += band(flow(result)) / 4;
  }
  EXPECT_LT(mean_band, 2);
  options = bayesian_options();
  EXPECT_GT(mean_band, band(flow(fit(8000, 1))));
}

TEST_F(BayesianFlow, ResumesBitForBit) {
  const auto whole = flow(fit(2000, 1));
  int calls = 0;
  std::string saved;
  options.monitor.cancelled = [&] { return ++calls == 131; };
  options.save_checkpoint = [&](const TensorFile& state) { saved = state.serialise(); };
  EXPECT_THROW(std::ignore = fit(2000, 1), Cancelled);

  options.resume = TensorFile::parse(saved);
  const auto resumed = flow(fit(2000, 1));
  EXPECT_EQ(resumed.parameters(), whole.parameters());
  EXPECT_EQ(resumed.sampled(Random(1)).parameters(), whole.sampled(Random(1)).parameters());
}

}  // namespace
}  // namespace unsmear::test
