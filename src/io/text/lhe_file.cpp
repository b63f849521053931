#include <HepMC3/LHEF.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "unsmear/io/text/generator_file.hpp"
#include "unsmear/io/text/text_file.hpp"

namespace unsmear::io {
namespace {

bool opens(std::string_view line, std::string_view tag) {
  return line.starts_with('<') && line.substr(1).starts_with(tag) &&
         (line.size() == tag.size() + 1 || std::string_view("> \t").contains(line[tag.size() + 1]));
}

/// The tree of one element.
std::unique_ptr<LHEF::XMLTag> parse_xml(const std::string& text) {
  // LHEF recurses for each level, and a tag that is never closed holds all that follow.
  constexpr int most_open_tags = 100;
  int open = 0;
  for (auto at = text.find('<'); at != std::string::npos; at = text.find('<', at + 1)) {
    const auto close = text.find('>', at);
    if (close == std::string::npos || text[at + 1] == '!' || text[close - 1] == '/') continue;
    open = std::max(0, open + (text[at + 1] == '/' ? -1 : 1));
    if (open > most_open_tags) fail("its tags nest more than {} deep", most_open_tags);
  }
  LHEF::XMLTag all;
  all.tags = LHEF::XMLTag::findXMLTags(text);
  if (all.tags.empty()) fail("its tags are malformed");
  return std::unique_ptr<LHEF::XMLTag>(std::exchange(all.tags[0], nullptr));
}

/// LHEF trusts the count that stands after `skipped` numbers, and that there are numbers at all.
void check_count(const LHEF::XMLTag& tag, int skipped) {
  if (tag.tags.empty()) fail("it is empty");
  const auto& text = tag.tags[0]->contents;
  std::istringstream numbers(text);
  double count = -1;
  for (int i = 0; i <= skipped; ++i) numbers >> count;
  if (!numbers || count < 0 || count > static_cast<double>(text.size())) {
    fail("its first line is malformed");
  }
}

std::vector<double> numbers_in(const std::string& text) {
  std::istringstream stream(text);
  std::vector<double> numbers;
  while (!(stream >> std::ws).eof()) {
    if (!(stream >> numbers.emplace_back())) fail("'{}' is not a number", excerpt(trim(text)));
  }
  return numbers;
}

/// The names that a tag and those inside it declare, in order.
void collect_weight_names(const LHEF::XMLTag& tag, std::vector<std::string>& names) {
  if (tag.name == "weight" || tag.name == "weightinfo") {
    names.push_back(LHEF::WeightInfo(tag).name);
    return;
  }
  for (const auto* inner : tag.tags) collect_weight_names(*inner, names);
}

/// Cuts the file into elements for LHEF to parse. LHEF::Reader would end quietly on a truncated
/// file, and open whatever files the header names.
class LheFile final : public GeneratorFile {
 public:
  explicit LheFile(const std::filesystem::path& path) : file_(path) {
    contents_.unit = MomentumUnit::gev;
    std::string_view line;
    std::string declared;
    while (file_.next_line(line) && !opens(line, "init")) {
      if (opens(line, "initrwgt")) declared = element(line, "</initrwgt>");
      if (opens(line, "event")) fail("it has no <init> block before its events");
    }
    if (!opens(line, "init")) fail("it is truncated: it ends before its <init> block");
    const auto text = element(line, "</init>");
    try {
      const auto init = parse_xml(text);
      check_count(*init, 9);
      run_ = LHEF::HEPRUP(*init, 3);
      collect_weight_names(*init, weight_names_);
    } catch (const std::runtime_error& error) {
      fail("its <init> block is corrupt: {}", error.what());
    }
    if (!run_.eventfiles.empty()) fail("its events lie in other files; name those");
    if (weight_names_.empty()) declared_ = declared;
    begin();
  }

 private:
  std::optional<GeneratedEvent> next() override {
    for (std::string_view line; file_.next_line(line);) {
      if (opens(line, "eventgroup")) {
        fail("it groups counter-events, which cannot be read as events");
      }
      if (line.contains("<LesHouchesEvents")) closed_ = false;
      if (opens(line, "event")) {
        const auto number = file_.line_number();
        const auto text = element(line, "</event>");
        closed_ = text.contains("</LesHouchesEvents>");
        try {
          return parse_event(text);
        } catch (const std::runtime_error& error) {
          fail("the event at line {} is corrupt: {}", number, error.what());
        }
      }
      if (line.contains("</event>")) {
        fail("line {} ends an event that never began", file_.line_number());
      }
      if (line.contains("</LesHouchesEvents>")) closed_ = true;
    }
    if (!closed_) fail("it is truncated: </LesHouchesEvents> is missing");
    return std::nullopt;
  }

  /// The text from `line` to the line that holds `closing`.
  std::string element(std::string_view line, std::string_view closing) {
    const auto first = file_.line_number();
    std::string text(line);
    while (!line.contains(closing)) {
      if (!file_.next_line(line)) {
        fail("it is truncated in the block that begins at line {}", first);
      }
      if (opens(line, "event") || text.size() > TextFile::longest_record) {
        fail("the block that begins at line {} has no {}", first, closing);
      }
      text.append("\n").append(line);
    }
    return text + '\n';
  }

  GeneratedEvent parse_event(const std::string& text) {
    const auto tag = parse_xml(text);
    check_count(*tag, 0);
    GeneratedEvent event{
        .values = {{.name = "weight"}, {.name = "process", .integer = true}, {.name = "scale"}}};
    // LHEF would give a weight that is missing or malformed the nominal value, or crash.
    while (tag->tags.size() > 1) {
      const std::unique_ptr<LHEF::XMLTag> inner(tag->tags[1]);
      tag->tags.erase(tag->tags.begin() + 1);
      add_weights(*inner, event);
    }
    const LHEF::HEPEUP record(*tag, run_);
    refuse_further_particles(record.junk);
    event.values[0].value = record.XWGTUP;
    event.values[1].value = record.IDPRUP;
    event.values[2].value = record.SCALUP;

    const auto id_at = [&](int position) {
      return position < 1 || position > record.NUP ? 0
                                                   : static_cast<int>(record.IDUP[position - 1]);
    };
    for (int i = 0; i < record.NUP; ++i) {
      const auto& p = record.PUP[i];
      const auto [mother, second] = record.MOTHUP[i];
      event.particles.push_back({.momentum = {p[3], p[0], p[1], p[2]},
                                 .mass = p[4],
                                 .id = id_at(i + 1),
                                 .status = record.ISTUP[i],
                                 .mother_id = id_at(mother),
                                 .second_mother_id = second == mother ? 0 : id_at(second)});
    }
    return event;
  }

  /// LHEF takes whatever follows the stated number of particles for a comment.
  static void refuse_further_particles(const std::string& rest) {
    constexpr int numbers_of_a_particle = 13;
    const auto end = rest.find('\n');
    if (!trim(rest.substr(0, end)).empty()) fail("the line of its last particle is too long");
    if (end == std::string::npos) return;
    std::istringstream line(rest.substr(end + 1, rest.find('\n', end + 1) - end));
    int count = 0;
    for (double number = 0; line >> number;) ++count;
    if (count == numbers_of_a_particle) fail("it has more particles than it says");
  }

  void add_weights(const LHEF::XMLTag& tag, GeneratedEvent& event) {
    if (tag.name == "rwgt") {
      for (const auto* inner : tag.tags) add_weights(*inner, event);
    } else if (tag.name == "wgt" || tag.name == "weight") {
      std::string name;
      if (!tag.getattr("id", name) && !tag.getattr("name", name)) return;
      const auto numbers = numbers_in(tag.contents);
      if (numbers.empty()) fail("its weight '{}' has no value", name);
      event.add_weight(name, numbers[0]);
    } else if (tag.name == "weights") {
      if (!declared_.empty()) {
        collect_weight_names(*parse_xml(std::exchange(declared_, "")), weight_names_);
      }
      const auto numbers = numbers_in(tag.contents);
      const bool named = numbers.size() == weight_names_.size();
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        event.add_weight(named ? weight_names_[i] : std::to_string(i), numbers[i]);
      }
    }
  }

  TextFile file_;
  LHEF::HEPRUP run_;
  /// Of the weights that events give as a bare list.
  std::vector<std::string> weight_names_;
  /// The header's <initrwgt>, which is often malformed and so is parsed only where it is needed.
  std::string declared_;
  bool closed_ = false;
};

}  // namespace

std::unique_ptr<EventFile> open_lhe(const std::filesystem::path& path) {
  return std::make_unique<LheFile>(path);
}

}  // namespace unsmear::io
