#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "unsmear/jobs/jobs.hpp"

// What checkpoints and shards hold. Both are record files of a label, a context and pieces. A
// shard is a checkpoint that has been given a closing.

namespace unsmear {

namespace record {
inline constexpr std::uint32_t label = 1, context = 2, piece = 3, closing = 4;
}

/// What the runs whose pieces go together agree in.
using Identity = std::map<std::string, std::string>;

/// Such as "model, and in seed (2 against 1)".
std::string differences(const Identity& own, const Identity& other);

struct Label {
  Identity identity;
  std::optional<Shard> shard;
};

struct Piece {
  std::size_t number = 0;
  std::string input;  ///< The fingerprint of the input, up to this piece's end.
  std::string bytes;
};

struct Closing {
  std::size_t pieces = 0;
  std::string input;  ///< The fingerprint of the whole input.
  std::vector<std::string> warnings;
};

inline auto fields(Shard& shard) { return std::tie(shard.index, shard.count); }
inline auto fields(Label& label) { return std::tie(label.identity, label.shard); }
inline auto fields(Piece& piece) { return std::tie(piece.number, piece.input, piece.bytes); }
inline auto fields(Closing& end) { return std::tie(end.pieces, end.input, end.warnings); }

struct PieceFile {
  std::filesystem::path path;
  Label label;
  std::uint64_t context = 0;          ///< The place of that record.
  std::vector<std::uint64_t> places;  ///< Of the pieces.
  std::optional<Closing> closing;

  /// Finds the records up to the first that is cut short, without reading the pieces. Throws
  /// InputError where the file does not begin as one of these does.
  static PieceFile survey(const std::filesystem::path& path);

  /// These throw InputError where the record is damaged.
  [[nodiscard]] std::string read_context() const;
  [[nodiscard]] Piece read_piece(std::size_t turn) const;
};

/// All the pieces of a run, which stay on the disk until they are asked for.
class Pieces {
 public:
  /// `files` is a checkpoint, or all the shards in their order.
  Pieces(std::vector<PieceFile> files, std::string context);

  [[nodiscard]] const std::string& context() const { return context_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// What `make` gave. Throws InputError where it has been damaged since.
  [[nodiscard]] std::string operator[](std::size_t number) const;

 private:
  std::vector<PieceFile> files_;
  std::string context_;
  std::size_t size_;
};

}  // namespace unsmear
