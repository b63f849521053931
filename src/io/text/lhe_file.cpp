#include <HepMC3/LHEF.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "unsmear/base/real_numbers.hpp"
#include "unsmear/io/text/generator_file.hpp"
#include "unsmear/io/text/lhe_text.hpp"

namespace unsmear::io {
namespace {

std::unique_ptr<LHEF::XMLTag> parse_xml(const std::string& text) {
  // LHEF recurses for each level, and a tag that is never closed holds all that follow.
  constexpr int max_open_tags = 100;
  int open = 0;
  for (auto at = text.find('<'); at != std::string::npos; at = text.find('<', at + 1)) {
    const auto close = text.find('>', at);
    if (close == std::string::npos || text[at + 1] == '!' || text[close - 1] == '/') continue;
    open = std::max(0, open + (text[at + 1] == '/' ? -1 : 1));
    if (open > max_open_tags) fail("its tags nest more than {} deep", max_open_tags);
  }
  LHEF::XMLTag all;
  all.tags = LHEF::XMLTag::findXMLTags(text);
  if (all.tags.empty()) fail("its tags are malformed");
  return std::unique_ptr<LHEF::XMLTag>(std::exchange(all.tags[0], nullptr));
}

/// The numbers that open an <init> or an <event>. LHEF reads them with a stream, which stops at a
/// NaN and at Fortran's exponents.
class NumberBlock {
 public:
  explicit NumberBlock(std::string_view text) : rest_(text) {}
  explicit NumberBlock(const LHEF::XMLTag& tag) {
    if (tag.tags.empty()) fail("it is empty");
    rest_ = tag.tags[0]->contents;
  }

  std::optional<double> next() {
    rest_.remove_prefix(std::ranges::find_if_not(rest_, is_blank) - rest_.begin());
    auto after = rest_;
    const auto value = take_real(after);
    // Only a sign can begin a number that touches the last one, as in columns of a fixed width.
    if (!value || !(after.empty() || is_blank(after[0]) || after[0] == '-' || after[0] == '+')) {
      return std::nullopt;
    }
    rest_ = after;
    return value;
  }

  double real() {
    const auto value = next();
    if (!value && rest_.empty()) fail("it is malformed, or lacks numbers");
    if (!value) fail("it is malformed at '{}'", excerpt(first_line(rest_)));
    return *value;
  }

  int integer() {
    const double value = real();
    if (value != std::trunc(value) || std::abs(value) > std::numeric_limits<int>::max()) {
      fail("it is malformed: {} stands where an integer should", value);
    }
    return static_cast<int>(value);
  }

  /// Returns how many entries follow. Each takes some of the text, which bounds the memory for
  /// them.
  int count() {
    const int value = integer();
    if (value < 0 || value > std::ssize(rest_)) fail("its first line is malformed");
    return value;
  }

  void skip(int numbers) {
    for (int i = 0; i < numbers; ++i) real();
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  static bool is_blank(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

  std::string_view rest_;
};

/// A weight that is no number, such as the asterisks of an overflow in Fortran, does no harm to a
/// card that does not use it.
void add_weight(GeneratedEvent& event, std::string_view name, std::optional<double> value,
                std::string_view word) {
  event.add_weight(name, value.value_or(0), value ? "" : formatted("it is '{}'", excerpt(word)));
}

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
    NumberBlock numbers(text);
    words.push_back(text.substr(
        0, numbers.next() ? text.size() - numbers.rest().size() : text.find_first_of(" \t\r\n")));
  }
  return words;
}

/// Adds the names that a tag and those inside it declare, in order.
void collect_weight_names(const LHEF::XMLTag& tag, std::vector<std::string>& names) {
  if (tag.name == "weight" || tag.name == "weightinfo") {
    names.push_back(LHEF::WeightInfo(tag).name);
    return;
  }
  for (const auto* inner : tag.tags) collect_weight_names(*inner, names);
}

/// Lets LHEF parse the tags of each element. LHEF::Reader would end quietly on a truncated file,
/// and open whatever files the header names.
class LheFile final : public GeneratorFile {
 public:
  explicit LheFile(const std::filesystem::path& path) : file_(path) {
    contents_.unit = Unit::gev;
    bool names_files = false;
    try {
      const auto init = parse_xml(file_.init());
      NumberBlock numbers(*init);
      numbers.skip(9);
      for (int processes = numbers.count(); processes > 0; --processes) numbers.skip(4);
      collect_weight_names(*init, weight_names_);
      names_files = std::ranges::any_of(init->tags, [](const LHEF::XMLTag* tag) {
        return tag->name == "eventfiles" && !tag->tags.empty();
      });
    } catch (const std::runtime_error& error) {
      fail("its <init> block is corrupt: {}", error.what());
    }
    if (names_files) fail("its events lie in other files; name those");
    if (weight_names_.empty()) declared_ = file_.declared_weights();
    begin();
  }

 private:
  std::optional<GeneratedEvent> next() override {
    const auto text = file_.next_event();
    if (!text) return std::nullopt;
    try {
      return parse_event(*text);
    } catch (const std::runtime_error& error) {
      fail("the event at line {} is corrupt: {}", file_.element_line(), error.what());
    }
  }

  GeneratedEvent parse_event(const std::string& text) {
    const auto tag = parse_xml(text);
    NumberBlock numbers(*tag);
    GeneratedEvent event;
    event.particles.resize(numbers.count());
    const double process = numbers.integer();
    event.values = {
        {"weight", numbers.real()}, {"process", process, true}, {"scale", numbers.real()}};
    numbers.skip(2);  // The couplings.

    std::vector<std::pair<int, int>> mothers;
    for (auto& particle : event.particles) {
      particle.id = numbers.integer();
      particle.status = numbers.integer();
      mothers.push_back({numbers.integer(), numbers.integer()});
      numbers.skip(2);  // The colours.
      auto& [e, px, py, pz] = particle.momentum;
      for (double* value : {&px, &py, &pz, &e, &particle.mass}) *value = numbers.real();
      numbers.skip(2);  // The lifetime and the spin.
    }
    refuse_further_particles(numbers.rest());

    const auto id_at = [&](int position) {
      return position < 1 || position > std::ssize(mothers) ? 0 : event.particles[position - 1].id;
    };
    for (std::size_t i = 0; i < mothers.size(); ++i) {
      const auto [first, second] = mothers[i];
      event.particles[i].mother_id = id_at(first);
      event.particles[i].second_mother_id = second == first ? 0 : id_at(second);
    }
    for (const auto* inner : tag->tags) add_weights(*inner, event);
    return event;
  }

  /// Whatever follows the stated number of particles would pass for a comment.
  static void refuse_further_particles(std::string_view rest) {
    constexpr int numbers_of_a_particle = 13;
    const auto end = rest.find('\n');
    if (!trim(rest.substr(0, end)).empty()) fail("the line of its last particle is too long");
    if (end == std::string::npos) return;
    NumberBlock line(first_line(rest.substr(end + 1)));
    int count = 0;
    while (line.next()) ++count;
    if (count == numbers_of_a_particle) fail("it has more particles than it says");
  }

  void add_weights(const LHEF::XMLTag& tag, GeneratedEvent& event) {
    if (tag.name == "rwgt") {
      for (const auto* inner : tag.tags) add_weights(*inner, event);
    } else if (tag.name == "wgt" || tag.name == "weight") {
      std::string name;
      if (!tag.getattr("id", name) && !tag.getattr("name", name)) return;
      // Further numbers may follow the weight.
      NumberBlock numbers(tag.contents);
      const auto value = numbers.next();
      while (numbers.next()) {
      }
      add_weight(event, name, numbers.rest().empty() ? value : std::nullopt, tag.contents);
    } else if (tag.name == "weights") {
      if (!declared_.empty()) {
        collect_weight_names(*parse_xml(std::exchange(declared_, "")), weight_names_);
      }
      const auto words = words_in(tag.contents);
      const bool named = words.size() == weight_names_.size();
      // Asterisks may run into their neighbours, and then no weight's place in the list is known.
      for (const auto word : words) {
        if (!named && !parse_real(word)) fail("'{}' is not a number", excerpt(word));
      }
      for (std::size_t i = 0; i < words.size(); ++i) {
        add_weight(event, named ? weight_names_[i] : std::to_string(i), parse_real(words[i]),
                   words[i]);
      }
    }
  }

  LheText file_;
  /// The names of the weights that events give as a bare list.
  std::vector<std::string> weight_names_;
  /// The header's <initrwgt>, which is often malformed and so is parsed only where it is needed.
  std::string declared_;
};

}  // namespace

std::unique_ptr<EventFile> open_lhe(const std::filesystem::path& path) {
  return std::make_unique<LheFile>(path);
}

}  // namespace unsmear::io
