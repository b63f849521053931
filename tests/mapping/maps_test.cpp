// Every map goes through the same checks: inverse, Jacobian and storage.

#include <gmock/gmock.h>

#include "support/jacobian.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/tensor_file.hpp"
#include "unsmear/mapping/phase_space.hpp"
#include "unsmear/mapping/quantile_map.hpp"
#include "unsmear/mapping/whitening.hpp"

namespace unsmear::maps {
namespace {

using test::numerical_log_det;
using test::Point;
using testing::DoubleNear;
using testing::NanSensitiveDoubleEq;
using testing::Pointwise;

/// Two particles and a number, on which the maps may depend.
const Point given_row{60, 30, 20, 40, 50, -10, 35, -25, 0.4};

/// The fewest steps among which a map works, and a point of their coordinates.
struct Example {
  /// A row holds them, or one number. The next nodes are their sum, and that of the first two.
  std::size_t particles;
  std::vector<Step> steps;
  Point coordinates;

  [[nodiscard]] PhaseSpaceMapping mapping() const {
    PhaseSpaceMapping own{.sums = {{}}, .steps = steps};
    for (std::size_t i = 0; i < particles; ++i) {
      own.particles.push_back(4 * i);
      own.sums[0].push_back(i);
    }
    if (particles > 2) own.sums.push_back({0, 1});
    return own;
  }

  [[nodiscard]] EventSchema schema() const {
    EventSchema own;
    for (std::size_t i = 0; i < particles; ++i) own.add(std::to_string(i), Slot::Kind::particle, 1);
    if (particles == 0) own.add("x", Slot::Kind::number, 1);
    return own;
  }

  [[nodiscard]] Point decoded(const PhaseSpaceMapping& by, const Point& at) const {
    Point row(schema().width());
    EXPECT_TRUE(by.decode(at.data(), given_row.data(), row.data()));
    return row;
  }
};

// A map that is listed in `Step` does not compile here until it has its `examples`.

const FixedMass first_mass{{0}, 5}, second_mass{{1}, 1.5};

std::vector<Example> examples(const Number&) { return {{0, {Number{{0, {8}}, {-1, 3}}}, {0.7}}}; }

std::vector<Example> examples(const Mass&) {
  return {{1, {Mass{{0, {0}}, 9}, Particle{}}, {2, 3, 0.5, 1}},
          {1, {Momentum{}, Mass{{0}, 9}}, {30, -20, 10, 2}}};
}

std::vector<Example> examples(const FixedMass&) {
  return {{1, {first_mass, Momentum{}}, {3, -2, 1}}};
}

std::vector<Example> examples(const Particle&) {
  return {{1, {first_mass, Particle{{0, {4}}}}, {3, 0.5, 1}}};
}

std::vector<Example> examples(const System&) {
  return {{1, {first_mass, System{{0, {0, 4}}}}, {2, -0.5, 1}}};
}

std::vector<Example> examples(const Momentum&) {
  return {{1, {first_mass, Momentum{{0, {4}}}}, {30, -20, 10}}};
}

std::vector<Example> examples(const Recoil&) {
  return {{1, {first_mass, Recoil{}}, {0.8}},
          {2, {first_mass, second_mass, Particle{}, Recoil{{1, {4}}, {0}}}, {3, 0.5, 1, -0.8}}};
}

std::vector<Example> examples(const Balance&) {
  return {{2, {first_mass, second_mass, Momentum{}, Balance{{1, {4}}, {0}}}, {30, -20, 10, 7}}};
}

std::vector<Example> examples(const Closing&) {
  return {{2,
           {first_mass, second_mass, Mass{{2}}, Particle{}, Closing{{{1, {4}}, {2, 0}}}},
           {4.4, 3.5, 0.5, 1, -0.3, -2}}};
}

std::vector<Example> examples(const Direction&) {
  return {{1, {first_mass, Direction{{0, {4}}}, Magnitude{{0, {4}}}}, {0.5, 1, 3}}};
}

std::vector<Example> examples(const Magnitude&) { return examples(Direction()); }

std::vector<Example> examples(const Solved&) {
  return {{2,
           {first_mass, second_mass, Mass{{2}}, Direction{{1}}, Particle{}, Solved{{{1}, {2, 0}}}},
           {4.4, -0.3, -2, 3.5, 0.5, 1}}};
}

std::vector<Example> examples(const Ring&) {
  return {{3,
           {first_mass, second_mass, FixedMass{{2}, 3}, Mass{{3}}, Mass{{4}}, Particle{},
            Particle{{2}}, Ring{{1}, {4, 0}, {3, 2}}},
           {5.15, 4.4, 3.5, 0.5, 1, 4, -0.3, -1, 2.2}}};
}

std::vector<Example> examples(const Decay&) {
  std::vector<Example> all;
  for (const bool unordered : {false, true}) {
    for (const auto& decay : {Decay{{2}, {0, 1}, {}, unordered}, Decay{{2}, {1, 0}, {4}, unordered},
                              Decay{{2, {0}}, {0, 1}, {4}, unordered}}) {
      all.push_back({2,
                     {first_mass, second_mass, Mass{{2}}, System{{2}}, decay},
                     {4.4, 3.5, 0.5, 1, 0.3, -0.8}});
    }
  }
  return all;
}

template <class Own>
class EveryMap : public testing::Test {};

template <class... Maps>
testing::Types<Maps...> types_in(const std::variant<Maps...>&);

struct MapName {
  template <class Own>
  static std::string GetName(int) {  // NOLINT(readability-identifier-naming): gtest calls it.
    return Own::type;
  }
};

TYPED_TEST_SUITE(EveryMap, decltype(types_in(Step())), MapName);

TYPED_TEST(EveryMap, HasExamplesWithinItsAxes) {
  ASSERT_FALSE(examples(TypeParam()).empty());
  for (const Example& example : examples(TypeParam())) {
    EXPECT_FALSE(example.mapping().all<TypeParam>().empty());
    const auto axes = example.mapping().axes();
    ASSERT_EQ(axes.size(), example.coordinates.size());
    for (std::size_t i = 0; i < axes.size(); ++i) {
      EXPECT_GT(example.coordinates[i], axes[i].range[0]);
      EXPECT_LT(example.coordinates[i], axes[i].range[1]);
    }
  }
}

TYPED_TEST(EveryMap, DecodingAndEncodingInvertEachOther) {
  for (const Example& example : examples(TypeParam())) {
    const auto mapping = example.mapping();
    const Point row = example.decoded(mapping, example.coordinates);
    Point back(example.coordinates.size());
    mapping.encode(row.data(), given_row.data(), back.data());
    EXPECT_THAT(back, Pointwise(DoubleNear(1e-9), example.coordinates));
    EXPECT_THAT(example.decoded(mapping, back), Pointwise(DoubleNear(1e-9), row));
    if (mapping.conserves_pt()) {
      EXPECT_NEAR(sum_at(mapping.particles, row.data()).pt(), 0, 1e-9);
    }
  }
}

// The measure is Π d³p / 2E, with dm² for a particle whose mass varies and dx for a number. The
// δ²(Σ pT) of a conserved pT takes away the last particle's dpx dpy.
TYPED_TEST(EveryMap, VolumeMatchesANumericalJacobian) {
  for (const Example& example : examples(TypeParam())) {
    const auto mapping = example.mapping();
    const auto measured_variables = [&](const Point& at) {
      const Point row = example.decoded(mapping, at);
      Point variables = example.particles == 0 ? row : Point();
      for (std::size_t i = 0; i < example.particles; ++i) {
        const auto p = FourVector::load(&row[4 * i]);
        if (!mapping.fixed_mass(i)) variables.push_back(p.mass2());
        variables.insert(variables.end(), {p.pz, p.px, p.py});
      }
      if (mapping.conserves_pt()) variables.resize(variables.size() - 2);
      return variables;
    };
    ASSERT_EQ(measured_variables(example.coordinates).size(), example.coordinates.size());

    Point row = example.decoded(mapping, example.coordinates), back(example.coordinates.size());
    double expected = numerical_log_det(measured_variables, example.coordinates, 1e-5);
    for (const auto offset : mapping.particles) expected -= std::log(2 * row[offset]);
    EXPECT_NEAR(mapping.encode(row.data(), given_row.data(), back.data()), expected, 1e-6);
  }
}

TYPED_TEST(EveryMap, SurvivesStorage) {
  EventSchema given;
  given.add("a", Slot::Kind::particle, 1);
  given.add("b", Slot::Kind::particle, 1);
  given.add("c", Slot::Kind::number, 1);
  for (const Example& example : examples(TypeParam())) {
    const auto mapping = example.mapping();
    const Json json = parse_json(json_text(mapping.store()));
    const auto restored = PhaseSpaceMapping::restore(Setting(json, ""), example.schema(), given);
    EXPECT_EQ(restored.store(), json);
    EXPECT_EQ(example.decoded(restored, example.coordinates),
              example.decoded(mapping, example.coordinates));

    // A field that storage forgets may show only in these.
    const auto properties = [&](const PhaseSpaceMapping& own) {
      Point all(example.coordinates.size());
      own.expect(given_row.data(), {}, all.data());
      for (const auto& axis : own.axes()) all.insert(all.end(), {axis.range[0], axis.range[1]});
      all.push_back(own.typical_mass(0));
      return all;
    };
    EXPECT_THAT(properties(restored), Pointwise(NanSensitiveDoubleEq(), properties(mapping)));
  }
}

// The maps of single values.

/// `forward` adds log |d result / d value| to its second argument.
void expect_inverse_and_slope(const std::function<double(double, double*)>& forward,
                              const std::function<double(double)>& backward, double value) {
  double log_det = 0;
  const double result = forward(value, &log_det);
  EXPECT_NEAR(backward(result), value, 1e-9);
  const auto back = [&](const Point& at) { return Point{backward(at[0])}; };
  EXPECT_NEAR(log_det, -numerical_log_det(back, {result}, 1e-6), 1e-5) << value;
}

TEST(Axis, MapsEveryKindOfRangeOntoTheLine) {
  for (const Axis& axis :
       {Axis(), Axis{{-1, 3}}, Axis{{-1, INFINITY}}, Axis{{-INFINITY, 3}}, Axis::azimuth()}) {
    for (const double origin : {0.0, 0.4}) {
      for (const double value : {-0.9, 0.3, 2.5}) {
        expect_inverse_and_slope(
            [&](double x, double* log_det) { return axis.to_line(x, origin, log_det); },
            [&](double line) { return axis.from_line(line, origin); }, value);
      }
    }
  }
}

TEST(Axis, GivesItsBoundsBackExactly) {
  const Axis axis{{-1, 3}};
  for (const double bound : axis.range) EXPECT_EQ(axis.from_line(axis.to_line(bound, 0), 0), bound);
}

TEST(QuantileMap, HasItsInverseAndSlopeAfterStorage) {
  Random random(1);
  Point values(500);
  for (double& value : values) value = std::exp(random.normal());
  for (const auto& map : {QuantileMap::fit(values, {}, QuantileMap::PointMasses::spread),
                          QuantileMap::standardising(values)}) {
    TensorFile file;
    map.store("map", file);
    const auto restored = QuantileMap::restore("map", TensorFile::parse(file.serialise()));
    for (const double value : {-0.5, 0.3, 1.0, 4.0, 100.0}) {
      EXPECT_EQ(restored.to_normal(value), map.to_normal(value));
      expect_inverse_and_slope(
          [&](double x, double* log_det) { return restored.to_normal(x, 0.5, log_det); },
          [&](double z) { return restored.from_normal(z); }, value);
    }
  }
}

TEST(Whitening, HasItsInverseAndDeterminantAfterStorage) {
  TensorFile file;
  const Json json =
      Whitening{{1, -2}, {2, 1, 0, 4}, {0.5, -0.125, 0, 0.25}, std::log(8)}.store("map", file);
  const auto restored = Whitening::restore(Setting(json, ""), "map", file, 2);
  const auto whitened = [&](const Point& x) {
    std::array<float, 2> z{};
    restored.whiten(x.data(), z.data());
    return Point(z.begin(), z.end());
  };
  const Point x{3, 0.5};
  EXPECT_EQ(whitened(x), (Point{6.5, 10}));
  Point back(2);
  restored.colour(std::array{6.5F, 10.0F}.data(), back.data());
  EXPECT_EQ(back, x);
  EXPECT_NEAR(restored.log_determinant, numerical_log_det(whitened, x, 0.5), 1e-6);
  EXPECT_THROW(Whitening::restore(Setting(json, ""), "map", file, 3), InputError);
}

}  // namespace
}  // namespace unsmear::maps
