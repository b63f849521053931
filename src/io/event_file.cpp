#include "unsmear/io/event_file.hpp"

#include <algorithm>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/io/numbers.hpp"

namespace unsmear::io {
namespace {

class BlankFile final : public EventFile {
 public:
  explicit BlankFile(std::string reason) {
    contents_.blank = std::move(reason);
    total_ = 0;
  }

  std::size_t read(std::span<const std::size_t>, std::size_t, std::span<Column>) override {
    return 0;
  }
};

}  // namespace

std::unique_ptr<EventFile> open_blank(std::string reason) {
  return std::make_unique<BlankFile>(std::move(reason));
}

std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view first_line(std::string_view text) { return trim(text.substr(0, text.find('\n'))); }

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 40;
  text = trim(text);
  std::string shown(text.substr(0, longest));
  for (auto& c : shown) {
    if (c < ' ' || c > '~') c = c == '\t' ? ' ' : '?';
  }
  return text.size() > longest ? shown + "..." : shown;
}

std::string loose(std::string_view name) { return lower_case(trim(name)); }

const ColumnInfo* Contents::find(std::string_view name) const {
  if (loose_names) name = trim(name);
  const auto exact = std::ranges::find(schema, name, &ColumnInfo::name);
  if (exact != schema.end()) return &*exact;
  if (std::ranges::contains(skipped, name, &SkippedColumn::name)) return nullptr;

  const auto key = loose_names ? loose(name) : std::string(name);
  return aliases.count(key) == 1 ? &schema[aliases.find(key)->second] : nullptr;
}

const ColumnInfo& Contents::column(std::string_view name, std::string_view file) const {
  if (const auto* found = find(name)) return *found;
  if (!blank.empty()) throw InputError("'{}' has no column '{}': {}", file, name, blank);
  for (const auto& other : skipped) {
    // What is skipped may be the link to a group.
    if (loose_names ? loose(other.name) == loose(name)
                    : other.name == name || name.starts_with(other.name + "/")) {
      throw InputError("column '{}' of '{}' cannot be read as numbers: it holds {}", other.name,
                       file, other.holds);
    }
  }
  std::vector<std::string> names;
  names.reserve(schema.size());
  for (const auto& info : schema) names.push_back(info.name);
  throw InputError("'{}' has no column '{}'; {}", file, name, suggest(name, names));
}

void Contents::skip(std::size_t column, std::string holds) {
  skipped.push_back({schema[column].name, std::move(holds)});
  schema.erase(schema.begin() + static_cast<std::ptrdiff_t>(column));
  // An alias that it shared must not come to mean the other column.
  std::set<std::string> own;
  for (auto& [alias, index] : aliases) {
    if (index == column) own.insert(alias);
    if (index > column) --index;
  }
  for (const auto& alias : own) aliases.erase(alias);
}

Column empty_column(const ColumnInfo& info) {
  if (info.jagged) return {.width = product(info.shape), .offsets = {0}};
  if (info.four_vectors || info.shape.empty()) return {.width = product(info.shape)};
  return {.width = product(std::span(info.shape).subspan(1))};
}

}  // namespace unsmear::io
