#include "unsmear/io/record_file.hpp"

#include <fcntl.h>
#include <libdeflate.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "unsmear/base/errors.hpp"

namespace unsmear {
namespace {

std::uint32_t checksum_of(std::uint32_t kind, std::string_view bytes) {
  return libdeflate_crc32(kind, bytes.data(), bytes.size());
}

bool lock(int descriptor, const std::filesystem::path& path) {
  // Some network file systems have no locks, and fail in other ways.
  if (::flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  // The lock's last holder may have renamed the file, as a finished shard, since it was opened.
  struct stat opened{}, named{};
  return ::fstat(descriptor, &opened) == 0 && ::stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

RecordFile::RecordFile(std::filesystem::path path, Mode mode)
    : path_(std::move(path)),
      descriptor_(::open(
          path_.c_str(),
          O_CLOEXEC | O_NONBLOCK | (mode == Mode::read ? O_RDONLY : O_RDWR | O_CREAT | O_NOFOLLOW),
          0666)) {
  if (descriptor_ < 0) {
    const int cause = errno;
    if (cause == ENOSPC || cause == EDQUOT) fail_to_write();
    throw InputError("cannot {} '{}': {}", mode == Mode::read ? "read" : "write", path_.string(),
                     std::generic_category().message(cause));
  }
  if (mode == Mode::write && !lock(descriptor_, path_)) {
    ::close(descriptor_);
    throw InputError("another run is writing '{}'; choose another output", path_.string());
  }
}

RecordFile::~RecordFile() { ::close(descriptor_); }

std::uint64_t RecordFile::size() const {
  struct stat status{};
  return ::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

bool RecordFile::has_signature() const {
  std::string first(start, '\0');
  return size() >= start && read_at(0, first.data(), first.size()) && first == signature;
}

std::optional<RecordFile::Record> RecordFile::peek(std::uint64_t place) const {
  Record record;
  const auto end = size();
  if (place + sizeof record > end || !read_at(place, &record, sizeof record) ||
      record.size > end - place - sizeof record) {
    return std::nullopt;
  }
  return record;
}

std::optional<std::string> RecordFile::read(std::uint64_t place, std::uint32_t kind) const {
  const auto record = peek(place);
  if (!record || record->kind != kind) return std::nullopt;
  std::string bytes(record->size, '\0');
  if (!read_at(place + sizeof(Record), bytes.data(), bytes.size()) ||
      checksum_of(kind, bytes) != record->checksum) {
    return std::nullopt;
  }
  return bytes;
}

std::uint64_t RecordFile::write(std::uint64_t place, std::uint32_t kind, std::string_view bytes) {
  if (size() > place && ::ftruncate(descriptor_, static_cast<off_t>(place)) != 0) fail_to_write();
  if (place == start) write_at(0, signature.data(), signature.size());
  const Record record{kind, checksum_of(kind, bytes), bytes.size()};
  write_at(place, &record, sizeof record);
  write_at(place + sizeof record, bytes.data(), bytes.size());
  return record.after(place);
}

void RecordFile::flush() const {
  if (::fsync(descriptor_) != 0) fail_to_write();
}

bool RecordFile::read_at(std::uint64_t place, void* to, std::size_t size) const {
  for (std::size_t done = 0; done < size;) {
    const auto got = ::pread(descriptor_, static_cast<char*>(to) + done, size - done,
                             static_cast<off_t>(place + done));
    if (got == 0) return false;
    if (got > 0) done += got;
    // That is no sign of damage, for which a checkpoint would be cut short.
    if (got < 0 && errno != EINTR) {
      const int cause = errno;
      throw std::system_error(cause, std::generic_category(),
                              formatted("cannot read '{}'", path_.string()));
    }
  }
  return true;
}

void RecordFile::write_at(std::uint64_t place, const void* from, std::size_t size) const {
  for (std::size_t done = 0; done < size;) {
    const auto written = ::pwrite(descriptor_, static_cast<const char*>(from) + done, size - done,
                                  static_cast<off_t>(place + done));
    if (written > 0) done += written;
    if (written < 0 && errno != EINTR) fail_to_write();
  }
}

void RecordFile::fail_to_write() const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(),
                          formatted("cannot write '{}'", path_.string()));
}

}  // namespace unsmear
