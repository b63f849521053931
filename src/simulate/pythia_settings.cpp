#include "unsmear/simulate/generator.hpp"

#include <Pythia8/Pythia.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <sstream>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

constexpr const char* no_matching = "matching and merging are not supported";

/// The settings that are refused, by the start of their key, with the reason.
constexpr std::array<std::pair<std::string_view, const char*>, 12> refused{{
    {"random:", "use --seed"},
    {"main:", "it steers only Pythia's own example programs; -n gives the number of events"},
    {"beams:lhef", "name the file with the card's key lhe"},
    {"beams:newlhefsameinit", "name the file with the card's key lhe"},
    {"beams:nskiplhefatinit", "an LHE file is read from its start"},
    {"init:plugins", "a card loads no libraries"},
    {"check:abortifveto", "the events are counted with it"},
    {"parallelism:", "use --threads"},
    {"jetmatching:", no_matching},
    {"merging:", no_matching},
    {"powheg:", no_matching},
    {"secondhard:", "a second hard process is not supported"},
}};

std::optional<double> number_in(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

/// Pythia reads any other word as "off".
bool is_switch(const std::string& text) {
  constexpr std::array words{"on", "off", "true", "false", "yes", "no", "1", "0"};
  return std::ranges::count(words, lower_case(text)) > 0;
}

void apply_to_particle(const std::string& key, const std::string& value, Pythia8::Pythia& pythia) {
  const auto property = lower_case(key.substr(key.rfind(':') + 1));
  constexpr std::array with_names{"name", "antiname", "names", "all", "new"};
  constexpr std::array switches{"onmode",          "maydecay",     "isresonance", "isvisible",
                                "doexternaldecay", "doforcewidth", "taucalc",     "varwidth"};
  if (std::ranges::count(with_names, property) == 0) {
    const bool may_be_switch = std::ranges::count(switches, property) > 0;
    std::istringstream words(value);
    for (std::string word; words >> word;) {
      if (!number_in(word) && !(may_be_switch && is_switch(word))) {
        throw InputError("'{:.80}' is not {}", word, may_be_switch ? "on or off" : "a number");
      }
    }
  }
  if (!pythia.readString(key + " = " + value, false)) {
    throw InputError("Pythia knows no such particle, decay channel or property");
  }
}

std::vector<std::string> known_keys(Pythia8::Settings& settings) {
  std::vector<std::string> keys;
  const auto add = [&](const auto& entries) {
    for (const auto& entry : entries) keys.push_back(entry.second.name);
  };
  add(settings.getFlagMap(""));
  add(settings.getModeMap(""));
  add(settings.getParmMap(""));
  add(settings.getWordMap(""));
  return keys;
}

}  // namespace

void apply_pythia_setting(const std::string& key, const std::string& value,
                          Pythia8::Pythia& pythia) {
  auto& settings = pythia.settings;
  const auto lower = lower_case(key);
  for (const auto& [start, reason] : refused) {
    if (lower.starts_with(start)) throw InputError("it cannot be set: {}", reason);
  }
  if (value.find_first_not_of(' ') == value.npos) throw InputError("it has no value");
  if (number_in(key.substr(0, key.find(':'))) && key.find_first_of(" \t\n=") == key.npos) {
    apply_to_particle(key, value, pythia);
    return;
  }

  const bool is_number = settings.isMode(key) || settings.isParm(key);
  if (!is_number && !settings.isFlag(key) && !settings.isWord(key) && !settings.isFVec(key) &&
      !settings.isMVec(key) && !settings.isPVec(key) && !settings.isWVec(key)) {
    const auto near = nearest(key, known_keys(settings));
    throw InputError("Pythia has no such setting{}", near ? "; did you mean '" + *near + "'?" : "");
  }
  if (settings.isWord(key)) {
    // In a line of text, Pythia would end a path at its first space or '='.
    settings.word(key, value);
    return;
  }
  if (settings.isFlag(key) && !is_switch(value)) {
    throw InputError("'{:.80}' is not on or off", value);
  }
  const auto number = number_in(value);
  if (is_number && !number) throw InputError("'{:.80}' is not a number", value);
  if (lower == "beams:frametype" && *number > 3) {
    throw InputError("name an LHE file with the card's key lhe");
  }
  if (!pythia.readString(key + " = " + value, false) || settings.unfinishedInput() ||
      (is_number && (settings.isMode(key) ? settings.mode(key) : settings.parm(key)) != *number)) {
    throw InputError("Pythia does not allow the value {:.80}", value);
  }
}

}  // namespace unsmear
