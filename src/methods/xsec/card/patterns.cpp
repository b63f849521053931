#include "unsmear/xsec/card/patterns.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>

#include "unsmear/base/identifier.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/expr/expression.hpp"

namespace unsmear {
namespace {

constexpr std::size_t max_matches = 2000;

std::optional<std::size_t> whole_number(std::string_view text) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// A stretch of a text, and what takes its place for each match.
struct Pattern {
  std::size_t begin = 0, end = 0;
  std::vector<std::string> labels, texts;
  bool is_from_files = false;
};

/// Finds the patterns in one text of a variation.
class PatternReader {
 public:
  PatternReader(const std::string& text, const PatternFiles& files, PatternFiles::Place place)
      : text_(text), files_(files), place_(std::move(place)) {}

  /// Braces around anything else are no pattern, as those of a table in `set` are not.
  [[nodiscard]] std::vector<Pattern> all() const {
    std::vector<Pattern> found;
    for (auto open = text_.find('{'); open != std::string::npos; open = text_.find('{', open + 1)) {
      const auto close = text_.find('}', open);
      if (close == std::string::npos) break;
      auto pattern = read(open, close + 1);
      if (!pattern) continue;
      if (!found.empty() && pattern->begin < found.back().end)
        throw InputError("a column's name may hold only one pattern if that is {{*}}");
      found.push_back(std::move(*pattern));
    }
    return found;
  }

 private:
  [[nodiscard]] std::optional<Pattern> read(std::size_t begin, std::size_t end) const {
    const std::string inside = text_.substr(begin + 1, end - begin - 2);
    const bool is_index = begin > 0 && text_[begin - 1] == '[' && text_[end] == ']';
    if (inside == "*") {
      return is_index ? numbers(begin, end, 0, list_length(begin - 1)) : columns(begin, end);
    }
    if (const auto dots = inside.find(".."); dots != std::string::npos) {
      const auto first = whole_number(inside.substr(0, dots));
      const auto last = whole_number(inside.substr(dots + 2));
      if (first && last) return numbers(begin, end, *first, *last + 1);
      if (first && is_index && inside.ends_with(".."))
        return numbers(begin, end, *first, list_length(begin - 1));
      return std::nullopt;
    }
    Pattern words{begin, end, {""}};
    for (const char c : inside) {
      if (c == ',') {
        words.labels.emplace_back();
      } else if (is_word_character(c) || c == '.' || c == '-') {
        words.labels.back() += c;
      } else if (c != ' ') {
        return std::nullopt;
      }
    }
    if (words.labels.size() < 2 || std::ranges::count(words.labels, "") > 0) return std::nullopt;
    words.texts = words.labels;
    return words;
  }

  /// Returns the pattern of the numbers from `first` to before `stop`.
  [[nodiscard]] Pattern numbers(std::size_t begin, std::size_t end, std::size_t first,
                                std::size_t stop) const {
    if (stop <= first || stop - first > max_matches) {
      throw InputError("{} gives {} entries; a pattern needs 1 to {}",
                       text_.substr(begin, end - begin), stop - std::min(first, stop), max_matches);
    }
    Pattern pattern{begin, end};
    for (std::size_t k = first; k < stop; ++k) pattern.labels.push_back(std::to_string(k));
    pattern.texts = pattern.labels;
    return pattern;
  }

  /// Returns the length of the list column whose name ends before `bracket`.
  [[nodiscard]] std::size_t list_length(std::size_t bracket) const {
    require_expression();
    std::size_t start = bracket;
    if (bracket > 1 && text_[bracket - 1] == '`') {
      start = text_.rfind('`', bracket - 2) + 1;
      return files_.list_length(place_, text_.substr(start, bracket - 1 - start));
    }
    while (start > 0 && is_name_letter(text_[start - 1])) --start;
    return files_.list_length(place_, text_.substr(start, bracket - start));
  }

  /// Matches the files' columns. The pattern grows to the whole name, which a match may need to put
  /// in backticks.
  [[nodiscard]] Pattern columns(std::size_t begin, std::size_t end) const {
    require_expression();
    const bool is_quoted =
        std::ranges::count(std::string_view(text_).substr(0, begin), '`') % 2 > 0;
    const auto in_name = [&](char c) { return is_quoted ? c != '`' : is_name_letter(c); };
    Pattern pattern{.begin = begin, .end = end, .is_from_files = true};
    while (pattern.begin > 0 && in_name(text_[pattern.begin - 1])) --pattern.begin;
    while (pattern.end < text_.size() && in_name(text_[pattern.end])) ++pattern.end;
    const auto prefix = text_.substr(pattern.begin, begin - pattern.begin);
    const auto suffix = text_.substr(end, pattern.end - end);

    const auto names = files_.columns(place_);
    for (const auto& name : names) {
      const std::size_t fixed = prefix.size() + suffix.size();
      if (name.size() > fixed && name.starts_with(prefix) && name.ends_with(suffix))
        pattern.labels.push_back(name.substr(prefix.size(), name.size() - fixed));
    }
    if (pattern.labels.empty() || pattern.labels.size() > max_matches) {
      throw InputError("{} columns match {}{{*}}{}; {}", pattern.labels.size(), prefix, suffix,
                       suggest(prefix + suffix, names));
    }
    // Numbers in names count by their value, so that member 10 follows member 9.
    std::ranges::sort(pattern.labels, [](const std::string& a, const std::string& b) {
      return ::strverscmp(a.c_str(), b.c_str()) < 0;
    });
    for (const auto& label : pattern.labels) {
      const auto name = formatted("{}{}{}", prefix, label, suffix);
      pattern.texts.push_back(is_quoted ? name : quote_name(name));
    }
    return pattern;
  }

  static bool is_name_letter(char c) { return is_word_character(c) || c == '.'; }

  void require_expression() const {
    if (place_.key == "files" || place_.key == "truth_files")
      throw InputError("{{*}} matches columns; list the files' names as {{a,b}} or {{1..5}}");
  }

  const std::string& text_;
  const PatternFiles& files_;
  PatternFiles::Place place_;
};

/// A source's table with all its patterns.
class SourcePatterns {
 public:
  SourcePatterns(const Json& source, const std::string& path, const PatternFiles& files)
      : source_(source) {
    for (const std::string side : {"up", "down", "each"}) {
      if (!source.contains(side) || !source[side].is_object()) continue;
      for (const auto& [sample, changes] : source[side].items()) {
        if (!changes.is_object()) continue;
        for (const auto& [key, value] : changes.items()) {
          const auto pointer = Json::json_pointer() / side / sample / key;
          in_context(formatted("{}.{}.{}.{}", path, side, sample, key), [&] {
            if (!value.is_array()) add(pointer, files, {sample, key, &changes});
            for (std::size_t i = 0; value.is_array() && i < value.size(); ++i)
              add(pointer / i, files, {sample, key, &changes});
          });
        }
      }
    }
  }

  [[nodiscard]] std::size_t matches() const { return texts_.empty() ? 0 : first().labels.size(); }

  /// Returns the match's name, with _ for each sign that a name cannot hold.
  [[nodiscard]] std::string label(std::size_t match) const {
    auto text = first().labels[match];
    std::ranges::replace_if(text, std::not_fn(is_word_character), '_');
    return text;
  }

  [[nodiscard]] Json filled(std::size_t match) const {
    Json table = source_;
    for (const auto& [pointer, patterns] : texts_) {
      auto& text = table[pointer].get_ref<std::string&>();
      for (auto own = patterns.rbegin(); own != patterns.rend(); ++own)
        text.replace(own->begin, own->end - own->begin, own->texts[match]);
    }
    return table;
  }

  [[nodiscard]] bool has_pattern_in(const std::string& side) const {
    return std::ranges::any_of(texts_, [&](const auto& text) {
      return text.first.to_string().starts_with("/" + side + "/");
    });
  }

 private:
  [[nodiscard]] const Pattern& first() const { return texts_[0].second[0]; }

  void add(const Json::json_pointer& pointer, const PatternFiles& files,
           PatternFiles::Place place) {
    if (!source_[pointer].is_string()) return;
    const auto& text = source_[pointer].get_ref<const std::string&>();
    const auto patterns = PatternReader(text, files, std::move(place)).all();
    if (patterns.empty()) return;
    texts_.emplace_back(pointer, patterns);
    for (const auto& own : patterns) {
      const bool needs_same = own.is_from_files || first().is_from_files;
      if (needs_same ? own.labels == first().labels : own.labels.size() == matches()) continue;
      throw InputError("its pattern matches {:.200}, but the source's first one {:.200}",
                       join(own.labels), join(first().labels));
    }
  }

  const Json& source_;
  std::vector<std::pair<Json::json_pointer, std::vector<Pattern>>> texts_;
};

}  // namespace

void expand_systematics(Json& systematics, const PatternFiles& files) {
  Json expanded = Json::object();
  const auto put_once = [](Json& table, const std::string& name, Json value, const auto& path) {
    if (!table.emplace(name, std::move(value)).second)
      throw InputError("{} gives the name '{}' a second time", path, name);
  };
  for (const auto& [name, table] : Setting(systematics, "systematics").entries()) {
    const Json& source = systematics[name];
    const SourcePatterns patterns(source, table.path(), files);
    if (const auto each = table.find("each")) {
      if (!patterns.has_pattern_in("each"))
        each->refuse(R"(a pattern, as in each.simulation.reweight = "LHEPdfWeight[{1..}]")");
      if (source.contains("members")) table.refuse("either `each` or `members`");
      Json listed = source;
      listed.erase("each");
      listed["members"] = Json::object();
      for (std::size_t k = 0; k < patterns.matches(); ++k)
        put_once(listed["members"], patterns.label(k), patterns.filled(k)["each"], table.path());
      put_once(expanded, name, listed, table.path());
    } else if (patterns.matches() == 0) {
      put_once(expanded, name, source, table.path());
    } else {
      for (const std::string side : {"up", "down"}) {
        // The same side in each of many sources would count many times.
        if (source.contains(side) && !patterns.has_pattern_in(side))
          table[side].refuse("a pattern, as the other side has one");
      }
      for (std::size_t k = 0; k < patterns.matches(); ++k)
        put_once(expanded, name + "_" + patterns.label(k), patterns.filled(k), table.path());
    }
  }
  systematics = std::move(expanded);
}

}  // namespace unsmear
