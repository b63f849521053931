#include "unsmear/io/text/lhe_text.hpp"

#include "unsmear/io/event_file.hpp"

namespace unsmear::io {
namespace {

bool opens(std::string_view line, std::string_view tag) {
  return line.starts_with('<') && line.substr(1).starts_with(tag) &&
         (line.size() == tag.size() + 1 || std::string_view("> \t").contains(line[tag.size() + 1]));
}

}  // namespace

LheText::LheText(const std::filesystem::path& path, std::string* preamble) : file_(path) {
  std::string_view line;
  while (file_.next_line(line) && !opens(line, "init")) {
    if (opens(line, "event")) fail("it has no <init> block before its events");
    const bool declares = opens(line, "initrwgt");
    if (declares) declared_weights_ = element(line, "</initrwgt>");
    if (preamble != nullptr) *preamble += declares ? declared_weights_ : file_.whole_line();
  }
  if (!opens(line, "init")) fail("it is truncated: it ends before its <init> block");
  init_ = element(line, "</init>");
}

std::optional<std::string> LheText::next_event() {
  for (std::string_view line; file_.next_line(line);) {
    if (opens(line, "eventgroup")) fail("it groups counter-events, which cannot be read as events");
    if (opens(line, "event")) {
      auto text = element(line, "</event>");
      closed_ = text.contains("</LesHouchesEvents>");
      return text;
    }
    if (line.contains("</event>")) {
      fail("line {} ends an event that never began", file_.line_number());
    }
    if (line.contains("<LesHouchesEvents")) closed_ = false;
    if (line.contains("</LesHouchesEvents>")) closed_ = true;
  }
  if (!closed_) fail("it is truncated: </LesHouchesEvents> is missing");
  return std::nullopt;
}

std::string LheText::element(std::string_view line, std::string_view closing) {
  element_line_ = file_.line_number();
  std::string text(line);
  while (!line.contains(closing)) {
    if (!file_.next_line(line)) {
      fail("it is truncated in the block that begins at line {}", element_line_);
    }
    if (opens(line, "event") || text.size() > TextFile::longest_record) {
      fail("the block that begins at line {} has no {}", element_line_, closing);
    }
    text.append("\n").append(line);
  }
  return text + '\n';
}

}  // namespace unsmear::io
