#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "unsmear/exec/options.hpp"

// What checkpoints and shards hold. Both are record files of a label, a context and work units. A
// shard is a checkpoint that has been given a closing.

namespace unsmear {

namespace record {
inline constexpr std::uint32_t label = 1, context = 2, work_unit = 3, closing = 4;
}

/// The settings in which runs must agree for their work units to be joined.
using Identity = std::map<std::string, std::string>;

/// Describes how two runs differ, as in "model, and in seed (2 against 1)".
std::string differences(const Identity& own, const Identity& other);

struct Label {
  Identity identity;
  std::optional<Shard> shard;
};

struct WorkUnit {
  std::size_t number = 0;
  std::string input;  ///< The fingerprint of the input, up to this work unit's end.
  std::string bytes;
};

struct Closing {
  std::size_t work_units = 0;
  std::string input;  ///< The fingerprint of the whole input.
  std::vector<std::string> warnings;
};

inline auto fields(Shard& shard) { return std::tie(shard.index, shard.count); }
inline auto fields(Label& label) { return std::tie(label.identity, label.shard); }
inline auto fields(WorkUnit& work_unit) {
  return std::tie(work_unit.number, work_unit.input, work_unit.bytes);
}
inline auto fields(Closing& end) { return std::tie(end.work_units, end.input, end.warnings); }

struct UnitFile {
  std::filesystem::path path;
  Label label;
  std::uint64_t context = 0;          ///< The file offset of the context's record.
  std::vector<std::uint64_t> places;  ///< The file offsets of the work units.
  std::optional<Closing> closing;

  /// Finds the records up to the first that is cut short, without reading the work units. Throws
  /// InputError where the file does not begin as one of these does.
  static UnitFile survey(const std::filesystem::path& path);

  /// These throw InputError where the record is damaged.
  [[nodiscard]] std::string read_context() const;
  [[nodiscard]] WorkUnit read_unit(std::size_t turn) const;
};

/// All the work units of a run, which stay on the disk until they are asked for.
class WorkUnits {
 public:
  /// `files` holds one checkpoint, or all the shards in their order.
  WorkUnits(std::vector<UnitFile> files, std::string context);

  [[nodiscard]] const std::string& context() const { return context_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Returns what `make` gave. Throws InputError where it has been damaged since.
  [[nodiscard]] std::string operator[](std::size_t number) const;

 private:
  std::vector<UnitFile> files_;
  std::string context_;
  std::size_t size_;
};

}  // namespace unsmear
