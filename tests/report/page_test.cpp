#include "unsmear/report/page.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "unsmear/base/json.hpp"
#include "unsmear/base/printable.hpp"

namespace unsmear {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Returns the page that `fill` makes, without its line breaks.
std::string html_of(const auto& fill, const ReportContext& context = {}) {
  ReportPage page(context);
  fill(page);
  auto html = std::move(page).finish(Json::object(), "", false, {}).html;
  std::erase(html, '\n');
  return html;
}

TEST(Numbers, HaveTwoDigitsOfTheirError) {
  EXPECT_EQ(with_error(0.25096, 0.003), "0.2510 ± 0.0030");
  EXPECT_EQ(with_error(21891.9, 1234.2, 7), "  21892 ± 1234");
  EXPECT_EQ(with_error(1.234567e-9, 2.31e-11), "1.2346e-09 ± 2.3e-11");
  EXPECT_EQ(with_error(1.234567, 0), "1.2346 ± 0");
}

TEST(Page, ListsFailuresOfEveryKind) {
  Verdict verdict{.failures = {{.check = "reco mismatch", .message = "first"},
                               {.check = "coverage", .message = "second"},
                               {.check = "reco mismatch", .message = "third"}}};
  const auto fill = [&](ReportPage& page) { page.add_verdict(verdict, 3); };
  EXPECT_THAT(html_of(fill),
              HasSubstr("<ul><li>first</li><li>third</li><li>second</li></ul><p>Events left out "
                        "since their weight is not finite: 3.</p></div>"));
  verdict.failures.resize(8, verdict.failures[1]);
  EXPECT_THAT(html_of(fill), HasSubstr(R"(<li><a href="#checks">2 more of coverage</a></li>)"));
}

TEST(Page, KeepsTheSpacesBetweenStyles) {
  const auto html = html_of([](ReportPage& page) {
    page.add_navigation({{"a", "First"}});
    page.add_heading("a", "First",
                     "See " + Prose("checks", Prose::link) + " " + Prose("b", Prose::bold) +
                         Prose("i", Prose::italic) + Prose("c", Prose::code) +
                         Prose("f", Prose::failed) + ".");
  });
  EXPECT_THAT(html,
              HasSubstr(R"(<nav><a href="#a">First</a></nav><h2 id="a">First</h2>)"
                        R"(<p>See <a href="#checks">checks</a> <b>b</b><i>i</i><code>c</code>)"
                        R"(<span class="failed">f</span>.</p>)"));
}

TEST(Page, LaysOutTheCellsOfATable) {
  TableCell cell("1", "2", CheckOutcome::failed);
  cell.after = ", 3";
  const auto html = html_of([&](ReportPage& page) {
    page.add_table({{"", two_lines("A", "a")}, {"x", cell}, {"y", "4"}});
  });
  EXPECT_THAT(html,
              HasSubstr("<thead><tr><th></th><th>A<br><small>a</small></th></tr></thead><tbody>"
                        R"(<tr><th>x</th><td class="failed">1 <small>2</small>, 3</td></tr>)"
                        "<tr><th>y</th><td>4</td></tr></tbody>"));
}

TEST(Page, HoldsEveryCellOfALargeTable) {
  const std::vector rows(500, TableRow(10, "@"));
  EXPECT_EQ(std::ranges::count(html_of([&](ReportPage& page) { page.add_table(rows); }), '@'),
            5000 + std::ranges::count(html_of([](ReportPage&) {}), '@'));
}

TEST(Page, GivesEachReasonForAToleranceOnce) {
  std::vector<Check> checks(
      2, {.kind = "bias", .deviation = {0.01, 0.01}, .tolerance = 0.5, .reason = "small"});
  const auto verdict = judge(checks);
  const auto html = html_of([&](ReportPage& page) { page.add_checks(verdict, checks); });
  EXPECT_THAT(html, HasSubstr(R"(<tr><td>bias</td><td class="passed word">passed</td>)"));
  EXPECT_THAT(html, HasSubstr("<ul><li><b>bias:</b> small.</li></ul>"));
}

TEST(Page, PutsConsecutivePlotsInOneGrid) {
  const auto html = html_of([](ReportPage& page) {
    EXPECT_FALSE(page.end_plots());
    page.add_plot({"a", "A"});
    page.add_plot({"A", "B"}, true);
    EXPECT_TRUE(page.end_plots());
    page.add_plot({"c", "C"});
    page.add_subheading("Next");
    EXPECT_FALSE(page.end_plots());
  });
  EXPECT_THAT(html, HasSubstr(R"(</h1><div class="plots"><figure id="a.pdf"><svg)"));
  EXPECT_THAT(html, HasSubstr(R"(<figcaption>A</figcaption></figure><figure id="A-2.pdf">)"));
  EXPECT_THAT(html,
              HasSubstr(R"(Failed: B</figcaption></figure></div><div class="plots"><figure)"));
  EXPECT_THAT(html, HasSubstr("C</figcaption></figure></div><h3>Next</h3>"));
}

TEST(Page, TakesNoTextForMarkupOrATemplate) {
  const std::string odd =
      "<u>\"'& {{ 6 * 7 }} {% include \"a\" %} {# \xff\n" + std::string(3000, 'w');
  std::vector<Check> checks(2, {.kind = odd,
                                .finding = odd,
                                .deviation = {9, 1},
                                .unit = odd,
                                .tolerance = 1,
                                .reason = odd});
  const auto verdict = judge(checks);
  const auto fill = [&](ReportPage& page) {
    page.add_verdict(verdict);
    page.add_context();
    page.add_navigation({{odd, odd}});
    page.add_heading(odd, odd, odd + Prose(odd, Prose::link));
    page.add_subheading(odd, odd);
    TableCell cell = two_lines({odd, odd}, odd);
    cell.after = odd;
    page.add_table({{cell}, {cell, cell}});
    page.add_checks(verdict, checks);
    page.add_plot({odd, odd, odd});
  };
  const auto html = html_of(fill, {odd, {{odd, odd}}, {odd}});
  EXPECT_THAT(
      html,
      HasSubstr(
          "<h1>&lt;u&gt;&quot;&apos;&amp; {{ 6 * 7 }} {% include &quot;a&quot; %} {# \uFFFD w"));
  EXPECT_THAT(html, Not(HasSubstr("<u>")));
  EXPECT_THAT(html, Not(HasSubstr("; 42 ")));
  EXPECT_THAT(html, Not(HasSubstr(std::string(2001, 'w'))));
  EXPECT_TRUE(printable(html, html.size()) == html);
}

}  // namespace

}  // namespace unsmear
