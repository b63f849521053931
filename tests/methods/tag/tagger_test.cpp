#include <cmath>
#include <functional>

#include "support/scratch.hpp"
#include "unsmear/base/normal.hpp"
#include "unsmear/runtime/model_file.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/tag/evaluation.hpp"
#include "unsmear/tag/planing.hpp"
#include "unsmear/tag/scoring.hpp"
#include "unsmear/tag/tagger_training.hpp"

namespace unsmear::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr double separation = 1.5;

/// The background's mass falls, and the signal's peaks, on a scale of 10⁵. `x` is a hidden normal
/// number, higher by `separation` for signal, which the mass and a discrete `era` shift and
/// stretch. The best tagger that sculpts neither cuts on that number, and has the rejection
/// `ideal`.
Dataset toy(std::size_t count, std::uint64_t seed) {
  Dataset events = labelled_dataset({});
  for (const char* name : {"mass", "era", "x", "constant"})
    events.reco.schema.add(name, Slot::Kind::number, 1);
  Random random(seed);
  for (std::size_t i = 0; i < count; ++i) {
    const bool is_signal = i % 3 == 0;
    const double mass = is_signal ? 1 + 0.25 * random.normal() : -std::log(random.uniform());
    const auto era = static_cast<double>(random.below(3));
    const double hidden = random.normal() + (is_signal ? separation : 0);
    events.reco.values.insert(events.reco.values.end(),
                              {1e5 * mass, era, hidden * (1 + 0.2 * mass) + mass - era / 2, 7});
    events.truth.values.push_back(is_signal ? 1 : 0);
    events.weights.push_back(1);
  }
  return events;
}

const double ideal = 1 / normal_cdf(-separation);

TaggerAnalysis card(TaggerSpec tagger) {
  Analysis analysis{.task = Task::tag};
  for (const char* name : {"mass", "era", "x", "constant"}) analysis.reco.push_back({name, name});
  analysis.network.hidden = {16, 16};
  if (tagger.protect.empty()) tagger.protect = {"mass"};
  return {analysis, tagger};
}

class Tagging : public testing::Test {
 protected:
  Tagger train(const TaggerAnalysis& analysis, const Dataset& events, FitOptions options = {}) {
    options.monitor.warn = [&](const std::string& warning) { warnings.push_back(warning); };
    return Tagger(TaggerTraining(analysis, events, options).train(analysis.tagger));
  }

  static TaggerResult judged(const Tagger& tagger) {
    static const Dataset test = toy(30000, 99);
    TaggerEvaluation evaluation(TaggerAnalysis(tagger.parts().analysis), test);
    evaluation.add("toy", tagger, scores_of(tagger.tag_rows(test.reco.values)));
    return std::move(evaluation).finish(false).taggers.front();
  }

  std::vector<std::string> warnings;
};

TEST_F(Tagging, APlainTaggerSculptsAndSoDoesOneWithoutTheMass) {
  for (const auto method : {TagMethod::plain, TagMethod::drop}) {
    const auto result = judged(train(card({method}), toy(6000, 1)));
    EXPECT_EQ(result.outcome, CheckOutcome::failed);
    EXPECT_GT(result.cut.sculpting[0].ratio(), 20);
    EXPECT_GT(result.dependence[0].distance, 10 * result.dependence[0].distance_by_chance);
  }
}

TEST_F(Tagging, DroppedAndHiddenInputsDoNotChangeTheScore) {
  auto analysis = card({.method = TagMethod::drop, .hide = {"era"}});
  analysis.training.steps = 20;
  const Tagger tagger = train(analysis, toy(3000, 1));
  const auto tagged =
      tagger.tag_rows(std::vector<double>{1e5, 0, 2, 7, 3e5, 2, 2, 7, 1e5, 0, 3, 7});
  EXPECT_EQ(tagged[0].score, tagged[1].score);
  EXPECT_NE(tagged[0].score, tagged[2].score);
}

TEST_F(Tagging, TheQuantileIsTheExactOneForAContinuousAndADiscreteVariable) {
  const Tagger tagger = train(card({.protect = {"mass", "era"}}), toy(30000, 1));
  const auto result = judged(tagger);
  EXPECT_EQ(result.outcome, CheckOutcome::passed);
  EXPECT_TRUE(result.verdict.passed) << result.verdict.summary;
  ASSERT_EQ(result.cut.sculpting.size(), 3);
  EXPECT_NEAR(result.cut.rejection().value, ideal, 0.12 * ideal);
  for (const auto& point : result.working_points) {
    EXPECT_NEAR(100 * point.cut.signal.value, point.percent, 2);
    EXPECT_NEAR(point.cut.background.value, 1 - point.cut.score, 0.015);
  }
  for (const double era : {0, 2}) {
    for (const double hidden : {0, 1}) {
      auto event = tagger.event();
      event.set("mass", 1e5)
          .set("era", era)
          .set("x", 1.2 * hidden + 1 - era / 2)
          .set("constant", 7);
      EXPECT_NEAR(tagger.tag(event).score, normal_cdf(hidden), 0.03);
    }
  }
  EXPECT_THAT(warnings, testing::IsEmpty());
}

// Some 60 training events pass the cut. The signal is a narrow spot, so its logit has an upper edge
// that lies far in the background's tail at one mass and near its bulk at another.
TEST_F(Tagging, TheQuantileIsFlatAtACutThatFewTrainingEventsPass) {
  const auto draw = [](std::size_t count, std::size_t signal, std::uint64_t seed) {
    Dataset events = toy(0, 0);
    Random random(seed);
    for (std::size_t i = 0; i < count; ++i) {
      const bool is_signal = i < signal;
      const double mass = is_signal ? 0.5 + 0.04 * random.normal() : random.uniform();
      const double a = random.normal(), b = random.normal();
      events.reco.values.insert(events.reco.values.end(),
                                {mass, is_signal ? 2.5 + 0.6 * a : 2 * mass - 1 + a,
                                 is_signal ? 1.5 + 0.6 * b : (0.7 + 0.6 * mass) * b, 7});
      events.truth.values.push_back(is_signal ? 1 : 0);
      events.weights.push_back(1);
    }
    return events;
  };
  const Tagger tagger = train(card({}), draw(40000, 10000, 1));
  const auto test = draw(500000, 0, 2);
  const auto tagged = tagger.tag_rows(test.reco.values);
  std::array<double, 5> efficiencies{};
  for (std::size_t i = 0; i < test.size(); ++i) {
    const auto bin = static_cast<std::size_t>(5 * test.reco.values[4 * i]);
    if (tagged[i].score > 0.998) efficiencies.at(bin) += 1e-5;
  }
  EXPECT_THAT(efficiencies, testing::Each(testing::DoubleNear(0.002, 0.0007)));
}

/// The inputs `era` and `x` from the class, a mass in [0, 1] and three standard normal numbers.
using InputsOf = std::function<std::array<double, 2>(bool, double, double, double, double)>;

/// The signal has a narrow peak at the mass 0.3, and the background is uniform.
Dataset peak_on_uniform(const InputsOf& inputs_of) {
  Dataset events = toy(0, 0);
  Random random(1);
  for (std::size_t i = 0; i < 70000; ++i) {
    const bool is_signal = i < 10000;
    const double mass = is_signal ? 0.3 + 0.03 * random.normal() : random.uniform();
    const double a = random.normal(), b = random.normal(), c = random.normal();
    const auto [era, x] = inputs_of(is_signal, mass, a, b, c);
    events.reco.values.insert(events.reco.values.end(), {mass, era, x, 7});
    events.truth.values.push_back(is_signal ? 1 : 0);
    events.weights.push_back(1);
  }
  return events;
}

/// The background's efficiency at five masses, over its mean, where the cut should keep `share`.
/// The first two normal numbers are drawn about 1.5, and weighted back.
std::vector<double> relative_efficiencies(const Tagger& tagger, const InputsOf& inputs_of,
                                          double share) {
  constexpr double shift = 1.5;
  std::vector<double> sums;
  for (const double mass : {0.1, 0.3, 0.5, 0.7, 0.9}) {
    Random random(2);
    std::vector<double> rows, weights;
    for (int i = 0; i < 10000; ++i) {
      const double a = shift + random.normal(), b = shift + random.normal();
      const auto [era, x] = inputs_of(false, mass, a, b, random.normal());
      rows.insert(rows.end(), {mass, era, x, 7});
      weights.push_back(std::exp(shift * (shift - a - b)));
    }
    const auto tagged = tagger.tag_rows(rows);
    double& sum = sums.emplace_back();
    for (std::size_t i = 0; i < tagged.size(); ++i) {
      if (tagged[i].score > 1 - share) sum += weights[i];
    }
  }
  const double mean = sum_of(sums) / 5;
  for (double& sum : sums) sum /= mean;
  return sums;
}

TEST_F(Tagging, TheQuantileIsFlatWhereASentinelIsCommonerAtLowMass) {
  const InputsOf inputs_of = [](bool is_signal, double mass, double a, double b, double c) {
    const bool is_missing = c < (is_signal ? -2 : 1.2 - 3 * mass);
    return std::array{is_missing ? -999 : a + (is_signal ? 2.5 : -mass), b + (is_signal ? 1.5 : 0)};
  };
  const auto stored = train(card({}), peak_on_uniform(inputs_of)).serialise();
  EXPECT_THAT(relative_efficiencies(Tagger::restore(ModelFile::parse(stored)), inputs_of, 0.003),
              testing::Each(testing::DoubleNear(1, 0.2)));
}

// Twenty training events pass the cut.
TEST_F(Tagging, TheQuantileIsFlatAtARejectionOf3000WhereACorrelationFollowsTheMass) {
  const InputsOf inputs_of = [](bool is_signal, double mass, double a, double b, double) {
    const double rho = is_signal ? 0 : 0.6 * std::tanh(4 * mass - 2), shift = is_signal ? 2 : 0;
    return std::array{a + shift, rho * a + std::sqrt(1 - rho * rho) * b + shift};
  };
  EXPECT_THAT(
      relative_efficiencies(train(card({}), peak_on_uniform(inputs_of)), inputs_of, 1 / 3000.0),
      testing::Each(testing::DoubleNear(1, 0.3)));
}

TEST_F(Tagging, ASentinelDoesNotHideTheValuesBesideIt) {
  auto events = toy(30000, 1);
  for (std::size_t e = 0; e < events.size(); e += 2) events.reco.values[4 * e + 2] = 9999;
  auto analysis = card({TagMethod::plain});
  analysis.training.steps = 1000;
  const Tagger tagger = Tagger::restore(ModelFile::parse(train(analysis, events).serialise()));
  // At a fixed mass and era the logit is linear in the hidden number, and a sentinel lacks that
  // term.
  const auto logit = [&](double x) {
    const auto tagged = tagger.tag_rows(std::vector<double>{1e5, 0, x, 7}).front();
    EXPECT_EQ(tagged.flags, 0);
    return std::log(tagged.score / (1 - tagged.score));
  };
  for (const double hidden : {0.0, 1.0, 2.5}) {
    EXPECT_NEAR(logit(1.2 * hidden + 1) - logit(9999), separation * (hidden - separation / 2), 0.5);
  }
}

// Half as many events again come with the weight −1, and as many to cancel them, at high x.
TEST_F(Tagging, NegativeWeightsCancel) {
  auto events = toy(18000, 1);
  for (const double weight : {1, -1}) {
    const auto extra = toy(9000, weight > 0 ? 2 : 3);
    for (const auto& [row, one] : class_rows(extra, false)) {
      std::copy_n(&extra.reco.values[4 * row], 4, std::back_inserter(events.reco.values));
      events.reco.values[events.reco.values.size() - 2] += 0.7;
      events.truth.values.push_back(0);
      events.weights.push_back(weight / 4);
    }
  }
  const auto result = judged(train(card({}), events));
  EXPECT_EQ(result.outcome, CheckOutcome::passed);
  const auto& half = result.working_points[1].cut;
  EXPECT_NEAR(half.background.value, 1 - half.score, 0.012);
}

TEST_F(Tagging, DisCoFindsAPenaltyWithinTheTolerance) {
  auto analysis = card({.method = TagMethod::disco, .jsd = 0.01});
  analysis.training = {.steps = 200, .batch_size = 1024};
  const Tagger tagger = train(analysis, toy(15000, 1));
  const auto result = judged(tagger);
  EXPECT_GT(tagger.parts().lambda.value(), 0);
  EXPECT_EQ(result.outcome, CheckOutcome::passed);
  EXPECT_TRUE(result.verdict.passed) << result.verdict.summary;
  EXPECT_LE(result.cut.sculpting[0].excess(), 0.01);
  EXPECT_GT(result.cut.rejection().value, 0.75 * ideal);
}

TEST_F(Tagging, AStrongDisCoPenaltyKeepsTheRejection) {
  auto analysis = card({.method = TagMethod::disco, .lambda = 100});
  analysis.training = {.steps = 200, .batch_size = 1024};
  const auto cut = judged(train(analysis, toy(15000, 1))).cut;
  EXPECT_GT(cut.rejection().value, 0.85 * ideal);
}

TEST_F(Tagging, EachAdversaryRemovesWhatItCanSee) {
  auto analysis = card({.method = TagMethod::adversary, .lambda = 0});
  analysis.training = {.steps = 300, .batch_size = 1024};
  const auto events = toy(15000, 1);
  TaggerTraining training(analysis, events, {});
  const Tagger plain(training.train(analysis.tagger));
  analysis.tagger.lambda = 10;
  for (const auto kind : {AdversaryKind::binned, AdversaryKind::mixture}) {
    analysis.tagger.adversary = kind;
    const auto cut = judged(Tagger(training.train(analysis.tagger))).cut;
    EXPECT_GT(cut.rejection().value, 0.7 * ideal);
    EXPECT_LT(cut.sculpting[0].jsd.value, judged(plain).cut.sculpting[0].jsd.value / 10);
  }
  // A regression sees only the mean, of the mass made normal. That is 0 before any cut.
  const auto mean_after_cut = [&](const Tagger& tagger) {
    const auto tagged = tagger.tag_rows(events.reco.values);
    double sum = 0, count = 0;
    for (const auto& [row, weight] : class_rows(events, false)) {
      if (tagged[row].score < tagger.working_point(70)) continue;
      sum += normal_quantile(-std::expm1(-events.reco.values[4 * row] / 1e5));
      ++count;
    }
    return std::abs(sum / count);
  };
  analysis.tagger.adversary = AdversaryKind::regression;
  EXPECT_LT(mean_after_cut(Tagger(training.train(analysis.tagger))), mean_after_cut(plain) / 3);
}

TEST_F(Tagging, BatchesWithoutBackgroundGiveFiniteScores) {
  for (const auto method : {TagMethod::disco, TagMethod::adversary}) {
    auto analysis = card({.method = method, .protect = {"mass", "era"}, .lambda = 10});
    analysis.training = {.steps = 100, .batch_size = 2};
    const auto events = toy(3000, 1);
    for (const auto& [score, flags] : train(analysis, events).tag_rows(events.reco.values)) {
      ASSERT_TRUE(score >= 0 && score <= 1 && flags == 0);
    }
  }
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_F(Tagging, PlaningMatchesTheClassesAndNamesTheBinsThatItCannot) {
  const auto events = toy(30000, 1);
  auto analysis = card({TagMethod::planing});
  const auto weights = plane(events, analysis.tagger).weights;
  for (const double edge : {0.6e5, 1e5, 1.5e5}) {
    std::array<double, 2> above{}, all{};
    for (std::size_t i = 0; i < events.size(); ++i) {
      all.at(is_signal(events, i)) += weights[i];
      if (events.reco.values[4 * i] > edge) above.at(is_signal(events, i)) += weights[i];
    }
    EXPECT_NEAR(all[1] / all[0], 1, 1e-9);
    EXPECT_NEAR(above[1] / all[1], above[0] / all[0], 0.015);
  }
  // No signal reaches the background's tail.
  analysis.training.steps = 20;
  train(analysis, events);
  EXPECT_THAT(warnings, Contains(HasSubstr("without the other class")));
}

// The joint cells have four bins in each variable, and the signal's peak is narrower than those.
TEST_F(Tagging, PlaningSeveralVariablesFollowsAPeakInOne) {
  const auto events = toy(30000, 1);
  const auto weights = plane(events, {.protect = {"mass", "era", "constant"}}).weights;
  std::array<double, 2> inside{}, all{};
  for (std::size_t i = 0; i < events.size(); ++i) {
    all.at(is_signal(events, i)) += weights[i];
    if (std::abs(events.reco.values[4 * i] - 1e5) < 0.3e5)
      inside.at(is_signal(events, i)) += weights[i];
  }
  EXPECT_NEAR(inside[1] / all[1], inside[0] / all[0], 0.015);
}

TEST_F(Tagging, SaysSoWhereItFollowsOnlySomeOfManyInputs) {
  const auto few = toy(1500, 1);
  Dataset events{few.truth, {few.reco.schema}, few.weights};
  auto analysis = card({});
  analysis.training.steps = 30;
  for (int i = 0; i < 35; ++i) {
    const auto name = "noise" + std::to_string(i);
    events.reco.schema.add(name, Slot::Kind::number, 1);
    analysis.reco.push_back({name, name});
  }
  Random random(2);
  for (std::size_t e = 0; e < few.size(); ++e) {
    std::copy_n(&few.reco.values[4 * e], 4, std::back_inserter(events.reco.values));
    for (int i = 0; i < 35; ++i)
      events.reco.values.push_back(i == 0 ? few.reco.values[4 * e + 2] : random.normal());
  }
  std::vector<std::string> notes;
  FitOptions options;
  options.monitor.note = [&](const std::string& note) { notes.push_back(note); };
  for (const auto& [score, flags] : train(analysis, events, options).tag_rows(events.reco.values)) {
    ASSERT_TRUE(score >= 0 && score <= 1);
  }
  EXPECT_THAT(notes, Contains(HasSubstr("of 37 inputs, the 32 that move the score most")));
}

TEST_F(Tagging, SignalBeyondTheBackgroundIsWithinTheTrainingRange) {
  auto events = toy(3000, 1);
  for (const auto& [row, weight] : class_rows(events, true)) events.reco.values[4 * row + 2] *= 3;
  auto analysis = card({});
  analysis.training.steps = 30;
  for (const auto& [score, flags] : train(analysis, events).tag_rows(events.reco.values)) {
    ASSERT_EQ(flags, 0);
  }
}

TEST_F(Tagging, RefusesEventsThatCannotTeachIt) {
  const auto refuses_after = [&](const std::string& words, const auto& change,
                                 const TaggerSpec& tagger = {}) {
    auto events = toy(3000, 1);
    for (std::size_t i = 0; i < events.size(); ++i) change(events, i);
    EXPECT_THAT([&] { return train(card(tagger), events); }, refuses(words));
  };
  refuses_after("events are signal", [](auto& all, auto i) { all.truth.values[i] = 1; });
  refuses_after("positive sum",
                [](auto& all, auto i) { all.weights[i] = is_signal(all, i) ? 1 : -1; });
  refuses_after("negative density", [](auto& all, auto i) {
    all.weights[i] = all.reco.values[4 * i + 1] == 2 ? -1 : 1;
  });
  refuses_after("in the same unit",
                [](auto& all, auto i) { all.reco.values[4 * i] *= is_signal(all, i) ? 1e3 : 1; });
  refuses_after("no cut can sculpt it", [](auto&, auto) {}, {.protect = {"constant"}});
}

TEST_F(Tagging, AnInterruptedTrainingEndsWithTheSameModel) {
  auto analysis = card({TagMethod::disco});
  analysis.training = {.steps = 30, .batch_size = 256};
  const auto events = toy(3000, 1);
  FitOptions interrupted;
  TensorFile saved;
  int calls = 0;
  interrupted.monitor.cancelled = [&] { return ++calls > 45; };
  interrupted.save_checkpoint = [&](const TensorFile& state) { saved = state; };
  EXPECT_THROW(train(analysis, events, interrupted), Cancelled);
  EXPECT_EQ(train(analysis, events, {.resume = saved}).serialise(),
            train(analysis, events).serialise());
}

TEST_F(Tagging, AStoredTaggerScoresOneEventAsInABatchAndFlagsOddOnes) {
  auto analysis = card({});
  analysis.training.steps = 30;
  const auto events = toy(3000, 1);
  const Tagger trained = train(analysis, events);
  auto file = ModelFile::parse(trained.serialise());
  const Tagger tagger = Tagger::restore(file);
  auto event = tagger.event();
  event.set("mass", events.reco.values[0])
      .set("era", events.reco.values[1])
      .set("x", events.reco.values[2]);
  EXPECT_EQ(tagger.tag(event).flags, flag::invalid);
  EXPECT_EQ(tagger.tag(event.set("constant", 7)).score,
            trained.tag_rows(events.reco.values)[0].score);
  const auto far = tagger.tag(event.set("x", 1e300));
  EXPECT_TRUE(far.flags == flag::outside && far.score >= 0 && far.score <= 1);
  EXPECT_THAT([&] { return tagger.working_point(100); }, refuses("1 to 99"));

  file.json["spec"]["tagger"]["hide"] = std::vector{"era"};
  EXPECT_THAT([&] { return Tagger::restore(file); }, refuses("damaged"));
}

}  // namespace
}  // namespace unsmear::test
