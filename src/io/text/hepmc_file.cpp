#include <HepMC3/GenEvent.h>
#include <HepMC3/GenParticle.h>
#include <HepMC3/GenVertex.h>
#include <HepMC3/ReaderAscii.h>
#include <HepMC3/ReaderAsciiHepMC2.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <sstream>
#include <utility>

#include "unsmear/base/real_numbers.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/io/text/generator_file.hpp"
#include "unsmear/io/text/text_file.hpp"

namespace unsmear::io {
namespace {

/// Returns the numbers after a line's letter and before any position, or none where one is
/// malformed.
std::vector<double> numbers_of(std::string_view line) {
  std::vector<double> numbers;
  const auto* separators = line[0] == 'V' ? " [,]" : " ";
  line = line.substr(1, line.find('@') - 1);
  while (!line.empty()) {
    const auto word = line.substr(0, line.find_first_of(separators));
    line.remove_prefix(std::min(word.size() + 1, line.size()));
    if (word.empty()) continue;
    const auto number = parse_real(word);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

/// Follows the lines of one event. HepMC3 reads what is not a number as 0, fills in particles that
/// are missing, and trusts every index.
class EventCheck {
 public:
  explicit EventCheck(int version) : version_(version) {}

  bool accepts(std::string_view line) {
    if (line[0] == 'U') return line.starts_with("U GEV") || line.starts_with("U MEV");
    if (!std::string_view("EWVP").contains(line[0])) return true;
    const auto numbers = numbers_of(line);
    if (line[0] == 'W') return !numbers.empty() || line.size() == 1;
    particles_ += line[0] == 'P' ? 1 : 0;
    const std::size_t status = version_ == 2 ? 7 : 8;
    final_particles_ += line[0] == 'P' && numbers.size() > status && numbers[status] == 1 ? 1 : 0;
    return version_ == 2 ? accepts_2(line[0], numbers) : accepts_3(line[0], numbers);
  }

  [[nodiscard]] bool complete() const { return particles_ == announced_; }
  [[nodiscard]] int final_particles() const { return final_particles_; }

 private:
  bool accepts_2(char kind, const std::vector<double>& numbers) {
    if (numbers.size() < (kind == 'V' ? 9 : 12)) return false;
    if (kind == 'P' && static_cast<double>(numbers.size()) != 12 + 2 * numbers[11]) return false;
    // A vertex counts the particles that enter it from nowhere, and those that leave it.
    if (kind == 'V') announced_ += numbers[6] + numbers[7];
    return particles_ <= announced_;
  }

  bool accepts_3(char kind, const std::vector<double>& numbers) {
    if (numbers.size() < 2) return false;
    if (kind == 'E') {
      if (numbers.size() != 3) return false;
      vertices_ = numbers[1];
      announced_ = numbers[2];
      return vertices_ >= 0 && vertices_ <= 2 * announced_ + 1;
    }
    const auto is_particle = [&](double index) { return index >= 1 && index <= announced_; };
    const auto is_vertex = [&](double index) { return index < 0 && -index <= vertices_; };
    if (kind == 'V') {
      return is_vertex(numbers[0]) && std::all_of(numbers.begin() + 2, numbers.end(), is_particle);
    }
    return numbers.size() == 9 && numbers[0] == particles_ && is_particle(numbers[0]) &&
           (numbers[1] == 0 || is_particle(numbers[1]) || is_vertex(numbers[1]));
  }

  int version_;
  int final_particles_ = 0;
  double particles_ = 0, announced_ = 0, vertices_ = 0;
};

/// HepMC3 writes names with \| between them, but its reader would also split them at spaces.
std::vector<std::string> split_names(std::string_view line) {
  const std::string_view separator = line.contains("\\|") ? "\\|" : " ";
  std::vector<std::string> names;
  for (const auto name : std::views::split(line, separator)) {
    if (!name.empty() || separator != " ") names.emplace_back(name.begin(), name.end());
  }
  return names;
}

/// Version 2 writes the names in quotes. HepMC3 would replace an empty one by its position.
std::vector<std::string> quoted_names(std::string_view line) {
  std::vector<std::string> names;
  bool in_quotes = false;
  for (const auto piece : std::views::split(line, '"')) {
    if (std::exchange(in_quotes, !in_quotes)) names.emplace_back(piece.begin(), piece.end());
  }
  return names;
}

/// Returns the nominal weight, as Rivet finds it: the one without a name, or else the one with a
/// customary name, or else by HepMC's own convention the first. Among several such names the first
/// place decides too, as a shower puts its own weight before those of the LHE file. Otherwise they
/// must agree. The name 0 decides nothing, since version 2 sorts it to the front.
GeneratedEvent::Value nominal_weight(std::span<const std::string> names,
                                     std::span<const double> weights) {
  constexpr std::array<std::string_view, 3> words{"weight", "default", "nominal"};
  const auto is_word = [&](const std::string& name) {
    return name.size() <= words.back().size() && std::ranges::contains(words, lower_case(name));
  };
  const bool has_unnamed = std::ranges::contains(names, "");
  std::vector<std::size_t> candidates;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (has_unnamed ? names[i].empty() : is_word(names[i]) || names[i] == "0") {
      candidates.push_back(i);
      if (i == 0 && names[i] != "0") break;
    }
  }
  if (weights.empty()) return {"weight", 1};
  if (candidates.empty() || candidates.back() == 0) return {"weight", weights[0]};
  if (names.size() != weights.size()) {
    return {.name = "weight",
            .fault = formatted("its {} weights do not match the {} names, so the nominal one is "
                               "unknown; use weight[N] for the one at position N",
                               weights.size(), names.size())};
  }
  for (const auto i : std::span(candidates).subspan(1)) {
    if (weights[i] == weights[candidates[0]]) continue;
    return {
        .name = "weight",
        .fault = formatted("both weight[{}] and weight[{}] are named as the nominal weight, and "
                           "they differ; use one of them",
                           names[candidates[0]], names[i])};
  }
  return {"weight", weights[candidates[0]]};
}

/// Drops the weights of a vertex in version 2. HepMC3 crashes on the weights of one that no
/// particle enters.
std::string without_weights(std::string_view vertex) {
  constexpr int words_before_weights = 9;
  std::string kept;
  int count = 0;
  for (const auto word : std::views::split(vertex, ' ')) {
    if (!word.empty() && count++ < words_before_weights) kept.append(std::string_view(word)) += ' ';
  }
  return kept + '0';
}

GeneratedParticle convert(const HepMC3::GenParticle& particle) {
  const auto& p = particle.momentum();
  GeneratedParticle result{.momentum = {p.e(), p.px(), p.py(), p.pz()},
                           .mass = particle.generated_mass(),
                           .id = particle.pid(),
                           .status = particle.status()};
  if (const auto vertex = particle.production_vertex()) {
    const auto& mothers = vertex->particles_in();
    if (!mothers.empty()) result.mother_id = mothers[0]->pid();
    if (mothers.size() > 1) result.second_mother_id = mothers[1]->pid();
  }
  return result;
}

/// Hands HepMC3 one event's lines at a time. Left to itself it ends quietly on a truncated file.
class HepmcFile final : public GeneratorFile {
 public:
  explicit HepmcFile(const std::filesystem::path& path) : file_(path) {
    std::string_view line;
    while (file_.next_line(line) && !line.ends_with("-START_EVENT_LISTING")) {
    }
    if (line.contains("HepMC::Asciiv3")) {
      reader_ = std::make_unique<HepMC3::ReaderAscii>(lines_);
    } else if (line.contains("HepMC::IO_GenEvent")) {
      reader_ = std::make_unique<HepMC3::ReaderAsciiHepMC2>(lines_);
      version_ = 2;
    } else {
      fail("it is truncated, or neither HepMC 2 (IO_GenEvent) nor HepMC 3 (Asciiv3)");
    }
    begin();
  }

 private:
  std::optional<GeneratedEvent> next() override {
    if (!find_event()) return std::nullopt;
    const auto start = file_.line_number();
    const auto final_particles = gather_event();
    HepMC3::GenEvent record;
    try {
      if (!reader_->read_event(record) || reader_->failed()) {
        fail("it does not have the particles and vertices that it says");
      }
    } catch (const std::exception& error) {
      fail("the event at line {} is corrupt: {}", start, first_line(error.what()));
    }

    const auto is_final = [](const auto& particle) { return particle->status() == 1; };
    if (std::ranges::count_if(record.particles(), is_final) < final_particles) {
      fail(
          "in the event at line {}, final particles leave a vertex that no particle enters, and "
          "HepMC3 would drop them",
          start);
    }

    const auto unit = record.momentum_unit() == HepMC3::Units::MEV ? Unit::mev : Unit::gev;
    if (states_unit_) {
      if (contents_.unit.value_or(unit) != unit) fail("its unit changes at line {}", start);
      contents_.unit = unit;
    }

    const auto& weights = version_ == 3 ? weights_ : record.weights();
    GeneratedEvent event{.values = {{"event", static_cast<double>(record.event_number()), true},
                                    nominal_weight(weight_names_, weights)}};
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const bool is_named = weight_names_.size() == weights.size() && !weight_names_[i].empty();
      event.add_weight(is_named ? weight_names_[i] : std::to_string(i), weights[i]);
    }
    for (const auto& particle : record.particles()) event.particles.push_back(convert(*particle));
    return event;
  }

  /// Reads up to the next event's first line, and notes what it passes of the run.
  bool find_event() {
    while (!line_.starts_with("E ")) {
      if (line_.starts_with("HepMC::")) {
        closed_ = line_.ends_with("-END_EVENT_LISTING");
      } else if (line_.starts_with("W ")) {
        weight_names_ = split_names(trim(line_.substr(1)));
      } else if (line_.starts_with("P ")) {
        fail("it is corrupt: the particle in line {} is in no event", file_.line_number());
      }
      if (file_.next_line(line_)) continue;
      if (!closed_) fail_truncated();
      line_ = {};
      return false;
    }
    return true;
  }

  /// Puts the lines of the event that `find_event` found into `lines_`, and counts those of final
  /// particles.
  int gather_event() {
    const auto start = file_.line_number();
    EventCheck check(version_);
    std::string text;
    weights_.clear();
    do {
      if (!line_.empty() && (!check.accepts(line_) || text.size() > TextFile::longest_record)) {
        fail("line {} is truncated or corrupt: '{}'", file_.line_number(), excerpt(line_));
      }
      states_unit_ = states_unit_ || line_.starts_with('U');
      add_line(text);
      if (!file_.next_line(line_)) fail_truncated();
    } while (!line_.starts_with("E ") && !line_.starts_with("HepMC::"));
    if (!check.complete()) fail("the event at line {} is corrupt: it lacks particles", start);
    lines_.str(text + (version_ == 3 ? "HepMC::Asciiv3" : "HepMC::IO_GenEvent") +
               "-END_EVENT_LISTING\n");
    lines_.clear();
    return check.final_particles();
  }

  /// Adds `line_` in a form that HepMC3 reads right.
  void add_line(std::string& text) {
    if (version_ == 3 && line_.starts_with('W')) {
      // HepMC3 would end the list at a NaN.
      weights_ = numbers_of(line_);
      return;
    }
    if (version_ == 2 && line_.starts_with('N')) {
      weight_names_ = quoted_names(line_);
      return;
    }
    std::string line =
        version_ == 2 && line_.starts_with("V ") ? without_weights(line_) : std::string(line_);
    if (line.starts_with('E') || line.starts_with('P')) line = with_c_exponents(line);
    text.append(line) += '\n';
  }

  [[noreturn]] static void fail_truncated() {
    fail("it is truncated: the line END_EVENT_LISTING is missing");
  }

  TextFile file_;
  std::istringstream lines_;
  std::unique_ptr<HepMC3::Reader> reader_;
  int version_ = 3;
  std::string_view line_;  ///< The first line that has not been used.
  std::vector<std::string> weight_names_;
  std::vector<double> weights_;  ///< The present event's weights, in version 3.
  bool closed_ = false;
  bool states_unit_ = false;
};

}  // namespace

std::unique_ptr<EventFile> open_hepmc(const std::filesystem::path& path) {
  return std::make_unique<HepmcFile>(path);
}

}  // namespace unsmear::io
