#include "unsmear/physics/hard_process.hpp"

#include <cstdlib>
#include <numbers>
#include <thread>

#include "support/cross_sections.hpp"
#include "support/scratch.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/physics/integrator.hpp"

namespace unsmear::test {
namespace {

using std::numbers::pi;

const TheorySpec thj{.matrix_element = "thj", .scale = 149};
const std::array alpha{ParameterSpec{.name = "alpha", .degrees = true}};

/// The two incoming partons, then t, H and the light quark.
constexpr std::array<double, 20> point{346.84780573699845,
                                       0,
                                       0,
                                       346.84780573699845,
                                       3544.4498141423064,
                                       0,
                                       0,
                                       -3544.4498141423064,
                                       444.8257426639685,
                                       401.52622931862777,
                                       -74.4411232403286,
                                       -34.295009497507365,
                                       321.9540327833862,
                                       -282.1590894839223,
                                       82.02522511010058,
                                       -41.07931222314917,
                                       3124.51784443195,
                                       -119.36713983470548,
                                       -7.584101869771985,
                                       -3122.2276866846514};
const auto outgoing = std::span(point).subspan(8);

/// For u b, b u, d̄ b and b d̄.
std::array<double, 4> squared(std::span<const double> momenta, double degrees) {
  std::array<double, 8> all{};
  MatrixElement::built_in("thj").evaluate(momenta, 1, std::array{degrees * pi / 180}, all);
  return {all[0], all[4], all[2], all[6]};
}

MATCHER(IsClose, "") { return std::abs(std::get<0>(arg) / std::get<1>(arg) - 1) < 1e-8; }

TEST(Thj, AgreesWithMadGraph) {
  // From MadGraph5_aMC@NLO 3.5.7. Five angles fix the five coefficients.
  const std::vector<std::pair<double, std::array<double, 4>>> reference{
      {0, {2.397061706859e-08, 4.796704937304e-05, 2.423322980017e-10, 5.193864765416e-05}},
      {45, {1.514047667689e-08, 1.274212730692e-04, 2.240389919594e-10, 1.269097373656e-04}},
      {90, {7.837106631488e-09, 8.861670033676e-04, 1.664302161879e-10, 8.911310013435e-04}},
      {180, {3.154744129147e-08, 3.257892598311e-03, 8.089237250472e-11, 3.298842076243e-03}},
      {-45, {1.499557291200e-08, 1.769074249578e-04, 2.039628480719e-10, 1.842495980008e-04}}};
  for (const auto& [degrees, values] : reference) {
    EXPECT_THAT(squared(point, degrees), testing::Pointwise(IsClose(), values)) << degrees;
  }
}

TEST(Thj, IsLorentzInvariantAndItsMirrorImageHasTheOppositeAngle) {
  auto moved = point, mirrored = point;
  for (std::size_t i = 0; i < point.size(); i += 4) {
    const auto [e, x, y, z] = FourVector::load(&point[i]);
    const double cosh = std::cosh(0.8), sinh = std::sinh(0.8);
    FourVector{cosh * e + sinh * x, y, z, sinh * e + cosh * x}.store(&moved[i]);
    mirrored[i + 1] = -x;
  }
  EXPECT_THAT(squared(moved, 60), testing::Pointwise(IsClose(), squared(point, 60)));
  EXPECT_THAT(squared(mirrored, -60), testing::Pointwise(IsClose(), squared(point, 60)));
}

TEST(HardProcess, CrossSectionsAgreeWithMadGraph) {
  const std::array<double, 4> angles{0, -45, 90, 180};
  const Integrator integrator(HardProcess(thj, alpha, {}), angles);
  const auto integrals = cross_sections(integrator, angles, 1'000'000, Random(3));
  for (std::size_t i = 0; i < angles.size(); ++i) {
    const double c = std::cos(angles[i] * pi / 180);
    EXPECT_NEAR(integrals[i].value, 168.704 - 235.927 * c + 109.045 * c * c,
                3 * integrals[i].error);
    EXPECT_LT(integrals[i].error / integrals[i].value, 0.004);
  }
}

TEST(HardProcess, AValueDependsOnNeitherItsBatchNorItsThread) {
  const HardProcess process({.matrix_element = "thj"}, alpha, {});
  Random random(1);
  const auto points = Integrator(process, std::array{0.0}).draw(300, random);
  std::vector<double> angles(145), one(300 * angles.size()), other = one;
  for (auto& angle : angles) angle = 360 * random.uniform();
  {
    const std::jthread thread([&] { process.differential(points.momenta, angles, one); });
    process.differential(points.momenta, angles, other);
  }
  EXPECT_EQ(one, other);
  for (std::size_t i = 0; i < 300; ++i) {
    double alone = -1;
    process.differential({&points.momenta[12 * i], 12}, {&angles[7], 1}, {&alone, 1});
    ASSERT_EQ(alone, one[i * angles.size() + 7]);
  }
}

TEST(HardProcess, FollowsTheCardsUnitsScaleAndEnergy) {
  const auto value = [](const TheorySpec& theory, bool degrees, double angle) {
    const std::array parameters{
        ParameterSpec{.name = "alpha", .degrees = degrees, .plugin_name = "cptop.1"}};
    double out = -1;
    HardProcess(theory, parameters, {}).differential(outgoing, {&angle, 1}, {&out, 1});
    return out;
  };
  EXPECT_GT(value(thj, true, 90), 0);
  EXPECT_DOUBLE_EQ(value(thj, true, 90), value(thj, false, pi / 2));
  double half_sum = 0;
  for (const int i : {0, 4, 8}) half_sum += FourVector::load(&outgoing[i]).transverse_mass() / 2;
  EXPECT_NEAR(value({.matrix_element = "thj"}, true, 0) /
                  value({.matrix_element = "thj", .scale = half_sum}, true, 0),
              1, 1e-9);
  EXPECT_EQ(value({.matrix_element = "thj", .energy = 7000}, true, 0), 0);
}

TEST(HardProcess, RefusesWhatItDoesNotKnow) {
  const auto making = [](const TheorySpec& theory, const std::string& parameter = "alpha") {
    return [=] { HardProcess(theory, std::array{ParameterSpec{.name = parameter}}, {}); };
  };
  EXPECT_THAT(making({}), refuses("name a plug-in with --plugin"));
  EXPECT_THAT(making({"tth"}), refuses("'tth' is not built in"));
  EXPECT_THAT(making(thj, "alfa"), refuses("no parameter 'alfa'"));
  EXPECT_THAT(making({"thj", "CT99"}), refuses("the PDF set 'CT99' is not installed"));
  EXPECT_THAT(making({"thj", "CT99/x"}), refuses("SET/MEMBER"));
  EXPECT_THAT(making({.matrix_element = "thj", .energy = 200}), refuses("weigh 298 GeV"));
}

/// A plug-in for g g → X whose |M|² is its parameter.
struct Constant {
  double mass = 125;
  std::array<int, 3> pdg{21, 21, 25};
  unsmear_subprocess subprocess{pdg.data()};
  unsmear_parameter parameter{"c", 1};
  unsmear_plugin plugin{UNSMEAR_PLUGIN_ABI,
                        "constant",
                        1,
                        &mass,
                        1,
                        &subprocess,
                        1,
                        &parameter,
                        [](std::size_t points, const double*, std::size_t rows,
                           const double* values, double* out) -> const char* {
                          for (std::size_t i = 0; i < points * rows; ++i) out[i] = values[i % rows];
                          return values[0] == 7 ? "seven is too many" : nullptr;
                        }};

  [[nodiscard]] double at(double value, const std::string& name = "c") const {
    const std::array parameters{ParameterSpec{.name = "mine", .plugin_name = name}};
    double out = -1;
    HardProcess(MatrixElement(plugin), thj, parameters)
        .differential(std::array{mass, 0.0, 0.0, 0.0}, {&value, 1}, {&out, 1});
    return out;
  }
};

TEST(Plugin, OneParticleHasTheTextbookCrossSection) {
  // dσ/dy = π |M|² x₁f₁ x₂f₂ / m⁴, and the measure is dy / 2.
  double gluon = 0;
  PartonDensities(thj.pdf).evaluate(125 / 13000.0, 149, std::array{21}, {&gluon, 1});
  EXPECT_NEAR(Constant().at(3) / 2 / (pi * 3 * gluon * gluon / std::pow(125, 4)), 0.389379e12, 1e6);
}

TEST(Plugin, BadValuesAndDescriptionsAreRefused) {
  Constant constant;
  const auto at = [&](double value, const std::string& name = "c") {
    return [&constant, value, name] { return constant.at(value, name); };
  };
  EXPECT_THAT(at(-2), refuses("is negative (-2) for 21 21 > 25 at √ŝ = 125 GeV, c = -2"));
  EXPECT_THAT(at(std::nan("")), refuses("is NaN"));
  EXPECT_THAT(at(HUGE_VAL), refuses("is infinite"));
  EXPECT_THAT(at(7), refuses("failed: seven is too many"));
  EXPECT_THAT(at(1, "d"), refuses("no parameter 'd'"));
  constant.pdg[0] = 11;
  EXPECT_THAT(at(1), refuses("has no parton 11"));
  constant.parameter.fixed = "it is a law";
  EXPECT_THAT(at(1), refuses("cannot be changed: it is a law"));
  constant.plugin.n_subprocesses = 0;
  EXPECT_THAT(at(1), refuses("it has 0 subprocesses"));
  constant.plugin.abi = 99;
  EXPECT_THAT(at(1), refuses("ABI version 99"));
}

TEST(PartonDensities, ObeyTheSumRules) {
  const PartonDensities densities(thj.pdf);
  const std::array flavours{2, -2, 1, -1, 3, -3, 4, -4, 5, -5, 21, 22};
  constexpr int steps = 4000;
  constexpr double step = 20.0 / steps;
  double momentum = 0, up_valence = 0;
  for (int i = 0; i < steps; ++i) {
    const double x = std::exp(-(i + 0.5) * step);
    std::array<double, flavours.size()> xf{};
    densities.evaluate(x, 149, flavours, xf);
    for (const double value : xf) {
      ASSERT_GE(value, 0);
      momentum += x * value * step;
    }
    up_valence += (xf[0] - xf[1]) * step;
  }
  EXPECT_NEAR(momentum, 1, 0.01);
  EXPECT_NEAR(up_valence, 2, 0.03);
}

TEST(PartonDensities, AnInstalledSetEqualsTheBareGridAndBothAreSilent) {
  const Scratch folder;
  std::filesystem::create_directory(folder / "mine");
  std::filesystem::create_symlink(UNSMEAR_PYTHIA_GRIDS "/" + thj.pdf + "_0000.dat",
                                  folder / "mine/mine_0001.dat");
  write_file(
      folder / "mine/mine.info",
      "Format: lhagrid1\nDataVersion: 1\nNumMembers: 2\nOrderQCD: 0\n"
      "Flavors: [-6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6, 21, 22]\n"
      "AlphaS_Type: ipol\nAlphaS_OrderQCD: 0\nAlphaS_Qs: [1, 100]\nAlphaS_Vals: [0.5, 0.1]\n");
  ::setenv("LHAPDF_DATA_PATH", folder.path().c_str(), 1);
  const auto compare = [] {
    const PartonDensities installed("mine/1"), bare(thj.pdf);
    for (const double scale : {0.5, 149.0, 2e4}) {
      for (const double x : {1e-10, 0.013, 0.999}) {
        std::array<double, 3> one{}, other{};
        installed.evaluate(x, scale, std::array{2, 21, 22}, one);
        bare.evaluate(x, scale, std::array{2, 21, 22}, other);
        EXPECT_EQ(one, other);
      }
    }
  };
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  EXPECT_NO_THROW(compare());
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
  EXPECT_THAT([] { PartonDensities("mine/5"); }, refuses("has no member 5"));
  ::unsetenv("LHAPDF_DATA_PATH");
}

}  // namespace
}  // namespace unsmear::test
