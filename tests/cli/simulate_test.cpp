#include <algorithm>
#include <numbers>
#include <set>

#include "program.hpp"
#include "unsmear/base/four_vector.hpp"

namespace unsmear::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

FourVector particle(const Column& column, std::size_t event, std::size_t item) {
  return FourVector::load(&column.event(event)[4 * item]);
}

/// The number that follows `words`.
double number_after(const std::string& text, const std::string& words) {
  return std::stod(text.substr(text.find(words) + words.size()));
}

class Simulate : public Program {
 protected:
  void SetUp() override {
    const auto build = std::filesystem::path(UNSMEAR_PROGRAM).parent_path().parent_path();
    if (!exists(build / "libexec/unsmear-simulate")) GTEST_SKIP() << "UNSMEAR_SIMULATE is off";
  }

  static std::string card(const std::string& name) {
    return "simulate " + example("simulate/" + name + ".toml");
  }

  const std::string zw = card("zw");
};

TEST_F(Simulate, PairsTruthAndRecoWhateverTheWorkersAndPrecuts) {
  const auto outcome = succeed(zw + " -n 2100 -o all.h5 --threads 3");
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 6) << outcome.err;
  EXPECT_NEAR(number_after(outcome.err, "cross section: "), 1.17, 0.05);
  EXPECT_EQ(folder.files(), 1);

  const auto parton = column("all.h5", "parton"), detector = column("all.h5", "detector");
  const auto pid = column("all.h5", "parton_pid"), flags = column("all.h5", "flags");
  ASSERT_EQ(flags.events(), 2100);
  std::vector<std::size_t> selected;
  std::vector<double> z_mass, w_mass, jets_mass, lepton_shift;
  for (std::size_t event = 0; event < flags.events(); ++event) {
    const auto z = particle(parton, event, 0) + particle(parton, event, 1);
    const auto w = particle(parton, event, 2) + particle(parton, event, 3);
    ASSERT_LT((z + w).pt(), 1e-3);
    ASSERT_GE(particle(parton, event, 2).pt(), particle(parton, event, 3).pt() - 1e-4);
    ASSERT_THAT(pid.event(event)[0], testing::AnyOf(11, 13));
    z_mass.push_back(z.mass());
    w_mass.push_back(w.mass());
    if (flags.values[event] != 0) {
      ASSERT_EQ(std::ranges::count(detector.event(event), 0), 16);
      continue;
    }
    selected.push_back(event);
    ASSERT_GT(particle(detector, event, 3).pt(), 25);
    jets_mass.push_back((particle(detector, event, 2) + particle(detector, event, 3)).mass());
    lepton_shift.push_back(delta_r(particle(parton, event, 0), particle(detector, event, 0)));
  }
  EXPECT_NEAR(median(z_mass), 91.19, 0.2);
  EXPECT_NEAR(median(w_mass), 80.39, 0.2);
  EXPECT_NEAR(median(jets_mass), 76.5, 4);
  EXPECT_LT(median(lepton_shift), 0.03);
  EXPECT_NEAR(static_cast<double>(selected.size()) / 2100, 0.103, 0.025);
  const auto energies = column("all.h5", "parton").values;
  EXPECT_GT(std::set(energies.begin(), energies.end()).size(), 0.99 * 16 * 2100);

  selected.resize(150);
  succeed(zw + " -n 150 -o selected.root --threads 1 --set keep_failed=false");
  EXPECT_EQ(column("selected.root", "detector").values, detector.take(selected).values);
  EXPECT_EQ(column("selected.root", "parton").values, parton.take(selected).values);

  succeed(zw + " -n 20 -o other.h5 --seed 2");
  const auto other = column("other.h5", "parton");
  for (std::size_t event = 0; event < other.events(); ++event) {
    EXPECT_EQ(std::ranges::count(energies, other.event(event)[0]), 0);
  }
}

TEST_F(Simulate, MuonPairsHaveTheCrossSectionOfQed) {
  write_file(folder / "card.toml", R"toml(
    keep_failed = false
    delphes.card = "ATLAS"
    precuts.central = "all(abs(pz(hard) / p(hard))[hard.status == 1] < 0.5)"
    truth.muons = "hard[hard.status == 1]"
    [pythia]
    "Beams:idA" = 11
    "Beams:idB" = -11
    "Beams:eCM" = 30
    "PDF:lepton" = false
    "WeakSingleBoson:ffbar2gmZ" = true
    "WeakZ0:gmZmode" = 1
    "SigmaProcess:alphaEMorder" = 0
    "23:onMode" = false
    "23:onIfAny" = 13)toml");
  const auto log = succeed("simulate card.toml -n 4000 -o out.parquet").err;
  // σ = 4π α² / 3s, and dσ/d cos θ ∝ 1 + cos² θ puts 13/32 of it within |cos θ| < 1/2.
  const double sigma = 4 * std::numbers::pi / (3 * 137.036 * 137.036 * 900) * 0.38938e9;
  EXPECT_NEAR(number_after(log, "cross section: ") / sigma, 1, 0.002);
  EXPECT_NEAR(number_after(log, "generated, ") / sigma, 13.0 / 32, 0.02);
}

TEST_F(Simulate, ShowersEachEventOfAnLheFileOnce) {
  // u ū → μ⁻ μ⁺ at rest, with an energy that numbers the events and every fourth weight negative.
  std::string file = "<LesHouchesEvents version=\"1.0\">\n<init>\n";
  file += "2212 2212 7000 7000 0 0 0 0 -4 1\n2 0 3 1\n</init>\n";
  constexpr int events = 1100;
  for (int i = 0; i < events; ++i) {
    file += formatted(
        "<event>\n4 1 {1} 0.9D+02 0.0078 0.12\n"
        "2 -1 0 0 501 0 0.1-101 0 {0} {0} 0 0 9\n-2 -1 0 0 0 501 0 0 -{0} {0} 0 0 9\n"
        "13 1 1 2 0 0 {0} 0 0 {0} 0 0 9\n-13 1 1 2 0 0 -{0} 0 0 {0} 0 0 9\n</event>\n",
        40 + i / 8.0, i % 4 == 0 ? -1 : 3);
  }
  write_file(folder / "cut.lhe", file);
  write_file(folder / "in.lhe", file + "</LesHouchesEvents>\n");
  write_file(folder / "card.toml", R"toml(
    lhe = "in.lhe.gz"
    pythia = { "PartonLevel:MPI" = false, "HadronLevel:all" = false }
    delphes.card = "ATLAS"
    truth.energy = "energy(hard[hard.pid == 13][0])")toml");
  const auto outcome =
      shell("gzip in.lhe; unsmear simulate card.toml -n 5000 -o out.h5 --threads 2");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("give only 1100 of the 5000 rows"));
  EXPECT_NEAR(number_after(outcome.err, "cross section: "), 2, 1e-3);
  const auto energy = column("out.h5", "energy").values, weight = column("out.h5", "weight").values;
  ASSERT_EQ(energy.size(), events);
  for (int i = 0; i < events; ++i) {
    ASSERT_NEAR(energy[i], 40 + i / 8.0, 0.01);
    ASSERT_EQ(weight[i], i % 4 == 0 ? -1 : 3);
  }
  expect_refused("simulate card.toml -n 1 -o x.h5 --set lhe=cut.lhe", "truncated");
  std::filesystem::create_symlink("in.lhe.gz", folder / "link.h5");
  expect_refused("simulate card.toml -n 1 -o link.h5", "would replace the input");
}

TEST_F(Simulate, ResumesAfterAnInterruptADeadWorkerAndAKill) {
  const auto command = zw + " -n 4500 --threads 1 -o ";
  const auto outcome = shell(formatted(R"sh(
    size() {{ stat -c %s out.h5.checkpoint 2>/dev/null || echo 0; }}
    child() {{ for file in $(grep -ls "(unsmear-simulat) [^Z] $1 " /proc/[0-9]*/stat); do basename ${{file%/stat}}; done; }}
    alive() {{ grep -qs '(unsmear-simulat) [^Z]' /proc/$1/stat; }}
    # Runs until one more chunk is saved and the next is under way.
    start() {{
      before=$(size); unsmear {} out.h5 --resume & job=$!; worker=
      for i in $(seq 3000); do
        test $(size) -gt $((before + 100000)) && server=$(child $job) && worker=$(child $server)
        test -n "$worker" && break; sleep 0.02
      done
    }}
    end() {{
      wait $job; echo status $?
      for i in $(seq 20); do alive $server || alive $worker || break; sleep 0.01; done
      if alive $server || alive $worker; then echo a worker lives on; fi
      if test -e out.h5; then echo there is an output; fi
    }}
    start; kill -INT $job; end
    start; kill -KILL $worker; end
    start; kill -KILL $job; end)sh",
                                       command));
  EXPECT_EQ(outcome.out, "status 1\nstatus 1\nstatus 137\n");
  EXPECT_THAT(outcome.err, HasSubstr("add --resume to go on"));
  EXPECT_THAT(outcome.err, HasSubstr("error: a worker was killed by signal 9"));
  expect_refused(command + "out.h5 --resume --seed 5", "cannot resume");
  EXPECT_GE(number_after(succeed(command + "out.h5 --resume").err, "which holds "), 3);
  succeed(zw + " -n 4500 --threads 2 -o whole.h5");
  for (const char* name : {"parton", "detector", "flags"}) {
    EXPECT_EQ(column("out.h5", name).values, column("whole.h5", name).values);
  }
  EXPECT_EQ(folder.files(), 2);
}

TEST_F(Simulate, RefusesWhatPythiaOrDelphesWouldPassOver) {
  for (const auto& [setting, words] : std::vector<std::pair<std::string, std::string>>{
           {"pythia.PartonLevel:IRS=on", "did you mean 'PartonLevel:ISR'"},
           {"pythia.PartonLevel:ISR=onn", "'onn' is not on or off"},
           {"pythia.24:mass=85", "no such particle, decay channel or property"},
           {"pythia.TimeShower:alphaSvalue=3", "does not allow the value 3"},
           {"pythia.WeakDoubleBoson:ffbar2ZW=off", "Pythia cannot start"},
           {"delphes.FastJetFinder.ParameterQ=1", "no parameter 'FastJetFinder::ParameterQ'"},
           {"define.jets=Jets", "did you mean 'Jet'"},
           {"'selection.jets=pt(Jet) > 1'", "one condition for each event"}}) {
    expect_refused(zw + " -n 1 -o out.h5 --set " + setting, words);
  }
}

TEST_F(Simulate, DrawsHardEventsFromAMatrixElement) {
  const auto outcome = succeed(card("thj_lep") + " -n 1010 -o lep.h5 --threads 2");
  EXPECT_NEAR(number_after(outcome.err, "cross section: "), 0.2232, 0.025);
  EXPECT_THAT(outcome.err, HasSubstr("above the unweighting bound"));
  const auto hard = column("lep.h5", "hard"), reco = column("lep.h5", "reco");
  const auto alpha = column("lep.h5", "alpha").values,
             selected = column("lep.h5", "selected").values;
  std::vector<double> photons_mass, photons_shift;
  for (std::size_t event = 0; event < 1010; ++event) {
    const auto top = particle(hard, event, 0), higgs = particle(hard, event, 1);
    ASSERT_NEAR(top.mass(), 173, 0.1);
    ASSERT_LT((top + higgs + particle(hard, event, 2)).pt(), 1e-3);
    if (selected[event] == 0) continue;
    const auto photons = particle(reco, event, 0) + particle(reco, event, 1);
    photons_mass.push_back(photons.mass());
    photons_shift.push_back(delta_r(photons, higgs));
  }
  EXPECT_NEAR(static_cast<double>(photons_mass.size()) / 1010, 0.279, 0.05);
  EXPECT_NEAR(median(photons_mass), 125, 0.5);
  EXPECT_LT(median(photons_shift), 0.05);
  EXPECT_NEAR(std::ranges::count_if(alpha, [](double a) { return std::abs(a) < 90; }), 505, 60);

  succeed(card("thj_lep") + " -n 30 -o few.h5 --threads 1");
  EXPECT_TRUE(
      std::ranges::equal(column("few.h5", "reco").values, std::span(reco.values).first(30 * 20)));

  const auto fixed = succeed(card("thj_isr") + " -n 100 -o isr.h5 --set parameters.alpha=90");
  EXPECT_NEAR(number_after(fixed.err, "cross section: "), 0.1687, 0.012);
  EXPECT_THAT(column("isr.h5", "alpha").values, testing::Each(90));
  EXPECT_THAT(column("isr.h5", "n_jets").values, testing::Each(testing::AnyOf(0, 3, 4, 5)));

  for (const auto& [setting, words] : std::vector<std::pair<std::string, std::string>>{
           {"theory.pdf=CT99", "'CT99' is not installed"},
           {"pythia.Beams:eCM=14000", "theory.energy"},
           {"generator_cuts.3.pt_min=20", "numbered from 0 to 2"}}) {
    expect_refused(card("thj_lep") + " -n 1 -o out.h5 --set " + setting, words);
  }
  expect_refused(zw + " -n 1 -o out.h5 --plugin lep.h5", "needs a card with [theory]");
}

// Pythia itself moves a top's decay products along with it, before they radiate.
TEST_F(Simulate, ThePartonLevelRecoilsAsInPythiasRecord) {
  succeed(card("tt_lj") +
          " -n 20 -o out.h5 --threads 1 --set pythia.Beams:frameType=2 --set pythia.Beams:eB=3000 "
          "--set 'truth.tops=merge(record.last[record.pid == 6][0], "
          "record.last[record.pid == -6][0])' --set 'truth.quark=record[record.pid == 5 and "
          "record.mother == 6][:1]' --set 'truth.before=hard[hard.pid == 6]'");
  const auto parton = column("out.h5", "parton"), tops = column("out.h5", "tops");
  const auto quark = column("out.h5", "quark"), before = column("out.h5", "before");
  std::vector<double> recoils;
  for (std::size_t event = 0; event < parton.events(); ++event) {
    const auto gap = [](const FourVector& a, const FourVector& b) {
      return (a - b).momentum().norm();
    };
    for (const std::size_t top : {0, 1}) {
      const auto w = particle(parton, event, 3 * top + 1) + particle(parton, event, 3 * top + 2);
      EXPECT_LT(gap(w + particle(parton, event, 3 * top), particle(tops, event, top)), 0.01);
      EXPECT_NEAR(w.mass(), 80, 50);
    }
    EXPECT_LT(gap(particle(parton, event, 0), particle(quark, event, 0)), 0.01);
    recoils.push_back(gap(particle(tops, event, 0), particle(before, event, 0)));
  }
  EXPECT_GT(median(recoils), 10);

  for (const auto& [name, jets] : {std::pair{"tt_ll", 2}, {"tt_had", 6}}) {
    succeed(card(name) + " -n 5 -o out.h5 --threads 1");
    for (std::size_t event = 0; event < 5; ++event) {
      EXPECT_FALSE(particle(column("out.h5", "jets"), event, jets - 1).is_absent());
      EXPECT_FALSE(particle(column("out.h5", "parton"), event, 5).is_absent());
    }
  }
}

TEST_F(Simulate, TheOtherCardsGiveTheirPhysics) {
  const auto median_mass = [&](const std::string& name, std::size_t first, std::size_t last) {
    succeed(card(name) + " -n 100 -o out.h5");
    const auto parton = column("out.h5", "parton");
    std::vector<double> masses;
    for (std::size_t event = 0; event < parton.events(); ++event) {
      FourVector sum;
      for (std::size_t item = first; item <= last; ++item) sum += particle(parton, event, item);
      masses.push_back(sum.mass());
    }
    return median(masses);
  };
  EXPECT_NEAR(median_mass("zw_shifted", 2, 3), 85, 1);
  EXPECT_NEAR(median_mass("zw_wprime", 0, 3), 1300, 10);
  EXPECT_NEAR(median_mass("z_jets", 0, 1), 91.2, 1);
  EXPECT_NEAR(median_mass("zw_isr", 2, 3), 80.4, 1);
  const auto detector = column("out.h5", "detector"), jets = column("out.h5", "n_jets");
  for (std::size_t event = 0; event < jets.events(); ++event) {
    for (std::size_t jet = 0; jet < 4; ++jet) {
      EXPECT_EQ(particle(detector, event, 2 + jet).is_absent(), jet >= jets.values[event]);
    }
  }

  succeed(card("wtag_w") + " -n 60 -o w.csv --threads 1");
  succeed(card("wtag_qcd") + " -n 60 -o qcd.csv --threads 1");
  EXPECT_NEAR(median(column("w.csv", "mass").values), 83, 7);
  EXPECT_LT(median(column("w.csv", "d2").values), median(column("qcd.csv", "d2").values));
  EXPECT_THAT((std::array{median(column("w.csv", "label").values),
                          median(column("qcd.csv", "label").values)}),
              ElementsAre(1, 0));
}

}  // namespace
}  // namespace unsmear::test
