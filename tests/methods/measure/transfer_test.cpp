#include "unsmear/measure/transfer.hpp"

#include <gmock/gmock.h>

#include <numbers>

#include "methods/measure/toy_model.hpp"

namespace unsmear::test {
namespace {

using std::numbers::pi;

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
                            .eta_max = 2.5,
                            .references = {FourVector::on_shell({60, 80, -240}, 125)}};
  const auto residuals = [&](const std::array<double, 3>& at, double& slope) {
    std::array<double, ObjectSource::guesses> guesses{};
    return mapping.residuals(source, Momentum::massless(at[0], at[1], at[2]), slope, guesses);
  };
  Random random(1);
  for (int i = 0; i < 50; ++i) {
    const std::array at{3.1 + random.uniform(), 4.9 * random.uniform() - 2.45,
                        6 * random.uniform() - 3};
    double slope = 1, unused = 1;
    const auto values = residuals(at, slope);
    const std::array point{static_cast<float>(values[0]), static_cast<float>(values[1]),
                           static_cast<float>(values[2])};
    const Momentum back = mapping.decode(source, point.data());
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

}  // namespace
}  // namespace unsmear::test
