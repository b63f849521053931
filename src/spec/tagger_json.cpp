#include "unsmear/spec/tagger_json.hpp"

#include <cmath>

namespace unsmear {

template <>
const std::vector<std::string>& spellings<TagMethod>() {
  static const std::vector<std::string> names{"quantile", "plain",     "drop",
                                              "planing",  "adversary", "disco"};
  return names;
}
template <>
const std::vector<std::string>& spellings<AdversaryKind>() {
  static const std::vector<std::string> names{"binned", "mixture", "regression"};
  return names;
}

namespace {

constexpr std::size_t most_protected = 4;

std::vector<std::string> reco_names(const Setting& setting, const Analysis& analysis) {
  std::vector<std::string> known;
  known.reserve(analysis.reco.size());
  for (const auto& object : analysis.reco) known.push_back(object.name);
  auto names = setting.texts();
  for (const auto& name : names) {
    if (std::ranges::count(known, name) == 0) {
      throw InputError("{} names '{:.80}', which is not in [reco]; {}", setting.path(), name,
                       suggest(name, known));
    }
    if (std::ranges::count(names, name) > 1) setting.refuse("each name once");
  }
  return names;
}

void check_other_tables(const Setting& card, const Analysis& analysis, const TaggerSpec& tagger) {
  for (const char* table : {"resonances", "observables", "slices"}) {
    if (card.find(table)) throw InputError("a tagger has no [{}]", table);
  }
  if (analysis.truth.size() > 1) {
    throw InputError("a tagger's [truth] has one entry: 1 for signal and 0 for background");
  }
  if (!analysis.truth.empty() && !tagger.background.files.empty()) {
    throw InputError(
        "the label in [truth] and the files in [background] both say what is signal; keep one");
  }
  if (analysis.network.bayesian.value_or(false) || analysis.training.dropout > 0) {
    throw InputError("a tagger takes neither network.bayesian nor training.dropout");
  }
}

void check_method(const Setting& table, const Analysis& analysis, const TaggerSpec& tagger) {
  const bool is_adversary = tagger.method == TagMethod::adversary;
  if (tagger.lambda && !tagger.has_penalty()) {
    throw InputError(R"(tagger.lambda needs tagger.method = "disco" or "adversary")");
  }
  if (table.find("adversary") && !is_adversary) {
    throw InputError(R"(tagger.adversary needs tagger.method = "adversary")");
  }
  if (tagger.bins && tagger.method != TagMethod::planing &&
      !(is_adversary && tagger.adversary == AdversaryKind::binned)) {
    throw InputError("tagger.bins needs planing or a binned adversary");
  }
  const auto is_useful = [&](const ObjectSpec& object) {
    return std::ranges::count(tagger.hide, object.name) == 0 &&
           (tagger.method == TagMethod::plain ||
            std::ranges::count(tagger.protect, object.name) == 0);
  };
  if (std::ranges::none_of(analysis.reco, is_useful)) {
    throw InputError(
        "all of [reco] is protected or hidden, which leaves nothing to tag by; add other inputs");
  }
}

}  // namespace

TaggerSpec read_tagger(const Setting& card, const Analysis& analysis) {
  if (!card.find("tagger") || !card["tagger"].find("protect")) {
    throw InputError(
        "tagger.protect is missing; under [tagger], name the entries of [reco] that cuts must not "
        "sculpt, as in protect = [\"mass\"]");
  }
  const Setting table = card["tagger"];
  table.allow(
      {"method", "protect", "hide", "ranges", "efficiency", "jsd", "lambda", "bins", "adversary"});
  TaggerSpec tagger{.protect = reco_names(table["protect"], analysis)};
  if (tagger.protect.empty() || tagger.protect.size() > most_protected) {
    table["protect"].refuse(formatted("1 to {} names", most_protected));
  }
  if (const auto s = table.find("method")) tagger.method = s->choice<TagMethod>();
  if (const auto s = table.find("hide")) tagger.hide = reco_names(*s, analysis);
  if (const auto ranges = table.find("ranges")) {
    ranges->allow(tagger.protect);
    for (const auto& [name, value] : ranges->entries()) {
      const auto [low, high] = tagger.ranges[name] = value.interval();
      if (!std::isfinite(high - low)) value.refuse("two finite numbers");
    }
  }
  if (const auto s = table.find("efficiency")) tagger.efficiency = s->number(0.01, 0.99);
  if (const auto s = table.find("jsd")) tagger.jsd = s->number(1e-6, 1);
  if (const auto s = table.find("lambda")) tagger.lambda = s->number(0, 1e6);
  if (const auto s = table.find("bins")) tagger.bins = s->count(2, 1000);
  if (const auto s = table.find("adversary")) tagger.adversary = s->choice<AdversaryKind>();
  if (const auto background = card.find("background")) {
    background->allow({"files", "weight"});
    if (const auto s = background->find("files")) tagger.background.files = s->texts();
    if (const auto s = background->find("weight")) tagger.background.weight = s->text();
  }
  check_other_tables(card, analysis, tagger);
  check_method(table, analysis, tagger);
  return tagger;
}

void write_tagger(const TaggerSpec& tagger, Json& card) {
  Json& table = card["tagger"] = {{"method", spelling(tagger.method)},
                                  {"protect", tagger.protect},
                                  {"efficiency", tagger.efficiency}};
  if (!tagger.hide.empty()) table["hide"] = tagger.hide;
  for (const auto& [name, range] : tagger.ranges) table["ranges"][name] = range;
  put(table, "jsd", tagger.jsd);
  put(table, "lambda", tagger.lambda);
  put(table, "bins", tagger.bins);
  if (tagger.method == TagMethod::adversary) table["adversary"] = spelling(tagger.adversary);
  const auto& [files, weight] = tagger.background;
  if (!files.empty()) card["background"]["files"] = files;
  if (!weight.empty()) card["background"]["weight"] = weight;
}

}  // namespace unsmear
