#include "unsmear/unfold/report/unfolding_report.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "methods/unfold/gaussian_toy.hpp"
#include "unsmear/base/printable.hpp"

namespace unsmear {
namespace {

using test::GaussianToy;

std::size_t count_in(const std::string& text, const std::string& part) {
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
RenderedReport checked_report(const UnfoldedSample& sample, const ReportContext& context) {
  const auto validation = validate(sample);
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  auto report = render_report(validation, context, true, {});
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");

  for (const char* banned : {"<script", "<img", "src=", "://", "url(", "nan", "-inf", "/tmp"}) {
    EXPECT_EQ(count_in(report.html, banned), 0U) << banned;
  }
  EXPECT_EQ(count_in(report.html, "<text"), count_in(report.html, "</text>"));
  EXPECT_EQ(count_in(report.html, "<svg"), report.pdfs.size());
  std::set<std::string> names;
  for (auto [name, bytes] : report.pdfs) {
    EXPECT_TRUE(bytes.starts_with("%PDF"));
    EXPECT_EQ(count_in(bytes, "/MediaBox"), 1U);
    EXPECT_EQ(count_in(bytes, "/CropBox") + count_in(bytes, "unsmear-plots"), 0U);
    EXPECT_LT(name.size(), 120U);
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    EXPECT_EQ(name.substr(name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-")),
              ".pdf");
    EXPECT_TRUE(names.insert(name).second) << name;
  }
  EXPECT_TRUE(nlohmann::ordered_json::accept(report.json));
  return report;
}

TEST(Report, HoldsEveryPlotAndNumber) {
  const auto sample = full_sample({});
  const auto report =
      checked_report(sample, {"Toy",
                              {{"Model", "toy.model"}},
                              {"Take care"},
                              {{"toy", {{10, 3, 3.1}, {20, 2, NAN}, {30, 1, 1.2}}, 30}}});
  EXPECT_LT(report.html.find("<strong>PASS"), report.html.find("<svg"));
  EXPECT_EQ(count_in(report.html, "Take care") + count_in(report.html, "toy.model"), 2U);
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
  EXPECT_EQ(json.at("observables").dump(),
            R"json([{"name":"x","expression":"pt(q)","unit":"GeV","from_card":true}])json");
  EXPECT_EQ(json.at("rules").dump(),
            R"({"false_alarm_rate":0.01,"closure_tolerance":0.05,"calibration_tolerance":0.03,)"
            R"("auc_tolerance":0.57,"region_tolerance":0.1,"outlier_tolerance":0.03,)"
            R"("stray_tolerance":0.01,"closure_bins":20,"events_per_bin":50.0,)"
            R"("minimum_events":100.0})");
  EXPECT_TRUE(json.at("trainings").at(0).at("losses").at(1).at("validation").is_null());
}

TEST(Report, SaysWhichCheckFailedAndWhere) {
  const auto html = checked_report(full_sample({.prior = true}), {}).html;
  EXPECT_LT(html.find("<strong>FAIL"), html.find("<svg"));
  EXPECT_LT(html.find("closure of x in slice high"), html.find("<svg"));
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
  auto html = checked_report(sample, {odd, {{odd, odd}}, {odd}}).html;
  EXPECT_EQ(count_in(html, "<h1>&lt;/text&gt;&lt;script&gt;&quot;&apos;&amp;#frac{a}{%s"), 1U);
  // The plots' headings name the slice too.
  EXPECT_GT(count_in(html, "Slice &lt;/text&gt;&lt;script&gt;"), count_in(html, "<h3>Slice "));
  EXPECT_EQ(count_in(html, std::string(200, 'w')), 0U);
  std::erase(html, '\n');
  EXPECT_TRUE(printable(html, html.size()) == html);
}

TEST(Report, DrawsDegenerateInput) {
  for (const std::size_t events : {0, 1}) {
    EXPECT_EQ(count_in(checked_report(full_sample({.events = events}), {}).html, "NO VERDICT"), 1U);
  }
  for (const double value : {0.0, 80.4, 1e-200, 1e300, std::nan("")}) {
    auto sample = full_sample({.events = 150});
    for (auto* values : {&sample.observables[0], &sample.examples[0]}) {
      for (auto* list : {&values->truth, &values->reco, &values->samples}) {
        std::ranges::fill(*list, value);
      }
    }
    checked_report(sample, {.trainings = {{"toy", {{0, value, value}}}}});
  }
  auto negative = full_sample({.events = 150});
  std::ranges::fill(negative.weights, -1);
  checked_report(negative, {});
}

TEST(Report, ComparesModels) {
  std::vector models{validate(full_sample({.events = 400}))};
  models.push_back(validate(full_sample({.events = 400, .bias = 1}), &models[0]));
  models[1].names.samples = "<b>";
  const auto report = render_comparison(models, {}, false, {});
  EXPECT_EQ(count_in(report.html, "<tr><th></th><th>Unfolded</th><th>&lt;b&gt;</th></tr>"), 1U);
  EXPECT_EQ(count_in(report.html, "<h3>&lt;b&gt;</h3>"), 1U);
  EXPECT_EQ(count_in(report.verdict, "\n<b>: Failed"), 1U);
}

TEST(Report, StopsWhenCancelled) {
  EXPECT_THROW(
      render_report(validate(GaussianToy{}.make()), {}, false, {.cancelled = [] { return true; }}),
      Cancelled);
}

}  // namespace
}  // namespace unsmear
