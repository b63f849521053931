#include "unsmear/dataset/draft/card_draft.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "unsmear/base/format.hpp"
#include "unsmear/base/identifier.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

using DraftEntries = std::vector<CardDraft::Entry>;

std::string entry_lines(const DraftEntries& entries) {
  std::string text;
  for (const auto& entry : entries) {
    std::vector<std::string> keys{"from = " + json_text(entry.from)}, attributes;
    for (const auto& [name, source] : entry.attributes)
      attributes.push_back(formatted("{} = {}", name, json_text(source)));
    if (!attributes.empty()) keys.push_back(formatted("attributes = {{ {} }}", join(attributes)));
    if (!entry.measures.empty()) {
      keys.push_back("measures = " + (entry.measures.size() == 1 ? json_text(entry.measures[0])
                                                                 : json_text(entry.measures)));
    }
    const auto value = keys.size() == 1 ? json_text(entry.from) : formatted("{{ {} }}", join(keys));
    text += formatted("{}{} = {}{}{}\n", entry.active ? "" : "# ", entry.name, value,
                      entry.remark.empty() ? "" : "  # ", entry.remark);
  }
  return text;
}

std::vector<std::string> active_particles(const DraftEntries& entries) {
  std::vector<std::string> names;
  for (const auto& entry : entries) {
    if (entry.active && entry.is_particle) names.push_back(entry.name);
  }
  return names;
}

std::string unmeasured_text(const CardDraft& draft) {
  auto names = active_particles(draft.truth);
  for (const auto& entry : draft.reco) {
    for (const auto& name : entry.measures) std::erase(names, name);
  }
  if (names.empty() || active_particles(draft.reco).empty()) return "";
  return formatted(
      "# Nothing was found to measure {}. If an object does, add that to its `measures`.\n",
      join(names));
}

/// Returns the optional tables, with entries in the draft's own names as comments.
std::string examples_text(const CardDraft& draft) {
  const auto truth = active_particles(draft.truth), reco = active_particles(draft.reco);
  std::string resonance, observable, cut, slice;
  for (const auto& [name, daughters] : draft.resonances) {
    resonance += formatted("{} = {}\n", name, json_text(daughters));
    observable += formatted("# m_{0} = \"mass({0})\"\n", name);
  }
  if (truth.size() > 1 && resonance.empty()) {
    resonance = formatted("# R = [\"{}\", \"{}\"]\n", truth[0], truth[1]);
    observable = "# m_R = \"mass(R)\"\n";
  }
  if (!reco.empty()) {
    const bool is_list = std::ranges::find(draft.reco, reco[0], &CardDraft::Entry::name)->is_list;
    const auto particle = reco[0] + (is_list ? "[0]" : "");
    cut = formatted("# central = \"abs(eta({})) < 2.5\"\n", particle);
    slice = formatted("# hard = \"pt({}) > 60\"\n", particle);
  }
  return formatted(
      "\n# Naming the resonances makes their mass peaks come out right.\n[resonances]\n{}"
      "\n# Cuts on the reco event, with particles in GeV.\n[selection]\n{}"
      "\n# The report draws these truth observables, in each of these reco regions.\n"
      "[observables]\n{}\n[slices]\n{}",
      resonance, cut, observable, slice);
}

std::string unfolding_text(const CardDraft& draft) {
  const bool has_doubts = !draft.unplaced.empty() || draft.unused.contains(ColumnRole::unknown);
  std::string text = draft.definitions.empty() ? "" : "\n[define]\n";
  for (const auto& [name, source] : draft.definitions)
    text += formatted("{} = {}\n", name, json_text(source));
  text += "\n# What to infer: single particles or plain columns.\n[truth]\n";
  if (draft.truth.empty()) {
    text += formatted(
        "# No name says that it is truth, which an unfolding needs.{}\n"
        "# To generate events like these, set task = \"generate\" and put what to make here.\n",
        has_doubts ? " Look among those at the end." : "");
  }
  text += entry_lines(draft.truth) +
          "\n# What is observed: particles, collections or plain columns. `measures` names the "
          "truth particle\n# or resonance that an object is the detector's view of.\n[reco]\n";
  if (draft.reco.empty()) {
    text += formatted(
        "# No name says that it is reco.{}\n"
        "# To a generator's events, unsmear simulate can add a detector.\n",
        has_doubts ? " Look among those at the end." : "");
  }
  return text + entry_lines(draft.reco) + unmeasured_text(draft) + examples_text(draft);
}

std::string tagger_text(const CardDraft& draft) {
  const auto mass = std::ranges::find_if(draft.reco, [](const CardDraft::Entry& entry) {
    return entry.active && std::ranges::any_of(words_of(entry.name), [](const std::string& word) {
             return is_among(word, "*mass* m msd mjj");
           });
  });
  const bool has_mass = mass != draft.reco.end();
  return formatted(
      "\n# 1 for signal and 0 for background.\n[truth]\n{}"
      "\n# The inputs, which real data must have too.\n[reco]\n{}"
      "\n# The inputs whose shape in the background a cut must not change.\n[tagger]\n"
      "{}protect = [{}]\n"
      "\n# Cuts on the inputs.\n[selection]\n# window = \"50 < {} < 300\"\n",
      entry_lines(draft.truth), entry_lines(draft.reco), has_mass ? "" : "# ",
      json_text(has_mass ? mass->name : "NAME"), has_mass ? mass->name : "NAME");
}

/// Names as lines of a comment. A large family, such as NanoAOD's triggers, is counted and not
/// listed, and so is whatever would take the card past its limit.
std::string name_lines(std::string_view heading, std::span<const std::string> names) {
  constexpr std::size_t largest_family = 30, line_width = 100, max_bytes = 7000;
  if (names.empty()) return "";
  const auto family_of = [](const std::string& name) {
    return name.substr(0, name.find_first_of("_./[", 1) + 1);
  };
  std::map<std::string, std::size_t> sizes;
  for (const auto& name : names) ++sizes[family_of(name)];

  std::string text = formatted("# {}:\n#  ", heading);
  std::size_t left = names.size();
  for (const auto& name : names) {
    const auto family = family_of(name);
    const std::size_t count =
        family.empty() || (sizes[family] > 0 && sizes[family] <= largest_family)
            ? 1
            : std::exchange(sizes[family], 0);
    if (count == 0) continue;
    auto item = count == 1 ? name : formatted("{}* ({})", family, count);
    std::ranges::replace_if(item, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
    if (text.size() + item.size() > max_bytes) {
      return text + formatted(" and {} more, which unsmear inspect lists\n", left);
    }
    left -= count;
    if (text.size() - text.rfind('\n') + item.size() >= line_width) text += "\n#  ";
    text += formatted(" {}{}", item, left > 0 ? "," : "\n");
  }
  return text;
}

std::string leftovers_text(const CardDraft& draft) {
  std::string text;
  if (!draft.unplaced.empty()) {
    text +=
        "\n# The names of these particles do not say whether they are truth or reco. Move those "
        "that you need.\n" +
        entry_lines(draft.unplaced);
  }
  std::string columns;
  for (const auto& [role, heading] :
       {std::pair{ColumnRole::unknown, "Truth or reco, which their names do not say"},
        {ColumnRole::reco, "Reco, by their names"},
        {ColumnRole::truth, "Truth, which is never an input"},
        {ColumnRole::label, "Labels, flavours and matches, which real data may lack"},
        {ColumnRole::weight, "Weights and scale factors"},
        {ColumnRole::bookkeeping, "Identifiers, indices and flags"}}) {
    if (draft.unused.contains(role)) columns += name_lines(heading, draft.unused.at(role));
  }
  columns += name_lines("Not numbers", draft.unreadable);
  return columns.empty() ? text : text + "\n# The draft leaves out these columns.\n" + columns;
}

}  // namespace

std::string CardDraft::new_name(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  if (!is_identifier(name)) name.insert(0, "x");
  while (!names.insert(name).second) name += '_';
  return name;
}

std::string draft_text(const CardDraft& draft) {
  std::string text = formatted(
      "# A draft. Check each guess, then: unsmear train CARD -o MODEL\ntask = "
      "\"{}\"\n\n[data]\nfiles = {}  # relative to this card\n",
      draft.is_tagger ? "tag" : "unfold", json_text(draft.sources));
  if (!draft.is_tagger) {
    text +=
        formatted("unit = \"{}\"  # of the momenta in the files\n", draft.in_mev ? "MeV" : "GeV");
  }
  text += draft.weight.empty() ? "# weight = \"COLUMN\"\n"
                               : formatted("weight = {}\n", json_text(draft.weight));
  if (!draft.identifiers.empty()) {
    text += formatted("keep = {}  # copied to the output\n", json_text(draft.identifiers));
  }
  return text + (draft.is_tagger ? tagger_text(draft) : unfolding_text(draft)) +
         leftovers_text(draft);
}

}  // namespace unsmear
