#include "unsmear/xsec/omnifold/omnifold.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>

#include "unsmear/base/normal.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/train/fit.hpp"
#include "unsmear/xsec/binned_bayes.hpp"
#include "unsmear/xsec/omnifold/prior.hpp"

namespace unsmear {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Row = std::vector<double>;
using RowFunction = std::function<double(const double*)>;

struct Samples {
  /// An empty `reco_row` makes a miss, and an empty `truth_row` a fake.
  void simulate(const Row& truth_row, const Row& reco_row, double weight) {
    if (!reco_row.empty()) {
      reco.insert(reco.end(), reco_row.begin(), reco_row.end());
      truth_of.push_back(truth_row.empty() ? Dataset::no_truth : truth_weights.size());
      weights.simulation.push_back(weight);
    }
    truth.insert(truth.end(), truth_row.begin(), truth_row.end());
    if (!truth_row.empty()) truth_weights.push_back(weight);
  }
  void observe(const Row& row, double weight) {
    data.insert(data.end(), row.begin(), row.end());
    weights.data.push_back(weight);
  }

  [[nodiscard]] OmnifoldEvents events() const {
    return {truth_width, reco_width, truth, reco, truth_of, background, data};
  }
  /// Returns Σ w f g(truth).
  [[nodiscard]] double total(const std::vector<double>& factors, const RowFunction& g) const {
    double sum = 0;
    for (std::size_t e = 0; e < factors.size(); ++e) {
      sum += truth_weights[e] * factors[e] * g(&truth[e * truth_width]);
    }
    return sum;
  }
  [[nodiscard]] double mean(const std::vector<double>& factors, const RowFunction& g) const {
    return total(factors, g) / total(factors, [](const double*) { return 1; });
  }

  std::size_t truth_width = 1, reco_width = 1;
  std::vector<double> truth, reco, background, data, truth_weights;
  std::vector<std::size_t> truth_of;
  OmnifoldWeights weights;
};

double first(const double* row) { return row[0]; }

RowFunction between(double low, double high) {
  return [=](const double* row) { return row[0] >= low && row[0] < high ? 1 : 0; };
}

double spread(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  return std::sqrt((dot(values, values) - std::pow(sum_of(values), 2) / count) / (count - 1));
}

/// Returns the i-th of n evenly spaced quantiles of a standard normal, which has no statistical
/// noise.
double normal_point(int i, int n) { return normal_quantile((i + 0.5) / n); }

/// Returns a standard normal truth, with data whose truth is shifted. Both have this resolution.
Samples shifted_normal(int events, double shift, double resolution) {
  Samples samples;
  for (int e = 0; e < events; ++e) {
    // The golden ratio spreads the pairs of truth and noise evenly.
    const double x = normal_point(e, events);
    const double noise = normal_quantile(std::fmod((e + 0.5) * std::numbers::phi, 1.0));
    samples.simulate({x}, {x + resolution * noise}, 1);
    samples.observe({shift + std::hypot(1, resolution) * x}, 1);
  }
  return samples;
}

/// A simulated event stands for 1/100 of a count, so that the priors' damping is
/// negligible.
Samples discrete_samples(const BinnedResponse& response, const std::vector<double>& measured) {
  Samples samples;
  const auto repeat = [](double count, const auto& add) {
    for (int i = 0; i < std::lround(100 * count); ++i) add();
  };
  for (std::size_t j = 0; j < measured.size(); ++j) {
    const Row value{static_cast<double>(j)};
    double missed = response.generated[j];
    for (std::size_t i = 0; i < measured.size(); ++i) {
      repeat(response.pairs(i, j),
             [&] { samples.simulate(value, {static_cast<double>(i)}, 0.01); });
      missed -= response.pairs(i, j);
    }
    repeat(missed, [&] { samples.simulate(value, {}, 0.01); });
    repeat(response.fakes[j], [&] { samples.simulate({}, value, 0.01); });
    repeat(measured[j], [&] { samples.observe(value, 0.01); });
  }
  return samples;
}

BinnedResponse three_bins(const std::vector<double>& fakes) {
  BinnedResponse response{DenseMatrix(3, 3), {100, 150, 200}, fakes};
  response.pairs.values = {60, 20, 0, 15, 90, 25, 5, 10, 75};
  return response;
}

void expect_bins(const Samples& samples, const std::vector<double>& factors,
                 const std::vector<double>& expected, double tolerance) {
  for (std::size_t j = 0; j < expected.size(); ++j) {
    const auto low = static_cast<double>(j);
    EXPECT_NEAR(samples.total(factors, between(low, low + 1)) / expected[j], 1, tolerance) << j;
  }
}

TEST(Omnifold, EachIterationOnDiscreteValuesIsOneOfIterativeBayes) {
  const auto response = three_bins({0, 0, 0});
  const std::vector<double> measured{130, 120, 70};
  const auto samples = discrete_samples(response, measured);
  const Omnifold omnifold(samples.events(), samples.weights);
  for (const std::size_t iterations : {1, 2, 4, 30}) {
    expect_bins(samples, omnifold.factors(omnifold.fit(samples.weights, iterations)),
                iterative_bayes(response, measured, iterations), 0.003);
  }
}

TEST(Omnifold, FakesTakeTheirSimulatedShareOfTheData) {
  const auto response = three_bins({20, 10, 10});
  const std::vector<double> measured{130, 120, 70};
  const auto samples = discrete_samples(response, measured);
  const Omnifold omnifold(samples.events(), samples.weights);
  for (const std::size_t iterations : {1, 40}) {
    expect_bins(samples, omnifold.factors(omnifold.fit(samples.weights, iterations)),
                iterative_bayes(response, measured, iterations), 0.003);
  }
}

TEST(Omnifold, ConvergesToTheTruthUnderABackground) {
  // The truth factors 1.5, 1 and 0.8 give 110, 132.5 and 77.5 selected events.
  auto samples = discrete_samples(three_bins({0, 0, 0}), {110 + 10, 132.5 + 30, 77.5 + 60});
  for (int e = 0; e < 10000; ++e) samples.background.push_back(e < 1000 ? 0 : e < 4000 ? 1 : 2);
  samples.weights.background.assign(10000, 0.01);
  const Omnifold omnifold(samples.events(), samples.weights, {.iterations = 40});
  expect_bins(samples, omnifold.factors(omnifold.fit(samples.weights)), {150, 150, 160}, 0.001);
}

TEST(Omnifold, ANormalMeanFollowsTheClosedForm) {
  // From a truth N(m, v), with the resolution 1 and data N(0.5, 2), an iteration gives
  // m + k (0.5 − m) and k + 2 k², where k = v / (v + 1). So v stays 1, and the gap halves.
  const auto samples = shifted_normal(20000, 0.5, 1);
  const Omnifold omnifold(samples.events(), samples.weights);
  for (const std::size_t iterations : {1, 2, 3, 8}) {
    const auto factors = omnifold.factors(omnifold.fit(samples.weights, iterations));
    const double mean = samples.mean(factors, first);
    EXPECT_NEAR(mean, 0.5 * (1 - std::pow(0.5, iterations)), 0.005) << iterations;
    const auto square = [&](const double* x) { return std::pow(*x - mean, 2); };
    EXPECT_NEAR(samples.mean(factors, square), 1, 0.01) << iterations;
    EXPECT_NEAR(dot(factors, samples.truth_weights), 20000, 20) << iterations;
  }
}

TEST(Omnifold, RecoversACorrelationThatNoMarginalShows) {
  Samples samples{.truth_width = 2, .reco_width = 2};
  Random random(1);
  const auto smeared = [&](const Row& x) {
    return Row{x[0] + 0.5 * random.normal(), x[1] + 0.5 * random.normal()};
  };
  for (int e = 0; e < 30000; ++e) {
    const Row independent{random.normal(), random.normal()};
    samples.simulate(independent, smeared(independent), 1);
    const double x = random.normal();
    samples.observe(smeared({x, 0.3 * x + std::sqrt(0.91) * random.normal()}), 1);
  }
  const Omnifold omnifold(samples.events(), samples.weights);
  const auto factors = omnifold.factors(omnifold.fit(samples.weights));
  // The statistical error is 0.008.
  EXPECT_NEAR(samples.mean(factors, [](const double* x) { return x[0] * x[1]; }), 0.3, 0.025);
}

TEST(Omnifold, FitsTheTailOfASteepSpectrumWithNegativeWeights) {
  // The simulation falls as exp(−x), by seven orders of magnitude, and the data as exp(−0.95 x).
  constexpr int events = 30000;
  Samples samples;
  Random random(2);
  for (int e = 0; e < events; ++e) {
    const double x = 16 * (e + 0.5) / events, sign = e % 5 == 0 ? -1 : 1.5;
    samples.simulate({x}, e % 7 == 0 ? Row{} : Row{x + 0.2 * random.normal()}, sign * std::exp(-x));
    samples.observe({x + 0.2 * random.normal()}, 6.0 / 7 * std::exp(-0.95 * x));
  }
  const Omnifold omnifold(samples.events(), samples.weights);
  const auto factors = omnifold.factors(omnifold.fit(samples.weights));
  for (int low = 0; low < 16; low += 4) {
    const double expected = events / 16.0 * std::exp(-0.95 * low) * (1 - std::exp(-3.8)) / 0.95;
    EXPECT_NEAR(samples.total(factors, between(low, low + 4)) / expected, 1, 0.02) << low;
  }
}

TEST(Omnifold, AMissingValueIsAValueOfItsOwn) {
  Samples samples;
  for (int e = 0; e < 8000; ++e) {
    const double x = e % 4 == 0 ? NAN : normal_point(e, 8000);
    samples.simulate({x}, {x}, 1);
    samples.observe({x}, std::isnan(x) ? 2 : 1);
  }
  const Omnifold omnifold(samples.events(), samples.weights);
  const auto factors = omnifold.factors(omnifold.fit(samples.weights));
  EXPECT_NEAR(samples.total(factors, [](const double* x) { return std::isnan(*x); }), 4000, 20);
  EXPECT_NEAR(samples.total(factors, between(-5, -1)), 6000 * normal_cdf(-1), 10);
}

TEST(Omnifold, ReplicasHaveTheStatisticalErrorOfTheMean) {
  constexpr int events = 3000;
  const auto samples = shifted_normal(events, 0.2, 0.7);
  const Omnifold omnifold(samples.events(), samples.weights);
  std::vector<double> means;
  for (std::uint64_t replica = 0; replica < 200; ++replica) {
    Random random(replica);
    auto weights = samples.weights;
    for (double& weight : weights.data) weight *= -std::log(random.uniform());
    means.push_back(samples.mean(omnifold.factors(omnifold.fit(weights)), first));
  }
  // 200 replicas give a spread to 5%.
  EXPECT_NEAR(spread(means) / std::sqrt((1 + 0.7 * 0.7) / events), 1, 0.15);
}

TEST(Omnifold, TheResultIsSmoothInTheWeights) {
  const auto samples = shifted_normal(3000, 0.3, 0.7);
  const Omnifold omnifold(samples.events(), samples.weights);
  std::vector<double> tails;
  auto weights = samples.weights;
  for (int step = 0; step < 40; ++step) {
    for (std::size_t e = 2900; e < 3000; ++e) weights.data[e] = 0.5 + 0.025 * step;
    tails.push_back(samples.total(omnifold.factors(omnifold.fit(weights)), between(2, 9)));
  }
  for (std::size_t i = 2; i < tails.size(); ++i) {
    EXPECT_NEAR((tails[i] - tails[i - 1]) / (tails[i - 1] - tails[i - 2]), 1, 0.05) << i;
  }
}

TEST(Omnifold, ARerunForgetsAnotherPriorAndNormalisation) {
  const auto samples = shifted_normal(10000, 0.2, 0.5);
  const Omnifold omnifold(samples.events(), samples.weights);
  auto varied = samples;
  for (std::size_t e = 0; e < varied.truth.size(); ++e) {
    varied.weights.simulation[e] = varied.truth_weights[e] = 30 * std::exp(-0.5 * varied.truth[e]);
  }
  const auto factors = omnifold.factors(omnifold.fit(varied.weights));
  EXPECT_NEAR(varied.mean(factors, first), 0.2, 0.005);
  EXPECT_NEAR(dot(factors, varied.truth_weights), 10000, 20);
}

TEST(Omnifold, AFitOnAnotherSimulationAppliesToTheNominalEvents) {
  const auto samples = shifted_normal(10000, 0.3, 0.5);
  auto other = shifted_normal(7000, 0.3, 0.5);
  for (double& value : other.reco) value += 0.1;
  const Omnifold omnifold(samples.events(), samples.weights);
  const auto fit = omnifold.on_events(other.events(), other.weights).fit(other.weights);
  EXPECT_NEAR(samples.mean(omnifold.factors(fit), first), 0.3 - 0.1, 0.005);
}

TEST(Omnifold, TheSeedChangesTheResultAndTheThreadsDoNot) {
  const auto samples = shifted_normal(6000, 0.3, 0.5);
  const auto run = [&](int threads, std::uint64_t seed) {
    use_threads(threads);
    const Omnifold omnifold(samples.events(), samples.weights, {.seed = seed});
    return omnifold.factors(omnifold.fit(samples.weights));
  };
  const auto one = run(1, 1);
  EXPECT_TRUE(one == run(3, 1));
  EXPECT_FALSE(one == run(1, 2));
  use_threads(0);
}

TEST(Omnifold, RefusesSamplesWithoutASignal) {
  auto samples = shifted_normal(300, 0, 1);
  const auto run = [&] { Omnifold(samples.events(), samples.weights); };
  samples.background = {0};
  samples.weights.background = {400};
  EXPECT_THAT(run, ThrowsMessage<InputError>(HasSubstr("do not exceed the backgrounds")));
  samples.weights.background = {NAN};
  EXPECT_THAT(run, ThrowsMessage<InputError>(HasSubstr("not finite")));
  samples.truth_of.assign(300, Dataset::no_truth);
  EXPECT_THAT(run, ThrowsMessage<InputError>(HasSubstr("that have a truth")));
}

std::vector<Row> prior_replicas(const Omnifold& omnifold, const Samples& samples) {
  const OmnifoldPrior prior(omnifold, samples.weights);
  std::vector<Row> replicas(100);
  for (std::size_t i = 0; i < replicas.size(); ++i) replicas[i] = prior.replica(Random(i));
  return replicas;
}

double spread_of(const std::vector<Row>& replicas,
                 const std::function<double(const Row&)>& statistic) {
  std::vector<double> values(replicas.size());
  std::ranges::transform(replicas, values.begin(), statistic);
  return spread(values);
}

TEST(OmnifoldPrior, CoversWhatTooFewIterationsLeaveAndFallsWithMore) {
  const auto samples = shifted_normal(4000, 0.5, 1);
  const auto error_after = [&](std::size_t iterations) {
    const Omnifold omnifold(samples.events(), samples.weights, {.iterations = iterations});
    return spread_of(prior_replicas(omnifold, samples),
                     [&](const auto& f) { return samples.mean(f, first); });
  };
  // One iteration leaves half of the true shift of 0.5, and half of a random one of 0.25.
  EXPECT_NEAR(error_after(1), std::hypot(0.25, 0.125), 0.06);
  EXPECT_LT(error_after(8), 0.01);
}

TEST(OmnifoldPrior, CoversAnEfficiencyThatDependsOnAnUnmeasuredVariable) {
  Samples samples{.truth_width = 2};
  Random random(3);
  for (int e = 0; e < 8000; ++e) {
    const double x = random.normal(), hidden = random.normal();
    const bool is_selected = random.uniform() < normal_cdf(hidden);
    samples.simulate({x, hidden}, is_selected ? Row{x} : Row{}, 1);
    if (is_selected) samples.observe({x}, 1);
  }
  const Omnifold omnifold(samples.events(), samples.weights);
  // A shift s of the hidden variable changes the efficiency Φ(s / √2) by the share s / √π.
  EXPECT_NEAR(
      spread_of(prior_replicas(omnifold, samples), [](const auto& f) { return sum_of(f) / 8000; }),
      0.25 / std::sqrt(std::numbers::pi), 0.03);
}

TEST(OmnifoldPrior, CoversAPeakThatIsNarrowerThanTheResolution) {
  auto samples = shifted_normal(10000, 0, 0.1);
  for (int e = 0; e < 200; ++e) samples.observe({0.55 + 0.1 * normal_point(e, 200)}, 1);
  const Omnifold omnifold(samples.events(), samples.weights);
  const auto peak = [&](const auto& f) { return samples.total(f, between(0.5, 0.6)); };
  const auto far_off = [&](const auto& f) { return samples.total(f, between(-0.6, -0.5)); };
  const double truth = 200 + 10000 * (normal_cdf(0.6) - normal_cdf(0.5));
  const auto replicas = prior_replicas(omnifold, samples);
  const double error = spread_of(replicas, peak);
  EXPECT_NEAR(peak(omnifold.factors(omnifold.fit(samples.weights))), truth, 2.5 * error);
  EXPECT_LT(spread_of(replicas, far_off), error / 4);
}

}  // namespace
}  // namespace unsmear
