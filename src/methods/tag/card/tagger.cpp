#include "unsmear/tag/card/tagger.hpp"

#include "unsmear/config/card.hpp"
#include "unsmear/spec/keys.hpp"

namespace unsmear {

namespace {

constexpr std::size_t max_protected = 4;

Takes<decltype(TaggerSpec::ranges)> named_ranges() {
  return {"`NAME = [low, high]`", [](const Setting& table) {
            decltype(TaggerSpec::ranges) all;
            for (const auto& [name, value] : table.entries())
              all[name] = takes::finite_interval().read(value);
            return all;
          }};
}

bool has_bins(const TaggerSpec& tagger) {
  return tagger.method == TagMethod::planing ||
         (tagger.method == TagMethod::adversary && tagger.adversary == AdversaryKind::binned);
}

void check_reco_names(const Setting& setting, const Analysis& analysis) {
  std::vector<std::string> known;
  known.reserve(analysis.reco.size());
  for (const auto& object : analysis.reco) known.push_back(object.name);
  const auto names = setting.texts();
  for (const auto& name : names) {
    if (std::ranges::count(known, name) == 0) {
      throw InputError("{} names '{:.80}', which is not in [reco]; {}", setting.path(), name,
                       suggest(name, known));
    }
    if (std::ranges::count(names, name) > 1) setting.refuse("each name once");
  }
}

void check_other_tables(const Analysis& analysis) {
  for (const auto& [table, is_empty] : {std::pair{"resonances", analysis.resonances.empty()},
                                        {"observables", analysis.observables.empty()},
                                        {"slices", analysis.slices.empty()}}) {
    if (!is_empty) throw InputError("a tagger has no [{}]", table);
  }
  if (analysis.truth.size() > 1) {
    throw InputError("a tagger's [truth] has one entry: 1 for signal and 0 for background");
  }
  if (!analysis.truth.empty() && !analysis.background.files.empty()) {
    throw InputError(
        "the label in [truth] and the files in [background] both say what is signal; keep one");
  }
  if (analysis.network.bayesian.value_or(false) || analysis.training.dropout > 0) {
    throw InputError("a tagger takes neither network.bayesian nor training.dropout");
  }
}

void check_inputs(const Analysis& analysis, const TaggerSpec& tagger) {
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

TaggerSpec read_tagger(const Analysis& analysis) {
  const Json tables = parse_json(analysis.method_tables);
  const Setting card(tables, "");
  if (!card.find("tagger") || !card["tagger"].find("protect")) {
    throw InputError(
        "tagger.protect is missing; under [tagger], name the entries of [reco] that cuts must not "
        "sculpt, as in protect = [\"mass\"]");
  }
  const Setting table = card["tagger"];
  auto tagger = tagger_keys().read(table);
  check_reco_names(table["protect"], analysis);
  if (tagger.protect.empty() || tagger.protect.size() > max_protected) {
    table["protect"].refuse(formatted("1 to {} names", max_protected));
  }
  if (const auto s = table.find("hide")) check_reco_names(*s, analysis);
  if (const auto s = table.find("ranges")) s->allow(tagger.protect);
  check_other_tables(analysis);
  return tagger;
}

}  // namespace

const KeyTable<TaggerSpec>& tagger_keys() {
  using Own = TaggerSpec;
  static const KeyTable<Own> table{
      "[tagger]",
      {
          Key("protect", &Own::protect, takes::texts(),
              "One to four entries of `[reco]`, continuous or discrete.")
              .required(),
          Key("method", &Own::method, takes::choice<TagMethod>(),
              "How cuts are kept from sculpting those."),
          Key("hide", &Own::hide, takes::texts(),
              "Entries of `[reco]` that the classifier does not see."),
          Key("efficiency", &Own::efficiency, takes::number(0.01, 0.99),
              "The signal efficiency of the cut at which sculpting is judged.")
              .after_training(),
          Key("jsd", &Own::jsd, takes::number(1e-6, 1),
              "The [tolerance](#the-verdict): how far the JSD may exceed that of a random cut.")
              .by_default("0.001")
              .after_training(),
          Key("lambda", &Own::lambda, takes::number(0, 1e6),
              "The weight of the penalty of `adversary` or `disco`.")
              .by_default("Found from `jsd`")
              .needs("tagger.method = \"disco\" or \"adversary\"", &Own::has_penalty),
          Key("adversary", &Own::adversary, takes::choice<AdversaryKind>(),
              "What the adversary predicts: the shares of bins, a mixture of normals, or the mean.")
              .needs("tagger.method = \"adversary\"",
                     [](const Own& own) { return own.method == TagMethod::adversary; }),
          Key("bins", &Own::bins, takes::count(2, 1000),
              "For each protected variable, in planing or in a binned adversary.")
              .by_default("From the sample in planing; 20 in an adversary")
              .needs("planing or a binned adversary", has_bins),
          Key("ranges", &Own::ranges, named_ranges(),
              "The range of the 25 bins in which a protected variable is judged. Events beyond it "
              "count in the outer bins.")
              .by_default("Its central 99%")
              .after_training(),
      }};
  return table;
}

TaggerAnalysis::TaggerAnalysis(const Analysis& card) : TaggerAnalysis(card, read_tagger(card)) {}

TaggerAnalysis::TaggerAnalysis(Analysis card, TaggerSpec spec)
    : Analysis(std::move(card)), tagger(std::move(spec)) {
  check_inputs(*this, tagger);
  method_tables = json_text({{"tagger", tagger_keys().write(tagger)}});
}

TaggerAnalysis TaggerAnalysis::overridden(std::span<const std::string> overrides) const {
  Analysis card = *this;
  card.background.files.clear();
  OpenKeys open{{"truth", "background", "tagger"}, "truth, background"};
  for (const auto& name : tagger_keys().open_names()) open.listed += ", tagger." + name;
  card = override_reading(card, overrides, open);
  if (!card.background.files.empty()) card.truth.clear();
  TaggerAnalysis changed(card);
  // Compared as settings and not as text, protect = "m" is the same as protect = ["m"].
  const auto fixed_part = [](const TaggerSpec& spec) {
    Json table = tagger_keys().write(spec);
    for (const auto& name : tagger_keys().open_names()) table.erase(name);
    return table;
  };
  if (fixed_part(changed.tagger) != fixed_part(tagger)) refuse_fixed_change(open);
  return changed;
}

}  // namespace unsmear
