#include "unsmear/measure/likelihood.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <numbers>

#include "methods/measure/toy_model.hpp"
#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/measure/fit.hpp"

namespace unsmear::test {
namespace {

using std::numbers::pi;

const Likelihood& likelihood() {
  static const Likelihood instance(model(), toy().process, model().analysis.measurement.fit, 1, {});
  return instance;
}

// A Gaussian in the pT of two particles and in all three rapidities, in Π (d²pT dy / 2) δ²(Σ pT).
TEST(Mixture, HasItsDensityInTheMeasureOfPhaseSpace) {
  const auto events = simulate({45}, 20, 6);
  const Assignments assignments(model().analysis, model().topology);
  const double* centre = events.truth[events.truth_of[0]];
  const auto& proposal = model().proposal;
  const auto event = model().topology.reco_event(events.reco[0]);
  const auto points = proposal.mixture(assignments, event, proposal.rank(assignments, event))
                          .draw(Random(1), 50000);
  double integral = 0;
  for (std::size_t i = 0; i < points.log_densities.size(); ++i) {
    double value = 8;
    for (std::size_t k = 0; k < 3; ++k) {
      const auto p = FourVector::load(&points.rows[12 * i + 4 * k]),
                 c = FourVector::load(&centre[4 * k]);
      value *= normal(p.rapidity() - c.rapidity(), 0.15) *
               (k > 0 ? normal(p.px - c.px, 6) * normal(p.py - c.py, 6) : 1);
    }
    integral += value * std::exp(-points.log_densities[i]) / 50000;
  }
  EXPECT_NEAR(integral, 1, 0.1);
}

TEST(ScannedProcess, NeedsAtMostFiveTermsForTheCpAngle) {
  const Scan scan({cp_angle});
  const ScannedProcess scanned(toy().process, scan, simulate({0}, 100, 2).truth.values);
  EXPECT_LE(scanned.terms(), 5);
  const auto rows = simulate({90}, 20, 3).truth.values;
  const auto values = scanned.differential(rows);
  std::vector<double> direct(values.size());
  toy().process.differential(rows, scan.values(), direct);
  for (std::size_t i = 0; i < values.size(); ++i) ASSERT_NEAR(values[i] / direct[i], 1, 1e-6);
}

// The broad flow of a model of format 1 is given a made-up number.
TEST(Likelihood, OfAStoredModelHasItsRecordedValues) {
  const std::string folder = UNSMEAR_SOURCE "/tests/models/";
  const auto stored = MeasurementModel::restore(ModelFile::load(folder + "measure_1.safetensors"));
  auto analysis = as_recorded(stored.analysis);
  analysis.data.files = {folder + "thj_events.h5"};
  const Monitor monitor;
  const auto events =
      EventReader(analysis, EventReader::Levels::given, EventReader::Weight::optional, monitor)
          .read_rows({}, stored.topology.reco);
  const HardProcess process(analysis.measurement.theory, analysis.measurement.parameters, {});
  const Likelihood own(stored, process, {.precision = 0.1, .max_points = 256}, 1, monitor);
  const std::array recorded{-70.98373, -66.17327, -60.18577};
  for (std::size_t e = 0; e < recorded.size(); ++e) {
    EXPECT_NEAR(own.of(events.reco[e], e).log_likelihood[90], recorded[e], 1e-3);
  }
}

TEST(Likelihood, HasTheFiducialCrossSection) {
  for (const double alpha : {0.0, 90.0}) {
    const auto events = simulate({alpha}, 8000, 4);
    const double cosine = std::cos(alpha * pi / 180);
    const double expected = (168.704 - 235.927 * cosine + 109.045 * cosine * cosine) *
                            static_cast<double>(events.truth_of.size()) / 8000;
    EXPECT_NEAR(
        std::exp(likelihood().log_fiducial()[likelihood().scan().nearest({&alpha, 1})]) / expected,
        1, 0.04);
  }
}

TEST(Likelihood, FindsThePartonLevelFit) {
  auto events = simulate({45}, 700, 7);
  events.reco.keys.assign(events.truth_of.begin(), events.truth_of.end());
  const auto all = likelihood().of(events.reco);
  FitSample sample{likelihood().scan(), likelihood().variants(), likelihood().log_fiducial()};
  std::vector<double> parton(sample.scan.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].flags != 0) continue;
    sample.events.push_back(&all[i]);
    sample.weights.push_back(1);
    const auto own = likelihood().parton_level(events.truth.rows(events.truth_of[i]));
    for (std::size_t j = 0; j < parton.size(); ++j) parton[j] -= own[j];
  }
  EXPECT_GT(100 * sample.events.size(), 98 * all.size());
  const auto fit = fit_parameters(sample, {}).parameters[0];
  EXPECT_NEAR(fit.profile.best_near(45), profile(sample.scan, parton)[0].best_near(45), 2.5);
  EXPECT_NEAR(fit.profile.best_near(45), 45, 7);
  EXPECT_GT(*fit.training_error, 0.05);
  EXPECT_LT(*fit.training_error, 3);
  EXPECT_EQ(likelihood().of(events.reco[3], events.truth_of[3]).log_likelihood,
            all[3].log_likelihood);
}

/// Runs networks on the CPU, and counts the points that its flows are given.
struct CountingAccelerator : Accelerator {
  mutable std::atomic<std::size_t> mapped = 0;

  FlowMap load(const FlowLayout& layout, std::span<const float> parameters) const override {
    return [this, flow = Flow(layout, {parameters.begin(), parameters.end()})](
               Direction direction, auto conditions, std::size_t repeats, auto points,
               auto densities) {
      mapped += points.size() / flow.layout().features;
      flow.map(direction, conditions, repeats, points, densities);
    };
  }
  MlpMap load(const MlpLayout& layout, std::span<const float> parameters) const override {
    return
        [network = Mlp(layout, {parameters.begin(), parameters.end()})](auto inputs, auto outputs) {
          std::ranges::copy(network.evaluate(inputs), outputs.begin());
        };
  }
};

TEST(Likelihood, IsTheSameThroughAnAccelerator) {
  const CountingAccelerator accelerator;
  const auto moved = model().on(accelerator);
  auto rough = moved.analysis.measurement.fit;
  rough.precision = 0.2;
  const Likelihood accelerated(moved, toy().process, rough, 1, {}),
      plain(model(), toy().process, rough, 1, {});
  const auto events = simulate({90}, 20, 8);
  accelerator.mapped = 0;
  const auto found = accelerated.of(events.reco[0], 1);
  EXPECT_EQ(found.log_likelihood, plain.of(events.reco[0], 1).log_likelihood);
  // Each point is drawn, and has its density under two proposals or more and under the transfer.
  EXPECT_GT(accelerator.mapped, 4 * found.points);
}

TEST(Likelihood, ErrorsHaveUnitPulls) {
  const auto events = simulate({90}, 200, 8);
  double squares = 0, count = 0;
  for (std::size_t i = 0; i < events.truth_of.size(); ++i) {
    const auto a = likelihood().of(events.reco[i], 1), b = likelihood().of(events.reco[i], 2);
    if ((a.flags | b.flags) != 0) continue;
    squares += std::pow((a.log_likelihood[100] - b.log_likelihood[100]) /
                            std::hypot(a.relative_error[100], b.relative_error[100]),
                        2);
    ++count;
  }
  EXPECT_NEAR(std::sqrt(squares / count), 1, 0.25);
}

TEST(Likelihood, FlagsEventsThatItCannotExplain) {
  const auto events = simulate({90}, 10, 9);
  const auto scaled = [&](double factor) {
    std::vector row(events.reco[0], events.reco[0] + 17);
    for (double& value : std::span(row).first(8)) value *= factor;
    return likelihood().of(row.data(), 0);
  };
  EXPECT_EQ(scaled(1).flags, 0);
  EXPECT_EQ(scaled(0.01).flags, flag::outside);
  EXPECT_TRUE(scaled(0.01).log_likelihood.empty());
  for (const double factor : {100.0, 1e4, 1e30, 1e200})
    EXPECT_NE(scaled(factor).flags, 0) << factor;
  EXPECT_EQ(scaled(NAN).flags, flag::invalid);
}

}  // namespace
}  // namespace unsmear::test
