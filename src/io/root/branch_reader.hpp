#pragma once

#include "unsmear/io/event_file.hpp"
#include "unsmear/io/numbers.hpp"

class TBranch;
class TLeaf;

namespace unsmear::io {

/// Reads the columns that one branch without sub-branches holds: its members.
class BranchReader {
 public:
  struct Request {
    std::size_t member;
    Column* column;
  };

  virtual ~BranchReader() = default;

  /// Each member's name is what follows the branch's, as in "" or ".fP.fX".
  [[nodiscard]] const ColumnSchema& members() const { return members_; }
  [[nodiscard]] const std::vector<SkippedColumn>& skipped() const { return skipped_; }

  /// Appends the entries from `first` up to `end`.
  virtual void read(std::int64_t first, std::int64_t end, std::span<const Request> requests) = 0;

 protected:
  ColumnSchema members_;
  std::vector<SkippedColumn> skipped_;
};

/// Reads numbers, arrays and std::vectors of numbers a basket at a time, or else returns null.
std::unique_ptr<BranchReader> read_baskets(TBranch& branch);

/// Reads leaf lists and truncated floats an entry at a time.
std::unique_ptr<BranchReader> read_leaves(TBranch& branch);

/// Reads the numbers inside objects and collections of objects an entry at a time. Returns null for
/// a branch that holds no object.
std::unique_ptr<BranchReader> read_objects(TBranch& branch);

/// Returns the type that an EDataType, or the code of a plain streamer element, has in memory.
std::optional<Number> number_of_code(int code);

/// Returns the fixed lengths in a declaration: {4, 2} for "x[n][4][2]".
std::vector<std::size_t> fixed_lengths(std::string_view declaration);

int leaf_code(const TLeaf& leaf);

/// Returns the shape of a leaf's entry, or of one item where it has a counter.
std::vector<std::size_t> leaf_shape(const TLeaf& leaf);

}  // namespace unsmear::io
