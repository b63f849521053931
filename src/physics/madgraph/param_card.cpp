#include "unsmear/physics/madgraph/param_card.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <iterator>
#include <optional>
#include <sstream>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/identifier.hpp"
#include "unsmear/base/text.hpp"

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

}  // namespace unsmear
