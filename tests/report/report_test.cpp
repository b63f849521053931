#include "unsmear/report/report.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>
#include <tuple>

#include "unsmear/report/cross_section_figures.hpp"
#include "unsmear/report/figure.hpp"
#include "unsmear/report/tables.hpp"
#include "unsmear/validate/printable.hpp"
#include "validate/gaussian_toy.hpp"

namespace unsmear {
namespace {

using test::GaussianToy;

std::size_t count(const std::string& text, const std::string& part) {
  std::size_t found = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++found;
  return found;
}

UnfoldedSample full_sample(const GaussianToy& toy) {
  auto sample = toy.make();
  sample.classifier = test::toy_scores(toy.events, 0);
  sample.example_rows = {7};
  sample.examples = GaussianToy{.events = 1, .samples = 500}.make().observables;
  return sample;
}

/// Also checks what holds for every report.
RenderedReport render(const UnfoldedSample& sample, const ReportContext& context) {
  const auto validation = validate(sample);
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  auto report = render_report(validation, context, true, {});
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");

  for (const char* banned : {"<script", "<img", "src=", "://", "url(", "nan", "-inf", "/tmp"}) {
    EXPECT_EQ(count(report.html, banned), 0U) << banned;
  }
  EXPECT_EQ(count(report.html, "<text"), count(report.html, "</text>"));
  EXPECT_EQ(count(report.html, "<svg"), report.pdfs.size());
  std::set<std::string> names;
  for (auto [name, bytes] : report.pdfs) {
    EXPECT_TRUE(bytes.starts_with("%PDF"));
    EXPECT_EQ(count(bytes, "/MediaBox"), 1U);
    EXPECT_EQ(count(bytes, "/CropBox") + count(bytes, "unsmear-plots"), 0U);
    EXPECT_LT(name.size(), 120U);
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    EXPECT_EQ(name.substr(name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-")),
              ".pdf");
    EXPECT_TRUE(names.insert(name).second) << name;
  }
  EXPECT_TRUE(nlohmann::ordered_json::accept(report.json));
  return report;
}

TEST(Numbers, HaveTwoDigitsOfTheirError) {
  EXPECT_EQ(with_error(0.25096, 0.003), "0.2510 ± 0.0030");
  EXPECT_EQ(with_error(21891.9, 1234.2, 7), "  21892 ± 1234");
  EXPECT_EQ(with_error(1.234567e-9, 2.31e-11), "1.2346e-09 ± 2.3e-11");
  EXPECT_EQ(with_error(1.234567, 0), "1.2346 ± 0");
}

TEST(Report, HoldsEveryPlotAndNumber) {
  const auto sample = full_sample({});
  const auto report = render(sample, {"Toy",
                                      {{"Model", "toy.model"}},
                                      {"Take care"},
                                      {{"toy", {{10, 3, 3.1}, {20, 2, NAN}, {30, 1, 1.2}}, 30}}});
  EXPECT_LT(report.html.find("<strong>PASS"), report.html.find("<svg"));
  EXPECT_EQ(count(report.html, "Take care") + count(report.html, "toy.model"), 2U);
  std::string names;
  for (const auto& pdf : report.pdfs) names += pdf.name + " ";
  EXPECT_EQ(names,
            "histogram-x.pdf histogram-x-high.pdf calibration-x.pdf response-x.pdf "
            "event-7-x.pdf classifier.pdf loss-toy.pdf ");

  const auto json = nlohmann::ordered_json::parse(report.json);
  const auto& x = json.at("regions").at(0).at("observables").at(0);
  const auto expected = validate(sample).regions[0].observables[0];
  EXPECT_TRUE(json.at("verdict").at("passed").get<bool>());
  EXPECT_EQ(x.at("closure").at("chi2").get<double>(), expected.closure->chi2);
  EXPECT_EQ(x.at("histograms").at("truth").at("contents").get<std::vector<double>>(),
            expected.truth.contents);
  EXPECT_TRUE(json.at("trainings").at(0).at("losses").at(1).at("validation").is_null());
}

TEST(Report, SaysWhichCheckFailedAndWhere) {
  const auto html = render(full_sample({.prior = true}), {}).html;
  EXPECT_LT(html.find("<strong>FAIL"), html.find("<svg"));
  EXPECT_LT(html.find("closure of x in slice high"), html.find("<svg"));
}

TEST(Report, ListsFailuresOfEveryKind) {
  const auto html = verdict_html({.failures = {{.check = "reco mismatch", .message = "first"},
                                               {.check = "coverage", .message = "second"},
                                               {.check = "reco mismatch", .message = "third"}}});
  EXPECT_EQ(count(html, "<li>first</li><li>third</li><li>second</li>"), 1U);
}

TEST(Report, ASourceOfUncertaintyLooksTheSameInEveryPlot) {
  CrossSections result{.observables = {{"fiducial", "", "", {0, 1}, 0},
                                       {"a", "a", "", {0, 1}, 1},
                                       {"b", "b", "", {0, 1}, 2}},
                       .values = {1, 1, 1},
                       .fitted = {1, 1, 1}};
  // The largest sources of one observable are the smallest of the other.
  for (int i = 0; i < 8; ++i) {
    DenseMatrix covariance(3, 3);
    covariance(1, 1) = 1 + i;
    covariance(2, 2) = 8 - i;
    result.sources.push_back({.name = std::to_string(i), .covariance = covariance});
  }
  std::set<std::pair<Ink, PlotSeries::Style>> looks;
  std::set<std::tuple<std::string, Ink, PlotSeries::Style>> named;
  for (const std::size_t i : {1, 2}) {
    const auto figure = uncertainty_figure(result, result.observables[i]);
    for (const auto& series : figure.main.series) {
      looks.emplace(series.ink, series.style);
      named.emplace(series.label[0].text, series.ink, series.style);
    }
  }
  EXPECT_EQ(looks.size(), 9U);  // With the total.
  EXPECT_EQ(named.size(), 9U);
}

TEST(Report, TextStaysText) {
  const std::string odd = "</text><script>\"'&#frac{a}{%s \\) @ ../\xff\xc0\n";
  auto sample = full_sample({.events = 400, .bias = 1});
  sample.slices[0].name = sample.slices[0].expression = odd;
  for (const auto& name : {odd + std::string(100'000, 'w'), odd + std::string(100'000, 'W')}) {
    auto values = sample.observables[0];
    values.name = values.expression = values.unit = name;
    sample.observables.push_back(values);
    sample.examples.push_back(sample.examples[0]);
  }
  auto html = render(sample, {odd, {{odd, odd}}, {odd}}).html;
  EXPECT_GT(count(html, "&#60;script&#62;"), 0U);
  EXPECT_GT(count(html, "&lt;script&gt;"), 0U);
  EXPECT_EQ(count(html, std::string(200, 'w')), 0U);
  std::erase(html, '\n');
  EXPECT_TRUE(printable(html, html.size()) == html);
}

TEST(Report, DrawsDegenerateInput) {
  for (const std::size_t events : {0, 1}) {
    EXPECT_EQ(count(render(full_sample({.events = events}), {}).html, "NO VERDICT"), 1U);
  }
  for (const double value : {0.0, 80.4, 1e-200, 1e300, std::nan("")}) {
    auto sample = full_sample({.events = 150});
    for (auto* values : {&sample.observables[0], &sample.examples[0]}) {
      for (auto* list : {&values->truth, &values->reco, &values->samples}) {
        std::ranges::fill(*list, value);
      }
    }
    render(sample, {.trainings = {{"toy", {{0, value, value}}}}});
  }
  auto negative = full_sample({.events = 150});
  std::ranges::fill(negative.weights, -1);
  render(negative, {});
}

TEST(Report, StopsWhenCancelled) {
  EXPECT_THROW(
      render_report(validate(GaussianToy{}.make()), {}, false, {.cancelled = [] { return true; }}),
      Cancelled);
}

TEST(PlotText, UsesAPhysicistsNotationWhereItCan) {
  using enum TextRun::Font;
  EXPECT_EQ(quantity_text("x", "pt(q2)"),
            (PlotText{{"p", italic}, {"T", roman, TextRun::Script::sub}, {"(q2)"}}));
  EXPECT_EQ(quantity_text("x", "eta(l)"), (PlotText{{"h", symbol}, {"(l)"}}));
  EXPECT_EQ(quantity_text("#a_{b}", "theta[0]"), (PlotText{{"#a_{b}"}}));
}

TEST(Legend, TakesAFreeCornerOrMakesRoom) {
  using enum PlotSeries::Style;
  PlotPanel rising{.series = {{.style = line, .x = {0, 1}, .y = {0, 1}}}};
  EXPECT_LT(place_legend({}, rising, {0.3, 0.3}).x, 0.1);
  EXPECT_EQ(rising.y.high, 1);

  PlotPanel flat{.series = {{.style = steps, .x = {0, 1}, .y = {0.9}}}};
  const PlotPoint corner = place_legend({}, flat, {0.3, 0.3});
  EXPECT_GT(corner.y - 0.3, flat.y.place(0.9));
}

}  // namespace
}  // namespace unsmear
