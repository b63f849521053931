#include <algorithm>
#include <numbers>
#include <numeric>
#include <thread>

#include "program.hpp"
#include "support/cross_sections.hpp"
#include "unsmear/physics/integrator.hpp"
#include "unsmear/physics/matrix_element.hpp"
#include "unsmear/physics/parton_densities.hpp"

namespace unsmear::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != text.npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// A folder with the shape and the traps of MadGraph's output: one class name, a singleton,
// printing, static variables, and a filter that drops the helicities which vanish in the first
// call. For a quark of flavour Q and energy E, |M|² = Q (left² E + right² E²).

constexpr const char* param_card = R"(# A comment
Block MASS # masses
   23 9.1d+01 # MZ
   24 8.0e+01 # w+ : derived
   25 1.25e+02
BLOCK Mix
  1 1 2.0e-01
  1 2 0.0e+00
DECAY 23 2.5
   1.0 2 13 -13
DECAY 25 Auto
)";

constexpr const char* model_header = R"(#ifndef Parameters_toy_H
#define Parameters_toy_H
#include "read_slha.h"
using namespace std;
class Parameters_toy {
 public:
  static Parameters_toy * getInstance();
  double ZERO, mz, mh, left, right, couplings[2];
  void setIndependentParameters(SLHAReader& slha);
  void setIndependentCouplings();
  void printIndependentParameters();
};
#endif
)";

constexpr const char* model_source = R"(#include <cstdio>
#include "Parameters_toy.h"
Parameters_toy * Parameters_toy::getInstance() { static Parameters_toy one; return &one; }
void Parameters_toy::setIndependentParameters(SLHAReader& slha) {
  ZERO = 0;
  mz = slha.get_block_entry("mass", 23, 1.);
  mh = slha.get_block_entry("MASS", 25, 1.);
  left = slha.get_block_entry("mix", vector<int>{1, 1}, 1.);
  right = slha.get_block_entry("mix", vector<int>{1, 2}, 1.);
}
void Parameters_toy::setIndependentCouplings() { couplings[0] = left; couplings[1] = right; }
void Parameters_toy::printIndependentParameters() { puts("noise"); }
)";

constexpr const char* process_header = R"(#ifndef MG5_Sigma_toy_H
#define MG5_Sigma_toy_H
#include "Parameters_toy.h"
class CPPProcess {
 public:
  void initProc(string card);
  void sigmaKin();
  double sigmaHat();
  const vector<double> & getMasses() const {return mME;}
  void setMomenta(vector < double * > & momenta){p = momenta;}
  void setInitial(int a, int b){id1 = a; id2 = b;}
  static const int ninitial = 2;
  static const int nexternal = 4;
 private:
  double matrix_element[2];
  Parameters_toy * pars;
  vector<double> mME;
  vector<double*> p;
  int id1, id2;
};
#endif
)";

constexpr const char* process_source = R"(#include "CPPProcess.h"
// Process: @light @light~ > z h WEIGHTED<=4 @1
// Process: @heavy @heavy~ > z h WEIGHTED<=4 @1
void CPPProcess::initProc(string card) {
  pars = Parameters_toy::getInstance();
  SLHAReader slha(card);
  pars->setIndependentParameters(slha);
  pars->setIndependentCouplings();
  pars->printIndependentParameters();
  for (double mass : {pars->ZERO, pars->ZERO, pars->mz, pars->mh}) mME.push_back(mass);
}
void CPPProcess::sigmaKin() {
  static bool goodhel[2];
  static int ntry = 0;
  static volatile double term;
  ++ntry;
  for (int beam = 0; beam < 2; ++beam) {
    matrix_element[beam] = 0;
    for (int hel = 0; hel < 2; ++hel) {
      if (!goodhel[hel] && ntry > 1) continue;
      term = @Q * pow(pars->couplings[hel], 2) * pow(p[beam][0], hel + 1);
      if (term != 0) goodhel[hel] = true;
      matrix_element[beam] += term;
    }
  }
}
double CPPProcess::sigmaHat() {
  if(id1 == @Q && id2 == -@Q) return matrix_element[0];
  if(id1 == @H && id2 == -@H) return matrix_element[0];
  if(id1 == -@Q && id2 == @Q) return matrix_element[1];
  if(id1 == -@H && id2 == @H) return matrix_element[1];
  return 0;
}
)";

class Plugin : public Program {
 protected:
  /// Writes the folder `name`, with `from` replaced by `to` in every file.
  void write_madgraph(const std::string& name, const std::string& from = "@none",
                      const std::string& to = "") const {
    const auto put = [&](const std::string& file, const std::string& text) {
      const auto path = folder.path() / name / file;
      create_directories(path.parent_path());
      write_file(path, replaced(text, from, to));
    };
    put("Cards/param_card.dat", param_card);
    put("src/Parameters_toy.h", model_header);
    put("src/Parameters_toy.cc", model_source);
    for (const int flavour : {1, 2}) {
      auto source = replaced(process_source, "@Q", std::to_string(flavour));
      source = replaced(source, "@H", std::to_string(flavour + 2));
      source = replaced(source, "@light", flavour == 1 ? "d" : "u");
      source = replaced(source, "@heavy", flavour == 1 ? "s" : "c");
      put(formatted("SubProcesses/P{}_Sigma_toy/CPPProcess.h", flavour), process_header);
      put(formatted("SubProcesses/P{}_Sigma_toy/CPPProcess.cc", flavour), source);
    }
  }

  /// Compiles the example as `name`, with `from` replaced by `to`.
  void compile_example(const std::string& name, const std::string& from = "@none",
                       const std::string& to = "") const {
    write_file(folder / "example.c",
               replaced(read_file(example("plugin/contact.c"), "example", 1 << 20), from, to));
    const auto outcome = shell(formatted(
        "PATH='{}':$PATH; test -e package || cmake --install '{}' --prefix package &&\n"
        "gcc -std=c99 -pedantic -Wall -Wextra -Werror -shared -fPIC -I package/include example.c "
        "-o {}",
        UNSMEAR_TOOLS, UNSMEAR_BUILD, name));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }
};

TEST_F(Plugin, MadGraphsOutputIsRightOnTwoThreadsAtAnyCouplings) {
  write_madgraph("it's $(here)");
  const auto outcome = succeed(R"sh(plugin "it's \$(here)" -o toy.so)sh");
  EXPECT_EQ(outcome.out, "");
  for (const char* words : {"masses of 91, 125 GeV", "-4 4 > 23 25", "mix.1.1 = 0.2\n",
                            "does not read it: mass.24, decay.23"}) {
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }
  std::filesystem::remove_all(folder / "it's $(here)");
  EXPECT_EQ(folder.files(), 1);

  const auto toy = MatrixElement::load(folder / "toy.so");
  ASSERT_EQ(toy.subprocesses().size(), 8);
  EXPECT_THAT(toy.subprocesses()[0].colours, ElementsAre(501, 0, 0, 501, 0, 0, 0, 0));
  const auto check = [&](double left) {
    // The first row has no right-handed coupling.
    const std::array<double, 12> values{91, 80, 125, left, 0, 2.5, 91, 80, 125, 0.5, left, 2.5};
    std::array<double, 16> momenta{}, out{};
    for (int i = 0; i < 20'000; ++i) {
      momenta[0] = 100 + i;
      momenta[4] = 300 * left;
      toy.evaluate(momenta, 2, values, out);
      for (std::size_t k = 0; k < out.size(); ++k) {
        const int first = toy.subprocesses()[k % 8].pdg[0];
        const double e = momenta[first > 0 ? 0 : 4], l = values[k / 8 * 6 + 3],
                     r = values[k / 8 * 6 + 4];
        ASSERT_NEAR(out[k] / (l * l * e + r * r * e * e), 2 - std::abs(first) % 2, 1e-12);
      }
    }
  };
  {
    const std::jthread other(check, 0.7);
    check(0.3);
  }

  const auto varying = [&](const std::string& name) {
    return [this, name] {
      HardProcess({}, std::array{ParameterSpec{.name = "x", .plugin_name = name}},
                  folder / "toy.so");
    };
  };
  EXPECT_NO_THROW(varying("mix.1.2")());
  EXPECT_THAT(varying("mix.1.3"), refuses("no parameter 'mix.1.3'"));
  EXPECT_THAT(varying("mass.25"), refuses("it sets the mass of an external particle"));
  EXPECT_THAT(varying("mass.24"), refuses("the model does not read it"));
}

TEST_F(Plugin, AHelicityIsThatOfThePartonicFrame) {
  // The quark current squared, for a Z with the longitudinal polarisation ε = (|p|, E p̂) / m.
  const std::string amplitude = R"(
      const double* z = p[2];
      const double size = sqrt(z[1] * z[1] + z[2] * z[2] + z[3] * z[3]);
      const auto dot = [&](double* q) { return (size * q[0] - z[0] * z[3] * q[3] / size) / 91; };
      term = (2 * dot(p[0]) * dot(p[1]) + p[0][0] * p[1][0] - p[0][3] * p[1][3]) / 2; //)";
  write_madgraph("mg", "term = ", amplitude);
  for (const auto& process : std::filesystem::directory_iterator(folder / "mg/SubProcesses")) {
    const auto path = process.path() / "CPPProcess.cc";
    write_file(path, replaced(read_file(path, "source", 1 << 20), "> z h", "> z{0} h"));
  }
  // The loader would replace $LIB.
  std::filesystem::create_directory(folder / "a #! [$LIB]?");
  const auto outcome =
      shell("export TMPDIR='a #! [$LIB]?'; unsmear plugin mg -o \"$TMPDIR/toy.so\"");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto toy = MatrixElement::load(folder / "a #! [$LIB]?/toy.so");

  constexpr double p = 120;
  const double z_energy = std::hypot(p, 91), h_energy = std::hypot(p, 125);
  const double beam = (z_energy + h_energy) / 2;
  for (const double angle : {0.3, 1.2, 2.5}) {
    const double pt = p * std::sin(angle), pz = p * std::cos(angle);
    for (const double rapidity : {0.0, 0.8, -3.0}) {
      std::vector<double> momenta, out(8);
      for (const auto& [e, x, z] : {std::array{beam, 0.0, beam},
                                    {beam, 0.0, -beam},
                                    {z_energy, pt, pz},
                                    {h_energy, -pt, -pz}}) {
        const double c = std::cosh(rapidity), s = std::sinh(rapidity);
        momenta.insert(momenta.end(), {c * e + s * z, x, 0, c * z + s * e});
      }
      toy.evaluate(momenta, 1, std::array<double, 6>{91, 80, 125, 0.2, 0, 2.5}, out);
      // Longitudinal Z H production goes as ŝ E² sin² θ / 2 m², in the partonic frame.
      const double expected = 2 * std::pow(beam * z_energy * std::sin(angle) / 91, 2);
      EXPECT_THAT(out, testing::Each(testing::DoubleNear(expected, 1e-9 * expected)));
    }
  }
}

TEST_F(Plugin, RefusesAFolderThatCannotWork) {
  expect_refused("plugin nowhere -o toy.so", "'nowhere' is not a folder");
  expect_refused("plugin . -o toy.so", "output standalone_cpp");
  write_madgraph("mg");
  expect_refused("plugin mg -o mg/Cards/param_card.dat", "would replace the input");
  for (const auto& [from, to, words] : std::vector<std::array<std::string, 3>>{
           {"ninitial = 2", "ninitial = 1", "a decay"},
           {"ZERO = 0;", "ZERO = nil;", "does not compile: src/Parameters_toy.cc:5"},
           {"25 1.25e+02", "25 scan:[1,2]", "the model needs mass.25"},
           {"term = 2 *", "term = -2 *", "is negative"},
           {"ZERO = 0;", "ZERO = 4.7;", "an incoming parton has a mass"}}) {
    write_madgraph("mg", from, to);
    expect_refused("plugin mg -o toy.so", words);
  }
}

TEST_F(Plugin, TheExampleHasItsTextbookCrossSection) {
  compile_example("contact.so");
  constexpr double lambda = 5000, energy = 13000, pt_min = 300;
  const TheorySpec theory{.scale = 500};
  const HardProcess process(theory, std::array{ParameterSpec{.name = "lambda"}},
                            folder / "contact.so");
  const Integrator integrator(process, std::array{lambda}, {{pt_min}, {}});
  const auto [value, error] = cross_sections(integrator, std::array{lambda}, 300'000, Random(1))[0];

  // dσ̂/dc = π ŝ (1 + c)² / (24 Λ⁴), for c² < 1 − 4 pT²/ŝ.
  const PartonDensities densities(theory.pdf);
  constexpr int steps = 600;
  constexpr double step = 6.5 / steps;
  std::vector<std::array<double, 4>> xf(steps);
  const auto x = [](int i) { return std::exp(-(i + 0.5) * step); };
  for (int i = 0; i < steps; ++i) densities.evaluate(x(i), 500, std::array{1, 2, -1, -2}, xf[i]);
  double expected = 0;
  for (int i = 0; i < steps; ++i) {
    for (int k = 0; k < steps; ++k) {
      const double s = x(i) * x(k) * energy * energy;
      const double c = std::sqrt(std::max(0.0, 1 - 4 * pt_min * pt_min / s));
      expected += 2 * (xf[i][0] * xf[k][2] + xf[i][1] * xf[k][3]) * s * (2 * c + 2 * c * c * c / 3);
    }
  }
  expected *= step * step * std::numbers::pi / (24 * std::pow(lambda, 4)) * 0.389379e12;
  EXPECT_NEAR(value, expected, 4 * error);
  EXPECT_LT(error, 0.004 * expected);
}

TEST_F(Plugin, WhatIsNoPluginIsRefused) {
  const auto loading = [&](const std::string& name) {
    return [this, name] { MatrixElement::load(folder / name); };
  };
  compile_example("old.so", ".abi = UNSMEAR_PLUGIN_ABI", ".abi = 0");
  compile_example("other.so", "unsmear_matrix_element", "something_else");
  EXPECT_THAT(loading("old.so"), refuses("it has ABI version 0"));
  EXPECT_THAT(loading("other.so"), refuses("does not define unsmear_matrix_element"));
  EXPECT_THAT(loading("example.c"), refuses("is not a plug-in"));
  EXPECT_THAT(loading("package"), refuses("'unsmear plugin' makes one"));
  EXPECT_THAT(loading("missing.so"), refuses("cannot read the plug-in"));
}

TEST_F(Plugin, SimulateDrawsItsEvents) {
  if (!std::filesystem::exists(UNSMEAR_BUILD "/libexec/unsmear-simulate")) {
    GTEST_SKIP() << "UNSMEAR_SIMULATE is off";
  }
  compile_example("contact.so");
  const auto command = "simulate " + example("plugin/contact.toml") + " -n 60 -o out.h5";
  expect_refused(command, "name a plug-in with --plugin");
  expect_refused(command + " --plugin contact.so --set parameters.lambda=-1",
                 "lambda must be positive");
  expect_refused(command + " --plugin contact.so --set generator_cuts.0.pt_min=0", "all massless");
  succeed(command + " --plugin contact.so");
  EXPECT_THAT(column("out.h5", "lambda").values, testing::Each(20000));
  const auto hard = column("out.h5", "hard");
  for (std::size_t event = 0; event < hard.events(); ++event) {
    ASSERT_GT(std::hypot(hard.event(event)[1], hard.event(event)[2]), 200);
  }
  EXPECT_GT(std::ranges::count(column("out.h5", "flags").values, 0), 30);

  // No light parton goes out, yet no emission is harder than the scale. Status 43 marks them.
  succeed(command +
          " --plugin contact.so --set theory.scale=15 --set pythia.HadronLevel:all=false "
          "--set 'truth.emitted=pt(record[abs(record.status) == 43])'");
  const auto emitted = column("out.h5", "emitted").values;
  EXPECT_GT(std::ranges::count_if(emitted, [](double pt) { return pt > 7; }), 10);
  EXPECT_THAT(emitted, testing::Each(testing::Lt(25)));
}

}  // namespace
}  // namespace unsmear::test
