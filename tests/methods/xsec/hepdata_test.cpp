#include "unsmear/xsec/report/publication.hpp"

#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "unsmear/base/format.hpp"
#include "unsmear/xsec/report/cross_section_figures.hpp"

namespace unsmear {
namespace {

/// Spectra of equally many bins. Source k has the variance (k + 1) × 10⁻⁴ in each bin.
CrossSections result_with(std::size_t spectra, std::size_t bins, std::size_t sources) {
  CrossSections result{{CrossSections::Observable{"fiducial", "", "", {0, 1}}}};
  std::vector<double> edges(bins + 1);
  std::iota(edges.begin(), edges.end(), 1000.125);
  for (std::size_t k = 0; k < spectra; ++k)
    result.observables.push_back(
        {formatted("leading_jet_pT_{}", k), "x", "GeV", edges, 1 + k * bins});
  const std::size_t size = 1 + spectra * bins;
  result.values = result.fitted = BinValues(size, 1);
  for (std::size_t k = 0; k < sources; ++k) {
    using Kind = CrossSections::Source::Kind;
    result.sources.push_back({k == 0 ? "data" : formatted("source{}", k),
                              k == 0 ? Kind::statistical : Kind::systematic,
                              {size, size}});
    for (std::size_t i = 0; i < size; ++i)
      result.sources[k].covariance(i, i) = 1e-4 * static_cast<double>(k + 1);
  }
  return result;
}

std::size_t occurrences(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(HepData, LargeCovariancesStayWholeAndWithinTheLimit) {
  const auto files = hepdata_submission(result_with(5, 100, 12), {"Many bins"});
  std::size_t entries = 0, totals = 0, sums = 0;
  for (const auto& [name, text] : files) {
    EXPECT_LE(text.size(), 10 << 20) << name;
    if (text.find("Other bin") == std::string::npos) continue;
    entries += occurrences(text, "- value: ");
    totals += occurrences(text, "7.800000000e-03");
    sums += occurrences(text, "7.700000000e-03");
  }
  // The total, the data's and the sum of the others, each in three variables.
  EXPECT_EQ(entries, 3 * 3 * 501 * 501);
  EXPECT_EQ(totals, 501);
  EXPECT_EQ(sums, 501);
  EXPECT_THAT(files.back().second, testing::HasSubstr("Covariance, total, part 2 of 2"));
  EXPECT_THAT(files.end()[-2].second, testing::HasSubstr("leading_jet_pT_4 from 1099.125"));
}

TEST(CrossSectionFigures, ASourceOfUncertaintyLooksTheSameInEveryPlot) {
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
      named.emplace(series.label.runs[0].text, series.ink, series.style);
    }
  }
  EXPECT_EQ(looks.size(), 9U);  // With the total.
  EXPECT_EQ(named.size(), 9U);
}

TEST(CrossSectionFigures, ASourceHasOneStyleThatNoOtherInItsPlotHas) {
  // Each of 12 spectra has four large sources among 30, beside the data's.
  auto result = result_with(12, 1, 31);
  for (std::size_t i = 1; i <= 12; ++i) {
    result.sources[0].covariance(i, i) = 1;
    for (std::size_t k = 0; k < 4; ++k)
      result.sources[1 + (7 * i + 6 * k) % 30].covariance(i, i) = 1;
  }
  std::map<std::string, std::pair<Ink, PlotSeries::Style>> styles;
  for (const auto& observable : result.spectra()) {
    std::set<std::pair<Ink, PlotSeries::Style>> here;
    for (const auto& series : uncertainty_figure(result, observable).main.series) {
      const std::pair style(series.ink, series.style);
      EXPECT_EQ(styles.try_emplace(series.label.runs.at(0).text, style).first->second, style);
      here.insert(style);
    }
    EXPECT_EQ(here.size(), 6);
  }
  EXPECT_GT(styles.size(), 20);
  EXPECT_EQ(styles.at("data").first, Ink::blue);
}

}  // namespace
}  // namespace unsmear
