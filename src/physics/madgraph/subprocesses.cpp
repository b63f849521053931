#include "unsmear/physics/madgraph/subprocesses.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

#include "unsmear/base/errors.hpp"
#include "unsmear/physics/colour_flow.hpp"

namespace unsmear {
namespace {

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
