#include <HepMC3/GenEvent.h>
#include <HepMC3/GenParticle.h>
#include <HepMC3/GenVertex.h>
#include <HepMC3/ReaderAscii.h>
#include <HepMC3/ReaderAsciiHepMC2.h>

#include <sstream>
#include <utility>

#include "unsmear/io/text/csv_cell.hpp"
#include "unsmear/io/text/generator_file.hpp"
#include "unsmear/io/text/text_file.hpp"

namespace unsmear::io {
namespace {

/// How many numbers follow a line's letter, or nothing where anything else does.
std::optional<std::size_t> count_numbers(std::string_view line) {
  std::size_t count = 0;
  for (line = trim(line.substr(1)); !line.empty(); ++count) {
    const auto word = line.substr(0, line.find(' '));
    const auto cell = parse_cell(word);
    if (!cell.is_number() || cell.mark == ',') return std::nullopt;
    line = trim(line.substr(word.size()));
  }
  return count;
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

/// Hands HepMC3 one event's lines at a time. Left to itself it ends quietly on a truncated file,
/// and reads what is not a number as 0.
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
    const auto start = gather_event();
    if (!start) return std::nullopt;
    HepMC3::GenEvent record;
    try {
      if (!reader_->read_event(record) || reader_->failed()) {
        fail("it does not have the particles and vertices that it says");
      }
    } catch (const std::exception& error) {
      fail("the event at line {} is corrupt: {}", *start, first_line(error.what()));
    }

    const auto unit =
        record.momentum_unit() == HepMC3::Units::MEV ? MomentumUnit::mev : MomentumUnit::gev;
    if (states_unit_) {
      if (contents_.unit.value_or(unit) != unit) fail("its unit changes at line {}", *start);
      contents_.unit = unit;
    }

    const auto& weights = record.weights();
    GeneratedEvent event{.values = {{"event", static_cast<double>(record.event_number()), true},
                                    {"weight", weights.empty() ? 1 : weights[0]}}};
    const auto& names = reader_->run_info()->weight_names();
    for (std::size_t i = 0; i < weights.size(); ++i) {
      event.add_weight(names.size() == weights.size() ? names[i] : std::to_string(i), weights[i]);
    }
    for (const auto& particle : record.particles()) event.particles.push_back(convert(*particle));
    return event;
  }

  /// Puts the next event into `lines_`, after any description of its run. Returns its first line.
  std::optional<std::int64_t> gather_event() {
    std::string text = std::exchange(ahead_, "");
    std::optional<std::int64_t> first;
    if (!text.empty()) first = file_.line_number();
    for (std::string_view line;;) {
      if (!file_.next_line(line)) {
        if (!closed_) fail("it is truncated: the line END_EVENT_LISTING is missing");
        return std::nullopt;
      }
      if (line.starts_with("HepMC::")) {
        closed_ = line.ends_with("-END_EVENT_LISTING");
        if (first) break;
        continue;
      }
      if (line.empty()) continue;
      if (line.starts_with("E ")) {
        closed_ = false;
        if (first) {
          ahead_ = checked(line, true);
          break;
        }
        first = file_.line_number();
      }
      if (!closed_) text += checked(line, first.has_value());
      if (text.size() > TextFile::longest_record) {
        fail("it is corrupt: the event before line {} never ends", file_.line_number());
      }
    }
    lines_.str(text + (version_ == 3 ? "HepMC::Asciiv3" : "HepMC::IO_GenEvent") +
               "-END_EVENT_LISTING\n");
    lines_.clear();
    return first;
  }

  /// The line with its end, once the numbers that become columns are found sound.
  std::string checked(std::string_view line, bool in_event) {
    bool sound = true;
    if (line[0] == 'P') {
      const auto count = count_numbers(line);
      sound = in_event && (version_ == 3 ? count == 9 : count >= 12);
    } else if (line[0] == 'E') {
      sound = count_numbers(line.substr(0, line.find('@'))) >= 3;
    } else if (line[0] == 'W' && in_event) {
      sound = count_numbers(line).has_value();
    } else if (line[0] == 'U') {
      sound = line.starts_with("U GEV") || line.starts_with("U MEV");
      states_unit_ = true;
    }
    if (!sound) fail("line {} is truncated or corrupt: '{}'", file_.line_number(), excerpt(line));
    return std::string(line) + '\n';
  }

  TextFile file_;
  std::istringstream lines_;
  std::unique_ptr<HepMC3::Reader> reader_;
  int version_ = 3;
  std::string ahead_;  ///< The first line of the next event, where it has been read.
  bool closed_ = false;
  bool states_unit_ = false;
};

}  // namespace

std::unique_ptr<EventFile> open_hepmc(const std::filesystem::path& path) {
  return std::make_unique<HepmcFile>(path);
}

}  // namespace unsmear::io
