#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace unsmear {

/// The container of shards and of their checkpoints: a signature, and then records with checksums.
/// It only grows, so a kill can damage only its last record.
class RecordFile {
 public:
  static constexpr std::string_view signature = "\x89unsmear shard 1\n";
  /// The offset of the first record.
  static constexpr std::uint64_t start = signature.size();

  struct Record {
    std::uint32_t kind = 0;
    std::uint32_t checksum = 0;
    std::uint64_t size = 0;

    /// Returns where the next record lies, if this one lies at `place`.
    [[nodiscard]] std::uint64_t after(std::uint64_t place) const {
      return place + sizeof(Record) + size;
    }
  };

  enum class Mode { read, write };

  /// Opens the file. A mode that writes creates it if need be, and locks it. Throws InputError
  /// where it cannot be opened, or where another process has the lock.
  RecordFile(std::filesystem::path path, Mode mode);
  ~RecordFile();
  RecordFile(const RecordFile&) = delete;
  RecordFile& operator=(const RecordFile&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] bool has_signature() const;

  /// Returns nothing where the file ends before that record does. It does not read the content.
  [[nodiscard]] std::optional<Record> peek(std::uint64_t place) const;
  /// Returns nothing where the record is cut short, of another kind, or fails its checksum.
  [[nodiscard]] std::optional<std::string> read(std::uint64_t place, std::uint32_t kind) const;

  /// Drops all from `place` on, writes a record there, and returns the place of the next.
  std::uint64_t write(std::uint64_t place, std::uint32_t kind, std::string_view bytes);
  /// Waits until all is on the disk.
  void flush() const;

 private:
  [[nodiscard]] bool read_at(std::uint64_t place, void* to, std::size_t size) const;
  void write_at(std::uint64_t place, const void* from, std::size_t size) const;
  [[noreturn]] void fail_to_write() const;

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace unsmear
