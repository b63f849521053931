#include "unsmear/unfold/report/assignment_section.hpp"

#include <algorithm>

#include "unsmear/base/format.hpp"
#include "unsmear/stats/json_values.hpp"

namespace unsmear {
namespace {

std::string share_text(double share) { return formatted("{:.1f}%", 100 * share); }

TableCell share_cell(double share, double error) {
  return {share_text(share), formatted("± {:.1f}", 100 * error)};
}

std::vector<TableRow> accuracy_table(const AssignmentResult& result) {
  std::vector<TableRow> rows{{"Jets", "Events", "Complete", "Right, of the complete",
                              "Right, of all", "Mean probability"}};
  const auto add = [&](const std::string& jets, const AssignmentAccuracy& own) {
    rows.push_back({jets, std::to_string(own.events),
                    share_cell(own.complete.value, own.complete.error), accuracy_cell(own),
                    share_cell(own.right, own.excess.error), share_text(own.probability)});
  };
  add("Any", result.overall.value());
  for (const auto& [jets, accuracy] : result.multiplicities) add(std::to_string(jets), accuracy);
  return rows;
}

std::vector<TableRow> sampled_shares_table(const AssignmentResult& result) {
  std::vector<TableRow> rows{{"Share", "Truths", "Samples"}};
  const auto add = [&](const std::string& name, const ComparedShare& own) {
    rows.push_back({name, share_text(own.truth), share_cell(own.samples, own.excess.error)});
  };
  for (std::size_t i = 0; i < result.lost.size(); ++i)
    add(result.particles[i] + " has no jet", result.lost[i]);
  if (result.agreement) add("Another sample has the same assignment", *result.agreement);
  return rows;
}

Figure reliability_figure(const AssignmentResult& result) {
  Figure figure{"assignment-reliability", "Reliability of the best assignment", "Best assignment"};
  figure.x.title = "Probability of the best assignment";
  PlotSeries shares{PlotSeries::Style::points, Ink::blue, "Observed"};
  PlotSeries excesses{PlotSeries::Style::points, Ink::blue};
  for (const auto& [low, high, own] : result.reliability) {
    if (own.effective_events < verdict_rules.events_per_bin) continue;
    shares.add(own.probability, own.right, own.excess.error);
    excesses.add(own.probability, own.excess.value, own.excess.error);
  }
  figure.main = {{"Fraction of right assignments"},
                 {shares, {PlotSeries::Style::dashed_line, Ink::black, "Exact", {0, 1}, {0, 1}}}};
  const double tolerance = verdict_rules.region_tolerance;
  const double half = excesses.reach(0) < 0.14 ? 0.15 : 0.3;
  figure.lower = {{"Difference", -half, half},
                  {level(figure.x, -tolerance), level(figure.x, tolerance),
                   level(figure.x, 0, Ink::black), excesses}};
  return figure;
}

Json accuracy_json(const AssignmentAccuracy& own, Json json = Json::object()) {
  json.update({{"events", own.events},
               {"effective_events", own.effective_events},
               {"complete", json_of(own.complete)},
               {"right_of_complete", json_of(own.right_of_complete)},
               {"right", own.right},
               {"probability", own.probability},
               {"excess", json_of(own.excess)}});
  return json;
}

Json compared_json(const ComparedShare& own, Json json = Json::object()) {
  json.update({{"truth", own.truth}, {"samples", own.samples}, {"excess", json_of(own.excess)}});
  return json;
}

}  // namespace

TableCell accuracy_cell(const AssignmentAccuracy& accuracy) {
  const auto& share = accuracy.right_of_complete;
  return share ? share_cell(share->value, share->error) : TableCell("");
}

void add_assignment_section(ReportPage& page, const Validation& validation) {
  const auto& result = validation.assignment.value();
  page.add_heading(
      "assignment", "Jet assignment",
      "An event is complete if each particle has a jet of its own. Assignments that no detector "
      "tells apart count as one. The best assignment's probability allows for lost and merged "
      "jets, so its mean should equal the share of all events in which it is right; that share has "
      "the error of their difference. The reco-level curves on this page take the best "
      "assignment's jets.");
  if (!result.overall) return page.add_paragraph({"Not enough events.", Prose::italic});
  page.add_table(accuracy_table(result));
  page.add_plot(
      reliability_figure(result), std::ranges::any_of(validation.checks, [](const Check& check) {
        return check.kind.starts_with("best assignment") && check.outcome == CheckOutcome::failed;
      }));
  page.add_subheading("The samples' assignments");
  page.add_paragraph(
      "The truth of an exact posterior is like any of its samples. The errors are those of the "
      "difference.");
  page.add_table(sampled_shares_table(result));
}

Json assignment_json(const AssignmentResult& result) {
  Json json{{"overall", result.overall ? accuracy_json(*result.overall) : Json()},
            {"multiplicities", Json::array()},
            {"reliability", Json::array()},
            {"lost", Json::array()},
            {"agreement", result.agreement ? compared_json(*result.agreement) : Json()}};
  for (const auto& [jets, accuracy] : result.multiplicities)
    json["multiplicities"].push_back(accuracy_json(accuracy, {{"jets", jets}}));
  for (const auto& [low, high, accuracy] : result.reliability)
    json["reliability"].push_back(accuracy_json(accuracy, {{"low", low}, {"high", high}}));
  for (std::size_t i = 0; i < result.lost.size(); ++i)
    json["lost"].push_back(compared_json(result.lost[i], {{"particle", result.particles[i]}}));
  return json;
}

}  // namespace unsmear
