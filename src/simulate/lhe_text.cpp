#include "unsmear/simulate/lhe_text.hpp"

#include <zlib.h>

#include <array>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/real_numbers.hpp"

namespace unsmear {
namespace {

bool opens(std::string_view line, std::string_view tag) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  return line.starts_with(tag) && line.find_first_of("> \t\r\n") == tag.size();
}

}  // namespace

LheText::LheText(const std::filesystem::path& path) : file_(gzopen(path.c_str(), "rb"), gzclose) {
  if (!file_) throw InputError("cannot read '{}'", path.string());
  for (bool in_init = false;;) {
    const auto text = line();
    in_init = in_init || opens(text, "<init");
    header_ += in_init ? with_c_exponents(text) : text;
    if (in_init && text.find("</init>") != text.npos) break;
  }
}

std::string LheText::line_or_end() {
  std::string text;
  std::array<char, 512> piece{};
  while (!text.ends_with('\n') && gzgets(file_.get(), piece.data(), piece.size()) != nullptr) {
    text += piece.data();
  }
  return text;
}

std::string LheText::line() {
  auto text = line_or_end();
  if (text.empty()) throw InputError("the LHE file is truncated, or is not LHE");
  return text;
}

std::optional<std::string> LheText::next_event() {
  std::string text;
  while (!opens(text = line_or_end(), "<event")) {
    if (text.empty()) return std::nullopt;
  }
  for (std::size_t last = 0; text.find("</event>", last) == text.npos; text += line()) {
    last = text.size();
  }
  ++events_read_;
  return with_c_exponents(text);
}

std::vector<std::string> LheText::events(std::size_t first, std::size_t count) {
  std::vector<std::string> texts;
  while (texts.size() < count) {
    auto text = next_event();
    if (!text) throw InputError("the LHE file ends after {} events", events_read_);
    if (events_read_ > first) texts.push_back(std::move(*text));
  }
  return texts;
}

}  // namespace unsmear
