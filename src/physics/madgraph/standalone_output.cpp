#include "unsmear/physics/madgraph/standalone_output.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <optional>
#include <sstream>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/identifier.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/physics/colour_flow.hpp"

namespace unsmear {
namespace {

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

template <class Number>
std::optional<Number> number_in(std::string word) {
  if (word.starts_with('+')) word.erase(0, 1);
  std::ranges::replace(word, 'd', 'e');  // Fortran's exponent.
  Number number{};
  const char* last = word.data() + word.size();
  const auto [end, error] = std::from_chars(word.data(), last, number);
  if (error != std::errc() || end != last || !std::isfinite(number)) return std::nullopt;
  return number;
}

/// `words` are the indices and then the value.
std::optional<ParamCard::Entry> entry_of(std::string name, std::span<const std::string> words) {
  const auto value = words.size() > 1 ? number_in<double>(words.back()) : std::nullopt;
  if (!value) return std::nullopt;
  for (const auto& word : words.first(words.size() - 1)) {
    const auto index = number_in<int>(word);
    if (!index) return std::nullopt;
    name += formatted(".{}", *index);
  }
  return ParamCard::Entry{name, *value};
}

/// Returns the integer after each occurrence of `words`.
std::vector<int> integers_after(std::string_view text, std::string_view words) {
  std::vector<int> numbers;
  for (auto place = text.find(words); place != text.npos; place = text.find(words)) {
    text.remove_prefix(place + words.size());
    int number = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc()) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

/// Returns the PDG codes in a line such as "u u~ > z > e+ e- / a QED=2 @1".
std::vector<int> particles_in(const std::string& line, const ParamCard& card) {
  std::istringstream words(line);
  std::vector<int> codes;
  for (std::string word; words >> word;) {
    if (word == ">") {
      codes.resize(2);
    } else if (word.find_first_of("/$@[=<>") == word.npos) {
      codes.push_back(card.pdg_code(word.substr(0, word.find('{'))));
    } else {
      break;
    }
  }
  return codes;
}

/// Returns the processes that the comments list. Those with decay chains do not name their final
/// state.
std::vector<std::vector<int>> listed_in(const std::string& source, std::size_t particles,
                                        const ParamCard& card) {
  constexpr std::string_view start = "// Process: ";
  std::vector<std::vector<int>> listed;
  if (source.find("Decay:") != source.npos) return listed;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(start)) continue;
    listed.push_back(particles_in(line.substr(start.size()), card));
    if (listed.back().size() != particles) return {};
  }
  return listed;
}

}  // namespace

ParamCard::ParamCard(const std::string& text)
    : particles_{{"d", 1},   {"u", 2},   {"s", 3},    {"c", 4},   {"b", 5},    {"t", 6},
                 {"e-", 11}, {"ve", 12}, {"mu-", 13}, {"vm", 14}, {"ta-", 15}, {"vt", 16},
                 {"g", 21},  {"a", 22},  {"z", 23},   {"w+", 24}, {"h", 25}} {
  std::istringstream lines(lower_case(text));
  std::string block;
  for (std::string line; std::getline(lines, line);) {
    const auto hash = std::min(line.find('#'), line.size());
    const auto words = words_of(line.substr(0, hash));
    if (words.empty()) continue;
    std::optional<Entry> entry;
    if (words[0] == "block" && words.size() > 1) {
      block = words[1];
      if (!is_word(block)) {
        throw InputError("'{:.80}' is not the name of a block", block);
      }
      if (block != "qnumbers") continue;
      block.clear();
      const auto comment = words_of(line.substr(std::min(hash + 1, line.size())));
      const auto code = words.size() > 2 ? number_in<int>(words[2]) : std::nullopt;
      if (code && !comment.empty()) particles_[comment[0]] = *code;
    } else if (words[0] == "decay") {
      block.clear();  // Branching fractions follow.
      entry = entry_of("decay", std::span(words).subspan(1));
    } else if (!block.empty()) {
      entry = entry_of(block, words);
    }
    if (!entry) continue;
    if (std::ranges::count(entries_, entry->name, &Entry::name) > 0) {
      throw InputError("it sets {} twice", entry->name);
    }
    entries_.push_back(*entry);
  }
}

int ParamCard::pdg_code(const std::string& name) const {
  std::string own = lower_case(name);
  if (particles_.contains(own)) return particles_.at(own);
  if (own.ends_with('~')) {
    own.pop_back();
  } else if (own.ends_with('+') || own.ends_with('-')) {
    own.back() = own.back() == '+' ? '-' : '+';
  }
  return particles_.contains(own) ? -particles_.at(own) : 0;
}

bool is_polarised(const std::string& source) {
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    const bool names_particles = line.starts_with("// Process: ") ||
                                 (line.starts_with("//") && line.find("Decay: ") != line.npos);
    if (names_particles && line.find('{') != line.npos) return true;
  }
  return false;
}

std::vector<MadGraphSubprocess> subprocesses_in(const std::string& header,
                                                const std::string& source, const ParamCard& card) {
  const auto incoming = integers_after(header, "int ninitial = ");
  const auto particles = integers_after(header, "int nexternal = ");
  if (incoming == std::vector{1}) throw InputError("it is a decay, not a collision");
  // sigmaHat() has a branch for each pair of partons, mirrored ones included.
  const auto first = integers_after(source, "id1 == "), second = integers_after(source, "id2 == ");
  if (incoming != std::vector{2} || particles.size() != 1 || particles[0] < 3 ||
      particles[0] > 100 || first.empty() || first.size() != second.size()) {
    throw InputError("its particles are not declared as in MadGraph's standalone_cpp output");
  }
  if (particles[0] == 3 && is_polarised(source)) {
    throw InputError(
        "it is polarised, but its one outgoing particle rests in the partonic frame and has no "
        "helicity there; generate it unpolarised, or with its decay");
  }
  const auto listed = listed_in(source, particles[0], card);
  const bool has_one_flow = integers_after(source, "int ncolor = ") == std::vector{1};

  std::vector<MadGraphSubprocess> all;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const auto with_beams = [&](int a, int b) {
      auto found = listed;
      std::erase_if(found, [&](const auto& pdg) { return pdg[0] != a || pdg[1] != b; });
      return found;
    };
    auto own = with_beams(first[i], second[i]);
    if (own.empty()) own = with_beams(second[i], first[i]);
    if (own.empty()) own.emplace_back(particles[0], 0);
    for (auto& pdg : own) {
      pdg[0] = first[i];
      pdg[1] = second[i];
      all.push_back({pdg, colour_flow(pdg, has_one_flow), own.size()});
    }
  }
  return all;
}

}  // namespace unsmear
