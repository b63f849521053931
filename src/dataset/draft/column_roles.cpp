#include <algorithm>
#include <cctype>
#include <ranges>

#include "unsmear/base/json.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/dataset/draft/card_draft.hpp"
#include "unsmear/io/provenance.hpp"
#include "unsmear/io/reader.hpp"

namespace unsmear {
namespace {

// Each is a list of patterns for `is_among`.
constexpr std::string_view truth_words =
    "gen* *truth* true* *true *parton* particle particles lhe* htxs hard mc mcparticle* target* "
    "regression*";
constexpr std::string_view reco_words =
    "rec reco recojet* detector det offline input inputs observed measured smeared";
constexpr std::string_view detected_words =
    "*jet* *muon* *electron* *lep* *photon* tau taus el ele mu met missing track* *track tower* "
    "calo* eflow* pf";
constexpr std::string_view undetected_words =
    "*top tops topbar higgs* *boson* neutrino* nu *quark* gluon* t tbar ttbar w z h part non "
    "nonint";
// Stages of a generator's record.
constexpr std::string_view record_words =
    "last initial dressed bare born fsr stable fiducial pl sim";
// A mark of truth that is run together with another word may also be chance, as in eigen or mct.
constexpr std::string_view doubtful_words = "*gen mc* *mc ptcl trujet* partjet* hadjet* simjet*";
constexpr std::string_view weight_words =
    "*weight* *wgt* wt *sf sfs xs xsec* *section kfactor prescale*";
constexpr std::string_view label_words =
    "*label* class classes classification* signal issignal sig bkg background category process "
    "sample "
    "dsid *flavor* *flavour* *flav *match* pdg* pid mother* parent* origin from";
constexpr std::string_view bookkeeping_endings =
    "event evt run lumi* block id index idx entry row num number eventnumber runnumber seed fold "
    "split "
    "flag flags selected mask unnamed";

bool has_word(std::span<const std::string> words, std::string_view patterns) {
  return std::ranges::any_of(words, [&](const auto& word) { return is_among(word, patterns); });
}

std::vector<std::string> words_without_numbers(const std::string& name) {
  auto words = words_of(name);
  std::erase_if(words, [](const std::string& word) { return std::isdigit(word[0] & 0xff) != 0; });
  // DeepFlavour is a tagger, and no label.
  if (has_word(words, "deep"))
    std::erase_if(words, [](const auto& word) { return word.starts_with("flav"); });
  return words;
}

/// In simulation-based inference, theta alone names the parameters. ParticleNet is a tagger.
bool says_truth(std::vector<std::string> words) {
  if (has_word(words, "net")) std::erase(words, "particle");
  return has_word(words, truth_words) || (words.size() == 1 && words[0] == "theta");
}

}  // namespace

bool is_among(std::string_view word, std::string_view patterns) {
  return std::ranges::any_of(std::views::split(patterns, ' '), [&](auto part) {
    std::string_view pattern(part.begin(), part.end());
    const bool any_start = pattern.starts_with('*'), any_end = pattern.ends_with('*');
    pattern.remove_prefix(any_start ? 1 : 0);
    pattern.remove_suffix(any_end ? 1 : 0);
    if (any_start) return any_end ? word.find(pattern) != word.npos : word.ends_with(pattern);
    return any_end ? word.starts_with(pattern) : word == pattern;
  });
}

std::vector<std::string> words_of(const std::string& name) {
  const auto kind = [&](std::size_t i) {
    const auto c = static_cast<unsigned char>(i < name.size() ? name[i] : ' ');
    return std::isupper(c) != 0   ? 'A'
           : std::islower(c) != 0 ? 'a'
           : std::isdigit(c) != 0 ? '0'
                                  : ' ';
  };
  std::vector<std::string> words;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const char before = i > 0 ? kind(i - 1) : ' ', own = kind(i);
    if (own == ' ') continue;
    // The last capital of LHEPart begins a word.
    const bool goes_on = own == 'A' ? before == 'A' && kind(i + 1) != 'a'
                                    : before == own || (before == 'A' && own == 'a');
    if (!goes_on) words.emplace_back();
    words.back() += lower_case(name.substr(i, 1));
  }
  return words;
}

ColumnRoles::ColumnRoles(const EventSources& sources, const ColumnSchema& schema,
                         bool has_particles)
    : has_particles_(has_particles) {
  const auto files = files_of(sources);
  const auto provenance = files.empty() || sources[0].arrays ? std::map<std::string, std::string>()
                                                             : read_provenance(files[0]);
  // `convert` passes the card on with the columns.
  if (provenance.contains("generated_events") && provenance.contains("card")) {
    const Json card = parse_json(provenance_of(provenance, "card"));
    for (const std::string table : {"truth", "parameters", "reco"}) {
      const Json entries = card.value(table, Json::object());
      for (const auto& [name, entry] : entries.items()) {
        if (entry != false)
          simulated_[name] = table == "reco" ? ColumnRole::reco : ColumnRole::truth;
      }
    }
  }
  for (const auto& column : schema) {
    auto words = words_without_numbers(column.name);
    if (!says_truth(words)) {
      marks_reco_ = marks_reco_ || has_word(words, reco_words);
    } else if (of_numbers(column.name) == ColumnRole::truth) {
      std::erase_if(words, [](const auto& word) { return is_among(word, truth_words); });
      unmarked_truth_.push_back(std::move(words));
    }
  }
}

bool ColumnRoles::has_truth_twin(const std::vector<std::string>& words) const {
  return std::ranges::any_of(unmarked_truth_, [&](std::vector<std::string> truth) {
    if (truth == words) return !words.empty();
    // Particles are named without the part, and the columns pt, eta and phi alone are "p".
    if (truth.empty() || (truth.back() != "pt" && truth.back() != "px")) return false;
    truth.pop_back();
    return truth == words || (truth.empty() && words == std::vector<std::string>{"p"});
  });
}

ColumnRole ColumnRoles::of_particles(const std::string& name) const {
  if (const auto stated = simulated_.find(name); stated != simulated_.end()) return stated->second;
  const auto words = words_without_numbers(name);
  if (says_truth(words)) return ColumnRole::truth;
  if (has_word(words, doubtful_words)) return ColumnRole::unknown;
  if (has_word(words, reco_words) || has_truth_twin(words)) return ColumnRole::reco;
  return has_word(words, detected_words) && !has_word(words, undetected_words) &&
                 !has_word(words, label_words) && !has_word(words, record_words)
             ? ColumnRole::reco
             : ColumnRole::unknown;
}

ColumnRole ColumnRoles::of_numbers(const std::string& name) const {
  const auto words = words_without_numbers(name);
  if (has_word(words, weight_words) || lower_case(name) == "w") return ColumnRole::weight;
  if (has_word(words, label_words) || has_word(words, record_words) ||
      (has_word(words, doubtful_words) && !says_truth(words)) ||
      (words.size() > 1 && words[0] == "is"))
    return ColumnRole::label;
  if (!words.empty() && is_among(words.back(), bookkeeping_endings)) return ColumnRole::bookkeeping;
  if (has_particles_ || simulated_.contains(name) || says_truth(words) ||
      has_word(words, reco_words) || has_truth_twin(words)) {
    return of_particles(name);
  }
  // A table that marks its truth alone says by that what the rest is.
  return !unmarked_truth_.empty() && !marks_reco_ && !has_word(words, undetected_words)
             ? ColumnRole::reco
             : ColumnRole::unknown;
}

}  // namespace unsmear
