#include "unsmear/expr/expression.hpp"

#include <cmath>

#include "support/scratch.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/expr/binding.hpp"

namespace unsmear::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::IsNan;

/// Three events with two, no and one jet.
class Language : public testing::Test {
 protected:
  Language() {
    const std::vector<std::size_t> offsets{0, 2, 2, 3};
    add("Jet_pt", {{30, 50, 20}, 1, offsets});
    add("Jet_eta", {{0, 0, 1}, 1, offsets});
    add("Jet_phi", {{3, -3, 0}, 1, offsets});
    add("Jet_mass", {{0, 0, 4}, 1, offsets});
    add("x", {{1, 2, 3}});
    add("odd name", {{7, 8, 9}});
    add("pt1", {{1, 1, 1}});
    add("eta1", {{0, 0, 0}});
    add("phi1", {{0, 0, 0}});
    add("p4",
        Column::lists({5, 3, 0, 4, 5, -3, 0, -4, 5, 3, 0, 4, 0, 0, 0, 0, 2, 0, 2, 0, 1, 1, 0, 0}, 2,
                      4),
        {2, 4});
  }

  void add(const std::string& name, Column column, std::vector<std::size_t> shape = {}) {
    schema.push_back({name, Storage::float32, column.is_list() && shape.empty(), std::move(shape)});
    batch.columns[name] = std::move(column);
  }
  [[nodiscard]] const ColumnInfo* find(std::string_view name) const {
    const auto found = std::ranges::find(schema, name, &ColumnInfo::name);
    return found != schema.end() ? &*found : nullptr;
  }
  [[nodiscard]] Binder binder(double scale = 1) const {
    return {schema, [this](std::string_view name) { return find(name); }, [](std::string_view) {},
            scale};
  }
  [[nodiscard]] std::vector<double> values(const std::string& text, double scale = 1) const {
    return evaluate_numbers(binder(scale).bind(text), batch);
  }
  void expect_refused(const std::string& text, const std::string& words) const {
    EXPECT_THAT([&] { return values(text); }, refuses(words)) << text;
  }

  ColumnSchema schema;
  Batch batch{.events = 3};
};

auto near(double value) { return DoubleNear(value, 1e-9); }

TEST_F(Language, FollowsTheUsualPrecedence) {
  EXPECT_THAT(values("-x^2 + 2 * x ** 2 / 2 - 1 - 1"), ElementsAre(-2, -2, -2));
  EXPECT_THAT(values("2^3^2 + 1e-1 * .5e1"), ElementsAre(512.5, 512.5, 512.5));
  EXPECT_THAT(values("1 < x <= 2"), ElementsAre(0, 1, 0));
  EXPECT_THAT(values("not x == 1 and x != 3 || x < 2"), ElementsAre(1, 1, 0));
  EXPECT_THAT(values("`odd name` - max(x, 2)"), ElementsAre(5, 6, 6));
  EXPECT_THAT(values("odd name"), ElementsAre(7, 8, 9));
}

TEST_F(Language, BuildsFiltersSortsAndMergesCollections) {
  EXPECT_THAT(values("count(Jet[pt(Jet) > 25])"), ElementsAre(2, 0, 0));
  EXPECT_THAT(values("pt(sort(Jet)[0])"), ElementsAre(near(50), IsNan(), near(20)));
  EXPECT_THAT(values("sort(Jet_pt, -Jet_pt)[-1]"), ElementsAre(50, IsNan(), 20));
  EXPECT_THAT(values("sum(Jet.Pt()[1:])"), ElementsAre(near(50), 0, 0));
  EXPECT_THAT(values("count(merge(Jet, p4))"), ElementsAre(4, 1, 3));
  EXPECT_THAT(values("any(Jet_pt > 10 * x + 30)"), ElementsAre(1, 0, 0));
  EXPECT_THAT(values("delta_r(Jet[0], Jet[1])"), ElementsAre(near(2 * M_PI - 6), IsNan(), IsNan()));
}

TEST_F(Language, AMissingParticleNeverGivesANumber) {
  EXPECT_THAT(values("mass(p4[0] + p4[1])"), ElementsAre(10, IsNan(), 2));
  EXPECT_THAT(values("pt(p4[1]) < 100 or pt(p4[1]) != 0"), ElementsAre(1, 0, 1));
}

// Each of two massless daughters has half of the mass, and cos θ* = (E₁ − E₂) / |p₁ + p₂|.
TEST_F(Language, BoostsToARestFrameAndMeasuresAngles) {
  EXPECT_THAT(values("energy(in_rest_frame(p4[0], p4[0] + p4[1]))"),
              ElementsAre(near(5), IsNan(), near(1)));
  EXPECT_THAT(values("cos(angle(in_rest_frame(p4[0], p4[0] + p4[1]), p4[0] + p4[1]))"),
              ElementsAre(IsNan(), IsNan(), near(1 / std::sqrt(5))));
  EXPECT_THAT(values("angle(p4[0], p4[1])"), ElementsAre(near(M_PI), IsNan(), near(M_PI / 2)));
  EXPECT_THAT(values("p(in_rest_frame(p4[1], p4[0]))"), testing::Each(IsNan()));
}

TEST_F(Language, MultipliesFourVectorsAndTheirMomenta) {
  EXPECT_THAT(values("dot(p4[0], p4[1])"), ElementsAre(50, IsNan(), 2));
  EXPECT_THAT(values("dot3(p4[0], p4[1])"), ElementsAre(-25, IsNan(), 0));
  EXPECT_THAT(values("dot(p4[0], p4[1])", 0.5), ElementsAre(12.5, IsNan(), 0.5));
}

TEST_F(Language, MakesAMissingPtOfItsComponentsOrOfAParticle) {
  EXPECT_THAT(evaluate(binder(2).bind("missing(3 * x, -4 * x)"), batch).event(0),
              ElementsAre(10, 6, -8, 0));
  EXPECT_THAT(values("energy(missing(p4[1]))", 2), ElementsAre(6, IsNan(), 2));
  // A vector of 0 is a measurement, and an empty list is none.
  EXPECT_THAT(values("pt(missing(0, 0))"), testing::Each(0));
  // A shift by nothing leaves it, and one by an absent particle does not.
  EXPECT_THAT(values("px(missing(missing(5, 0) - 0.1 * sum(p4[pt(p4) > 1e9])))"), testing::Each(5));
  EXPECT_THAT(values("px(missing(missing(5, 0) + p4[1] * 0))"), ElementsAre(5, IsNan(), 5));
  EXPECT_THAT(values("px(missing(Jet_pt[:1], Jet_eta[:1]))"), ElementsAre(30, IsNan(), 20));
  expect_refused("pt(missing(Jet_pt, Jet_eta))", "one number each");
}

TEST_F(Language, NegativePaddingIsNoParticle) {
  add("padded",
      Column::lists({30, 1, 1, 0, -1, -1, -1, -1, -999, -999, -999, -999,
                     -1, 0, 0, 0, 5,  3,  0,  4,  -9,   -9,   -9,   -9},
                    2, 4),
      {2, 4});
  EXPECT_THAT(values("count(ptetaphim(padded))"), ElementsAre(1, 0, 1));
  EXPECT_EQ(values("energy(sum(padded))")[2], 5);
}

TEST_F(Language, TheCountersOfListsAreNoParticle) {
  for (const std::string part : {"pt", "eta", "phi", "mass"}) add("nJet_" + part, {{2, 0, 1}});
  EXPECT_THAT(recognise_particles(schema),
              ElementsAre(testing::Field(&RecognisedParticle::name, "Jet"),
                          testing::Field(&RecognisedParticle::name, "p1")));
}

TEST_F(Language, AConstantMassLeavesPaddingAlone) {
  add("x3", Column::lists({3, 0, 3, -999, 0, -999}, 2), {2});
  EXPECT_THAT(values("count(ptetaphim(x3, x3, x3, 0.105))"), ElementsAre(1, 1, 0));
  EXPECT_THAT(values("count(pxpypzm(x3, x3, x3, 0))"), ElementsAre(1, 1, 0));
}

TEST_F(Language, APaddedArrayReducesAsItsParticlesDo) {
  EXPECT_THAT(values("sum(2 * pt(p4))"), ElementsAre(12, 6, 6));
  EXPECT_THAT(values("count(pt(p4))"), ElementsAre(2, 1, 2));
  EXPECT_THAT(values("count(ptetaphim(2 * pt(p4), eta(p4), phi(p4), 0))"), ElementsAre(2, 1, 2));
  EXPECT_THAT(values("all(1 < pt(p4) < 4)"), ElementsAre(1, 1, 0));
  EXPECT_THAT(values("any(not pt(p4) > 1)"), ElementsAre(0, 0, 1));
  add("holed", {{1, NAN, 2}, 1, {0, 2, 2, 3}});
  EXPECT_THAT(values("sum(holed * pt(Jet))"), ElementsAre(IsNan(), 0, near(40)));
}

TEST_F(Language, PaddingFollowsItsNumbers) {
  EXPECT_THAT(values("sum(merge(pt(p4), pt(p4)[1:], x))"), ElementsAre(10, 5, 7));
  EXPECT_THAT(values("sum(sort(pt(p4)))"), ElementsAre(6, 3, 3));
  EXPECT_THAT(values("count(merge(pt(p4) > 2, pt(p4)[not pt(p4) > 2] < 2))"), ElementsAre(2, 1, 1));
  add("none", Column::lists(std::vector<double>(24), 2, 4), {2, 4});
  EXPECT_THAT(values("count(pt(p4) > 2 or pt(none) > 2)"), ElementsAre(2, 1, 0));
}

TEST_F(Language, AnUnmatchedParticleIsNoPadding) {
  add("match", {{0, -1, 0}, 1, {0, 2, 2, 3}});
  EXPECT_THAT(values("all(delta_r(Jet, take(p4, match)) < 9)"), ElementsAre(0, 1, 1));
  EXPECT_THAT(values("all(pt(take(p4, match)) > 0)", 1e-3), ElementsAre(0, 1, 1));
  EXPECT_THAT(values("count(not mass(Jet + take(p4, match)) > 0)"), ElementsAre(1, 0, 0));
}

TEST_F(Language, CountsTheItemsThatMeetACondition) {
  EXPECT_THAT(values("count(pt(Jet) > 40)"), ElementsAre(1, 0, 0));
  auto own = binder();
  own.define("soft", "not Jet_pt > 40");
  EXPECT_THAT(evaluate_numbers(own.bind("count(soft)"), batch), ElementsAre(1, 0, 1));
}

TEST_F(Language, TheSmallerOfTwoNeedsBoth) {
  EXPECT_THAT(values("min(Jet_pt[0], Jet_pt[1])"), ElementsAre(30, IsNan(), IsNan()));
  EXPECT_THAT(values("max(Jet_pt[1], 0)"), ElementsAre(50, IsNan(), IsNan()));
}

TEST_F(Language, CutsWithinAConstructorAreInGeV) {
  auto own = binder(1e-3);
  own.define("hard", "Jet[pt(Jet) > 0.04]");
  own.define("nearest", "sort(Jet, -abs(pt(Jet) - 0.05))[0]");
  const auto first = [&](const std::string& text) {
    return evaluate_numbers(own.bind(text), batch)[0];
  };
  EXPECT_THAT(first("sum(pt(ptetaphim(1.1 * pt(hard), eta(hard), -phi(hard), 0)))"), near(0.055));
  EXPECT_THAT(first("pt(ptetaphim(pt(nearest) * exp(pt(nearest)), 0, 0, 0))"),
              near(0.05 * std::exp(0.05)));
  EXPECT_THAT(first("pt(ptetaphim(sqrt(px(nearest)^2 + py(nearest)^2), 0, 0, 0))"), near(0.05));
  EXPECT_THAT(first("numbers(hard)[0]"), near(50));
  for (const char* pt : {"pt(Jet) + 2", "Jet_pt * (1 + pt(Jet) / 100)", "sqrt(pt(Jet))"}) {
    const auto text = formatted("count(ptetaphim({}, 0, 0, 0))", pt);
    EXPECT_THAT([&] { return own.bind(text); }, refuses("argument 1 of ptetaphim() mixes"));
    EXPECT_THAT(values(text), ElementsAre(2, 0, 1));
  }
}

TEST_F(Language, FollowsStoredIndices) {
  add("mother", {{-1, 0, 5}, 1, {0, 2, 2, 3}});
  EXPECT_THAT(values("sum(Jet_pt[take(Jet_pt, mother) == 30])"), ElementsAre(50, 0, 0));
  EXPECT_THAT(values("count(finite(take(Jet_pt, mother)))"), ElementsAre(1, 0, 0));
}

TEST_F(Language, ParticlesAreInGeVAndColumnsAsStored) {
  EXPECT_THAT(values("pt(Jet[0]) + pt(p4[0]) + Jet_pt[0]", 1e-3),
              ElementsAre(near(30.033), IsNan(), near(20.022)));
  EXPECT_THAT(values("pt(ptetaphim(pt(p4[0]), 0, 0, 0))", 1e-3),
              ElementsAre(near(3e-3), near(3e-3), near(2e-3)));
  EXPECT_TRUE(has_momentum_unit(parse_expression("sqrt(pt(a) * mass(b)) - 5")));
  EXPECT_FALSE(has_momentum_unit(parse_expression("pt(a) / pt(b)")));
}

TEST_F(Language, DefinitionsSeeOnlyEarlierOnes) {
  auto own = binder();
  own.define("x", "x + 1");
  own.define("y", "2 * x");
  own.define("unused", "truth_only");
  EXPECT_THAT(evaluate_numbers(own.bind("y"), batch), ElementsAre(4, 6, 8));
  for (int i = 0; i < 60; ++i) own.define("y", "y + y");
  EXPECT_THAT([&] { return own.bind("y"); }, refuses("past the limit"));
}

TEST_F(Language, ADefinitionMayNameAnObjectThatIsNoColumn) {
  auto own = binder();
  own.define("both", "pt(lead) + x");
  own.define_objects(std::vector<ObjectSpec>{{"lead", "Jet[0]"}, {"x", "100 * x"}});
  EXPECT_THAT(evaluate_numbers(own.bind("both"), batch), ElementsAre(near(31), IsNan(), near(23)));
}

TEST_F(Language, TestsBitsAndTakesRemaindersAsPythonDoes) {
  add("flags", {{128 + 1, 8192, -2}, 1, {0, 2, 2, 3}});
  EXPECT_THAT(values("count(bit(flags, 7))"), ElementsAre(1, 0, 1));
  EXPECT_THAT(values("sum(Jet_pt[bit(flags, 13) and not bit(flags, 0)])"), ElementsAre(50, 0, 20));
  EXPECT_THAT(values("bit(flags[0], 0)"), ElementsAre(1, 0, 0));
  EXPECT_THAT(values("1 + 2 * x % 4"), ElementsAre(3, 1, 3));
  EXPECT_THAT(values("-x % 3"), ElementsAre(2, 1, 0));
  EXPECT_THAT(values("(x + 0.5) % -2"), ElementsAre(-0.5, -1.5, -0.5));
  EXPECT_THAT(values("floor(1 - x * 0.75)"), ElementsAre(0, -1, -2));
  expect_refused("bit(x / 2, 0)", "not a whole number");
  expect_refused("bit(x, 64)", "from 0 to 63");
  expect_refused("x & 128", "bit(x, n)");
  expect_refused("x >> 7", "bit(x, n)");
}

TEST_F(Language, LongIntegersKeepTheirLastDigits) {
  constexpr std::int64_t odd = (1LL << 60) + 1;
  // The last is the unsigned 2⁶⁴ − 1.
  add("event", {.values = {0x1p60, -0x1p60, 0x1p64}, .integers = {odd, -odd, -1}});
  EXPECT_THAT(values("event % 10"), ElementsAre(7, 3, 5));
  EXPECT_THAT(values("bit(event, 0)"), ElementsAre(1, 1, 1));
  expect_refused("(event + 1) % 2", "lost its last digits");
}

TEST_F(Language, ANegativeMassIsANegativeMassSquared) {
  EXPECT_THAT(values("energy(pxpypzm(3, 0, 4, -2 * x))"),
              ElementsAre(near(std::sqrt(21)), near(3), 0));
  EXPECT_THAT(values("mass(ptetaphim(5, 0, 1, -2 * x))"),
              ElementsAre(near(-2), near(-4), near(-5)));
  EXPECT_THAT(values("rapidity(pxpypzm(4, 0, 3, -3))"), testing::Each(near(std::log(7) / 2)));
  for (int i = 1; i < 100; ++i) {
    EXPECT_THAT(values(formatted("mass(ptetaphim({}, x, x, 0))", i)),
                testing::Each(testing::Ge(0)));
  }
}

TEST_F(Language, NamesWhatIsWrong) {
  expect_refused("masss(p4[0])", "did you mean 'mass'?");
  expect_refused("pt(Jets[0])", "did you mean 'Jet'?");
  expect_refused("x = 1", "'=='");
  expect_refused("(x", "expected ')' at character 3");
  expect_refused("pt(x)", "a particle is needed");
  expect_refused("pt(Jet)", "it gives a list");
  expect_refused("delta_r(Jet)", "at least 2");
  expect_refused("Jet_pt + pt(p4)", "different lengths");
  expect_refused("pt(p1)", "ptetaphim(pt1, eta1, phi1, 0)");
  expect_refused(std::string(40, '(') + "x" + std::string(40, ')'), "nested more than 32");
  expect_refused(std::string(2000, '1'), "the limit is 1000");
}

TEST_F(Language, RandomTextIsEvaluatedOrRefused) {
  const std::vector<std::string> tokens{
      "x",      "Jet",        "p4",       "Jet_pt", "(", ")",     "[", "]",   ":",
      ",",      "-",          "*",        "<",      "1", "1e308", "0", "pt(", "sort(",
      "merge(", "ptetaphim(", "numbers(", "sum(",   "`", "not ",  "."};
  Random random(1);
  int evaluated = 0;
  for (int i = 0; i < 5000; ++i) {
    std::string text;
    for (auto n = random.below(7) + 1; n > 0; --n) text += tokens[random.below(tokens.size())];
    try {
      EXPECT_EQ(evaluate(binder().bind(text), batch).events(), 3) << text;
      ++evaluated;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  EXPECT_GT(evaluated, 100);
}

}  // namespace
}  // namespace unsmear::test
