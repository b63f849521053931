#include "unsmear/measure/likelihood.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <numbers>

#include "support/scratch.hpp"
#include "support/toy_thj.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/config/card.hpp"
#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/measure/fit.hpp"
#include "unsmear/measure/train_measurement.hpp"
#include "unsmear/runtime/model_file.hpp"

namespace unsmear {
namespace {

using std::numbers::pi;

const test::ToyThj& toy() {
  static const test::ToyThj instance;
  return instance;
}

Dataset simulate(const std::vector<double>& angles, std::size_t each, std::uint64_t seed) {
  const Batch batch = toy().events(angles, each, Random(seed));
  Dataset events{.truth = {.values = batch.columns.at("hard").values},
                 .weights = std::vector(batch.events, 1.0),
                 .parameters = {parameter_schema({.parameters = {test::cp_angle}}),
                                batch.columns.at("alpha").values}};
  for (const char* name : {"t", "H", "q"}) events.truth.schema.add(name, Slot::Kind::particle, 1);
  for (const char* name : {"top", "higgs"}) events.reco.schema.add(name, Slot::Kind::particle, 1);
  events.reco.schema.add("jets", Slot::Kind::collection, 2);
  for (std::size_t e = 0; e < batch.events; ++e) {
    const auto reco = batch.columns.at("reco").event(e);
    if (reco[0] == 0) continue;
    events.truth_of.push_back(e);
    events.reco.values.insert(events.reco.values.end(), reco.begin(), reco.end());
    events.reco.values.push_back((reco[8] > 0 ? 1 : 0) + (reco[12] > 0 ? 1 : 0));
  }
  return events;
}

MeasurementModel train(const Dataset& events, const std::vector<std::string>& overrides,
                       FitOptions options = {}) {
  const test::Scratch folder;
  write_file(folder / "card.toml", test::toy_thj_card);
  return train_measurement(MeasurementAnalysis(read_card(folder / "card.toml", overrides)), events,
                           {}, std::move(options));
}

TEST(SimulatedEvents, LoseTheCorruptOnesAndKeepTheirPairs) {
  const auto clean = simulate(test::training_angles, 200, 1);
  auto events = clean;
  events.truth.values[12 * events.truth_of[0] + 4] = 1e30;
  events.reco.values[events.reco.schema.width() + 1] = -9999;
  const test::Scratch folder;
  write_file(folder / "card.toml", test::toy_thj_card);
  std::string warning;
  set_corrupt_aside(events, read_card(folder / "card.toml", {}),
                    {.warn = [&](const std::string& text) { warning = text; }});
  EXPECT_THAT(warning, testing::HasSubstr("set aside 2 events"));
  ASSERT_EQ(events.truth_of.size(), clean.truth_of.size() - 2);
  for (std::size_t i = 0; i < events.truth_of.size(); ++i) {
    const std::size_t now = events.truth_of[i], before = clean.truth_of[i + 2];
    ASSERT_EQ(events.reco[i][0], clean.reco[i + 2][0]);
    ASSERT_EQ(events.truth[now][0], clean.truth[before][0]);
    ASSERT_EQ(events.parameters[now][0], clean.parameters[before][0]);
  }
}

TEST(SimulatedEvents, TheSelectedOnesKeepTheirTruthAndParameters) {
  const auto events = simulate({0, 90}, 30, 1), selected = selected_events(events);
  ASSERT_EQ(selected.size(), events.truth_of.size());
  EXPECT_EQ(selected.reco.values, events.reco.values);
  for (std::size_t i = 0; i < selected.size(); ++i) {
    EXPECT_EQ(selected.truth[i][1], events.truth[events.truth_of[i]][1]);
    EXPECT_EQ(selected.parameters[i][0], events.truth_of[i] < 30 ? 0 : 90);
  }
}

/// Returns a trained model that has been through its file.
const MeasurementModel& model() {
  static const auto instance = MeasurementModel::restore(
      ModelFile::parse(train(simulate(test::training_angles, 2000, 1), {}).serialise()));
  return instance;
}

const Likelihood& likelihood() {
  static const Likelihood instance(model(), toy().process, model().analysis.measurement.fit, 1, {});
  return instance;
}

double normal(double x, double sigma) {
  return std::exp(-x * x / (2 * sigma * sigma)) / (sigma * std::sqrt(2 * pi));
}

/// An object near a parton or anywhere, with its density in d³p / 2|p|.
Momentum draw_object(const Momentum& near, double anywhere, Random& random, double& density) {
  const bool is_free = random.uniform() < anywhere;
  const double phi = near.p.phi();
  const double log_pt = is_free ? 3 + 3 * random.uniform() : near.log_pt + 0.25 * random.normal();
  const double eta = is_free ? 9 * random.uniform() - 4.5 : near.rapidity + 0.3 * random.normal();
  const double turn = is_free ? 2 * pi * random.uniform() - pi : 0.3 * random.normal();
  const bool in_box = log_pt > 3 && log_pt < 6 && std::abs(eta) < 4.5;
  density *= 2 * std::exp(-2 * log_pt) *
             ((in_box ? anywhere / (3 * 9 * 2 * pi) : 0) +
              (1 - anywhere) * normal(log_pt - near.log_pt, 0.25) *
                  normal(eta - near.rapidity, 0.3) * normal(turn, 0.3));
  return Momentum::massless(log_pt, eta, phi + turn);
}

void expect_inverse_and_jacobian(SourceMapping mapping) {
  mapping.softness = {0.1, 0.1, 0.5};
  mapping.maps.fill(QuantileMap::standardising(std::array{-1.0, 1.0}));
  const ObjectSource source{.sign = -1,
                            .rapidity = -1.2,
                            .cos_phi = 0.6,
                            .sin_phi = 0.8,
                            .log_pt_range = {3, INFINITY},
                            .references = {FourVector::on_shell({60, 80, -240}, 125)}};
  const auto residuals = [&](const std::array<double, 3>& at, double& slope) {
    std::array<double, ObjectSource::guesses> guesses{};
    return mapping.residuals(source, 2.5, Momentum::massless(at[0], at[1], at[2]), slope, guesses);
  };
  Random random(1);
  for (int i = 0; i < 50; ++i) {
    const std::array at{3.1 + random.uniform(), 4.9 * random.uniform() - 2.45,
                        6 * random.uniform() - 3};
    double slope = 1, unused = 1;
    const auto values = residuals(at, slope);
    const std::array point{static_cast<float>(values[0]), static_cast<float>(values[1]),
                           static_cast<float>(values[2])};
    const Momentum back = mapping.decode(source, 2.5, point.data());
    EXPECT_THAT((std::array{back.log_pt, back.rapidity, back.p.phi()}),
                testing::Pointwise(testing::DoubleNear(1e-4), at));

    constexpr double step = 1e-7;
    const auto by = [&](std::size_t moved, std::size_t value) {
      auto beside = at;
      beside.at(moved) += step;
      return (residuals(beside, unused).at(value) - values.at(value)) / step;
    };
    EXPECT_NEAR(std::abs(by(0, 2) * (by(1, 0) * by(2, 1) - by(2, 0) * by(1, 1))) / slope, 1, 1e-3);
  }
}

TEST(Transfer, PolarCoordinatesInvertAndHaveTheirJacobian) {
  expect_inverse_and_jacobian({.is_polar = true});
}

TEST(Transfer, AStraightenedAzimuthInvertsAndHasItsJacobian) {
  expect_inverse_and_jacobian({.second_product = SecondProduct{20, 2.4, true}});
}

TEST(AzimuthWindow, HoldsTheDecaysWhoseProductsPassTheirCuts) {
  Random random(2);
  int passing = 0, misplaced = 0;
  for (int i = 0; i < 4000; ++i) {
    const double pt = 300 * random.uniform();
    const auto mother = FourVector::on_shell({pt, 0, 150 * random.normal()}, 125);
    const double eta = mother.rapidity() + 0.6 * random.normal(), turn = 0.8 * random.normal();
    const auto unit = FourVector::from_pt_eta_phi_m(1, eta, turn, 0);
    const double own =
        125 * 125 / (2 * (mother.e * unit.e - mother.momentum().dot(unit.momentum())));
    const auto other = mother - FourVector::from_pt_eta_phi_m(own, eta, turn, 0);
    const bool is_softer = i % 2 == 0;
    const bool passes = own > 30 && other.pt() > 20 && std::abs(other.eta()) < 2.4 &&
                        (!is_softer || other.pt() < own);
    double slope = 1;
    const double image =
        std::abs(AzimuthWindow(mother, eta, 30, {20, 2.4, is_softer}).straighten(turn, slope));
    const bool is_inside = image > AzimuthWindow::near_image && image < AzimuthWindow::far_image;
    passing += passes ? 1 : 0;
    misplaced += passes != is_inside ? 1 : 0;
  }
  EXPECT_NEAR(passing, 2000, 1000);
  // A window that would vanish keeps 1% of the circle.
  EXPECT_LT(misplaced, 40);
}

TEST(Transfer, IntegratesToOneOverJetCountsAndSamplesItsDensity) {
  const auto& topology = model().topology;
  const auto top = FourVector::from_px_py_rapidity_m(-100, 40, 0.3, 173);
  const auto higgs = FourVector::from_px_py_rapidity_m(85, -65, -0.6, 125);
  std::vector<double> row(12);
  top.store(row.data());
  higgs.store(&row[4]);
  FourVector::from_px_py_rapidity_m(15, 25, 2.5, 0).store(&row[8]);
  const PartonEvents parton(topology, row, std::array{0.0});
  const auto nodes = parton.events[0].nodes;

  constexpr std::size_t points = 40000;
  std::vector<Random> streams;
  streams.reserve(points);
  for (std::size_t i = 0; i < points; ++i) streams.push_back(Random(2).keyed(i));
  const auto samples =
      model().transfer.sample(topology, std::vector(points, parton.events[0]), streams);
  EXPECT_TRUE(
      std::ranges::all_of(samples, [&](const auto& event) { return topology.admits(event); }));

  Random random(1);
  double total = 0;
  for (const std::size_t jets : {0, 1, 2}) {
    std::vector<RecoEvent> events;
    std::vector<double> densities;
    for (std::size_t i = 0; i < points; ++i) {
      RecoEvent event{.starts = {0, 1, 2, 2 + jets}};
      double density = jets == 2 ? 2 : 1;  // Either of two jets may be drawn first.
      for (std::size_t k = 0; k < 2 + jets; ++k) {
        event.objects.push_back(
            draw_object(nodes[std::min<std::size_t>(k, 2)], k < 2 ? 0.03 : 0.5, random, density));
      }
      std::ranges::sort(std::span(event.objects).subspan(2), std::greater(), &Momentum::pt);
      if (!topology.admits(event)) continue;
      events.push_back(event);
      densities.push_back(density);
    }
    std::vector<EventPair> pairs;
    pairs.reserve(events.size());
    for (const auto& event : events) pairs.push_back({parton.events[0], &event});
    const auto log_densities = model().transfer.log_density(topology, pairs);
    double integral = 0;
    for (std::size_t i = 0; i < pairs.size(); ++i)
      integral += std::exp(log_densities[i]) / densities[i] / points;
    const auto drawn = std::ranges::count(samples, 2 + jets,
                                          [](const auto& event) { return event.objects.size(); });
    EXPECT_GT(integral, 0.05) << jets;
    EXPECT_NEAR(integral, static_cast<double>(drawn) / points, 0.03) << jets;
    total += integral;
  }
  EXPECT_NEAR(total, 1, 0.04);
}

TEST(Transfer, DoesNotChangeWhenTheEventIsTurned) {
  const auto events = simulate({45}, 30, 5);
  const auto density = [&](std::size_t i, double angle, double flip) {
    std::vector truth(events.truth[events.truth_of[i]], events.truth[events.truth_of[i]] + 12);
    std::vector reco(events.reco[i], events.reco[i] + 17);
    for (auto* row : {&truth, &reco}) {
      for (double* p = row->data(); p + 4 <= row->data() + row->size(); p += 4) {
        FourVector{p[0], p[1] * std::cos(angle) - p[2] * std::sin(angle),
                   flip * (p[1] * std::sin(angle) + p[2] * std::cos(angle)), flip * p[3]}
            .store(p);
      }
    }
    const PartonEvents parton(model().topology, truth, std::array{0.0});
    const auto event = model().topology.reco_event(reco.data());
    return model().transfer.log_density(model().topology,
                                        std::array{EventPair{parton.events[0], &event}})[0];
  };
  for (std::size_t i = 0; i < events.truth_of.size(); ++i) {
    EXPECT_NEAR(density(i, 2, -1), density(i, 0, 1), 1e-3);
  }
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
  const Scan scan({test::cp_angle});
  const ScannedProcess scanned(toy().process, scan, simulate({0}, 100, 2).truth.values);
  EXPECT_LE(scanned.terms(), 5);
  const auto rows = simulate({90}, 20, 3).truth.values;
  const auto values = scanned.differential(rows);
  std::vector<double> direct(values.size());
  toy().process.differential(rows, scan.values(), direct);
  for (std::size_t i = 0; i < values.size(); ++i) ASSERT_NEAR(values[i] / direct[i], 1, 1e-6);
}

TEST(MeasurementModel, StoresThePointsOfItsScanAndGivesTheBroadFlowNothing) {
  EXPECT_EQ(model().analysis.measurement.parameters[0].points, 145);
  EXPECT_EQ(model().proposal.broad.coordinates.given.width(), 0);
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

TEST(MeasurementTraining, ResumesExactly) {
  const auto events = simulate(test::training_angles, 100, 1);
  const std::vector<std::string> brief{"training.steps=20"};
  FitOptions stopped, resumed;
  int steps = 0;
  stopped.monitor.progress = [&](const Progress& progress) {
    steps += progress.stage.starts_with("pT of") ? 1 : 0;
  };
  stopped.monitor.cancelled = [&] { return steps > 30; };
  stopped.save_checkpoint = [&](const TensorFile& state) { resumed.resume = state; };
  EXPECT_THROW(train(events, brief, stopped), Cancelled);
  ASSERT_TRUE(resumed.resume);
  EXPECT_TRUE(train(events, brief, resumed).serialise() == train(events, brief).serialise());
}

TEST(MeasurementTraining, RefusesSamplesThatWouldBiasIt) {
  const auto refusal = [](const auto& change) -> std::string {
    auto events = simulate({0, 90}, 400, 1);
    change(events);
    try {
      train(events, {"training.steps=1"});
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  };
  using testing::HasSubstr;
  EXPECT_THAT(refusal([](auto& e) { e.weights[3] = -1; }), HasSubstr("negative weights"));
  EXPECT_THAT(refusal([](auto& e) { e.truth.values.assign(e.truth.values.size(), 50); }),
              HasSubstr("total pT"));
  EXPECT_THAT(refusal([](auto& e) {
                for (std::size_t i = 0; i < e.size(); ++i)
                  e.truth.values[12 * i] += static_cast<double>(i % 9);
              }),
              HasSubstr("mass of truth.t varies"));
  EXPECT_THAT(refusal([](auto& e) {
                e.weights.resize(e.truth_of.size());
                for (std::size_t i = 0; i < e.size(); ++i) e.truth_of[i] = i;
              }),
              HasSubstr("keep the failed events"));
}

}  // namespace
}  // namespace unsmear
