#include "unsmear/dataset/input_checks.hpp"

#include <functional>

#include "support/scratch.hpp"
#include "support/toy_process.hpp"

namespace unsmear::test {
namespace {

/// From the event `first` on, the truth is that of the next event.
Dataset shifted_from(Dataset sample, std::size_t first) {
  const auto width = static_cast<std::ptrdiff_t>(sample.truth.schema.width());
  const auto start = sample.truth.values.begin() + static_cast<std::ptrdiff_t>(first) * width;
  std::rotate(start, start + width, sample.truth.values.end());
  return sample;
}

/// x is normal, or with `sorted` rises evenly from event to event.
Dataset number_pairs(std::size_t events, std::uint64_t seed,
                     const std::function<double(double x, double noise)>& detector,
                     bool sorted = false) {
  Dataset sample;
  sample.truth.schema.add("x", Slot::Kind::number, 1);
  sample.reco.schema.add("y", Slot::Kind::number, 1);
  Random random(seed);
  for (std::size_t e = 0; e < events; ++e) {
    const double x =
        sorted ? 4 * static_cast<double>(e) / static_cast<double>(events) - 2 : random.normal();
    const double y = detector(x, random.normal());
    sample.add(&x, &y, 1);
  }
  return sample;
}

const Analysis number_card{.truth = {{"x", "x"}}, .reco = {{"y", "y", {"x"}}}};

TEST(Pairing, RowsThatAreOffByOneAreRefused) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    const auto events = toy_zw(1000, seed);
    check_pairing(toy_zw_card(), events);
    EXPECT_THAT([&] { check_pairing(toy_zw_card(), shifted_from(events, 0)); },
                refuses("reco.l1 and lm are unrelated"));
    EXPECT_THAT([&] { check_pairing(toy_zw_card(), shifted_from(events, 705)); },
                refuses("unrelated from 70% to"));

    const auto numbers = number_pairs(3000, seed, [](double x, double e) { return x + e / 2; });
    EXPECT_THAT([&] { check_pairing(number_card, shifted_from(numbers, 0)); },
                refuses("reco.y and x are unrelated"));
    EXPECT_THAT([&] { check_pairing(number_card, shifted_from(numbers, 1500)); },
                refuses("of the way through"));
  }
}

TEST(Pairing, RepeatedEventsThatAreOffByOneAreRefused) {
  constexpr std::size_t copies = 20;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    auto sample = number_pairs(500 * copies, seed, [](double, double e) { return e / 2; });
    for (std::size_t e = 0; e < sample.size(); ++e) {
      sample.reco.values[e] += sample.truth.values[e] = sample.truth.values[e - e % copies];
    }
    check_pairing(number_card, sample);
    std::ranges::rotate(sample.truth.values, sample.truth.values.begin() + copies);
    EXPECT_THAT([&] { check_pairing(number_card, sample); }, refuses("are unrelated")) << seed;
  }
}

TEST(Pairing, AnyDetectorThatMeasuresSomethingPasses) {
  const std::vector<std::function<double(double, double)>> detectors{
      [](double x, double e) { return x + e / 2; },
      [](double x, double e) { return x + e; },
      [](double x, double e) { return x + 2.5 * e; },
      [](double x, double e) { return 1000 - 50 * x + 10 * e; },
      [](double x, double e) { return std::round(x + e / 2); },
      [](double x, double e) { return e > 0 ? -999 : x; },
      [](double x, double e) { return e > -1.3 ? -999 : x; },
      [](double x, double e) { return e > -2 ? 9999 : x; },
      [](double x, double e) { return x < -0.5 ? -999 : x + e / 2; },
      [](double x, double e) { return std::max(x + e / 4, 0.5); },
      [](double x, double e) { return std::abs(x + e / 4); },
      [](double x, double e) { return e > 0 ? x : -x; },
      [](double, double) { return 1; }};
  for (std::size_t i = 0; i < detectors.size(); ++i) {
    for (const std::size_t events : {50, 300, 5000}) {
      for (const bool sorted : {false, true}) {
        EXPECT_NO_THROW(check_pairing(number_card, number_pairs(events, i, detectors[i], sorted)))
            << i << ' ' << events << ' ' << sorted;
      }
    }
  }
}

}  // namespace
}  // namespace unsmear::test
