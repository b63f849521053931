#include <TBranch.h>
#include <TDataType.h>
#include <TLeaf.h>

#include "unsmear/io/root/branch_reader.hpp"

namespace unsmear::io {
namespace {

class LeafReader final : public BranchReader {
 public:
  explicit LeafReader(TBranch& branch) : branch_(branch) {
    for (auto* object : *branch.GetListOfLeaves()) {
      auto* leaf = static_cast<TLeaf*>(object);
      const auto name = branch.GetNleaves() == 1 ? "" : formatted(".{}", leaf->GetName());
      const auto code = leaf_code(*leaf);
      const auto type = number_of_code(code);
      if (!type) {
        skipped_.push_back({name, code == kCharStar ? "text" : leaf->GetTypeName()});
        continue;
      }
      leaves_.emplace_back(leaf, *type);
      members_.push_back({.name = name,
                          .storage = storage_of(*type),
                          .jagged = leaf->GetLeafCount() != nullptr,
                          .shape = leaf_shape(*leaf)});
    }
  }

  void read(std::int64_t first, std::int64_t end, std::span<const Request> requests) override {
    for (auto entry = first; entry < end; ++entry) {
      if (branch_.GetEntry(entry) < 0) fail("it is corrupt in branch '{}'", branch_.GetName());
      for (const auto& [member, column] : requests) {
        const auto [leaf, type] = leaves_[member];
        append(*column, type, leaf->GetValuePointer(), leaf->GetLen());
        if (column->is_list()) column->offsets.push_back(column->items());
      }
    }
  }

 private:
  TBranch& branch_;
  std::vector<std::pair<TLeaf*, Number>> leaves_;
};

}  // namespace

std::unique_ptr<BranchReader> read_leaves(TBranch& branch) {
  return std::make_unique<LeafReader>(branch);
}

}  // namespace unsmear::io
