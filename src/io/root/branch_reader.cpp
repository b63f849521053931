#include "unsmear/io/root/branch_reader.hpp"

#include <TBranch.h>
#include <TDataType.h>
#include <TLeaf.h>
#include <TROOT.h>

#include <charconv>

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

std::optional<Number> number_of_code(int code) {
  using enum Number;
  static const std::map<int, Number> known{
      {kChar_t, i8},    {kUChar_t, u8},    {kBool_t, u8},    {kShort_t, i16},
      {kUShort_t, u16}, {kInt_t, i32},     {kCounter, i32},  {kUInt_t, u32},
      {kLong_t, i64},   {kLong64_t, i64},  {kULong_t, u64},  {kULong64_t, u64},
      {kFloat_t, f32},  {kFloat16_t, f32}, {kDouble_t, f64}, {kDouble32_t, f64}};
  return known.contains(code) ? std::optional(known.at(code)) : std::nullopt;
}

std::vector<std::size_t> fixed_lengths(std::string_view declaration) {
  // The range of a truncated float follows a slash, also in brackets.
  declaration = declaration.substr(0, declaration.find('/'));
  std::vector<std::size_t> lengths;
  for (auto at = declaration.find('['); at != std::string_view::npos;
       at = declaration.find('[', at + 1)) {
    std::size_t length = 0;
    const auto [end, error] =
        std::from_chars(declaration.begin() + at + 1, declaration.end(), length);
    if (length > 0 && end != declaration.end() && *end == ']') lengths.push_back(length);
  }
  return lengths;
}

int leaf_code(const TLeaf& leaf) {
  if (leaf.InheritsFrom("TLeafC")) return kCharStar;
  const auto* type = gROOT->GetType(leaf.GetTypeName());
  return type == nullptr ? kOther_t : type->GetType();
}

std::vector<std::size_t> leaf_shape(const TLeaf& leaf) {
  if (leaf.GetLenStatic() < 1) fail("it is corrupt in leaf '{}'", leaf.GetName());
  const auto numbers = static_cast<std::size_t>(leaf.GetLenStatic());
  auto shape = fixed_lengths(leaf.GetTitle());
  if (product(shape) == numbers) return shape;
  return numbers == 1 ? std::vector<std::size_t>() : std::vector{numbers};
}

}  // namespace unsmear::io
