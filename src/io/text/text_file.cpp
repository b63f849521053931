#include "unsmear/io/text/text_file.hpp"

#include <zlib.h>

#include <cerrno>
#include <system_error>

#include "unsmear/io/event_file.hpp"

namespace unsmear::io {

TextFile::TextFile(const std::filesystem::path& path) : file_(gzopen(path.c_str(), "rb"), gzclose) {
  if (!file_) fail("{}", std::generic_category().message(errno));
}

bool TextFile::gzipped() const { return gzdirect(file_.get()) == 0; }

bool TextFile::append(std::string& text, std::size_t count) {
  const auto before = text.size();
  text.resize(before + count);
  const int got = gzread(file_.get(), text.data() + before, static_cast<unsigned>(count));
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail("{}", std::generic_category().message(errno));
  if (status == Z_BUF_ERROR) fail("it is truncated: its gzip stream ends early");
  if (status != Z_OK || got < 0) fail("it is corrupt: its gzip stream is damaged");
  text.resize(before + got);
  return got > 0;
}

bool TextFile::next_line(std::string_view& line) {
  auto end = ahead_.find('\n', used_);
  while (end == std::string::npos) {
    ahead_.erase(0, used_);
    used_ = 0;
    const auto searched = ahead_.size();
    if (searched > longest_record) fail("it is corrupt: line {} never ends", line_number_ + 1);
    if (!append(ahead_, std::size_t{1} << 18)) {
      if (ahead_.empty()) return false;
      ahead_ += '\n';
    }
    end = ahead_.find('\n', searched);
  }
  whole_line_ = std::string_view(ahead_).substr(used_, end + 1 - used_);
  line = trim(whole_line_);
  used_ = end + 1;
  ++line_number_;
  return true;
}

}  // namespace unsmear::io
