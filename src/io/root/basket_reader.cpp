#include <TBasket.h>
#include <TBranchElement.h>
#include <TBuffer.h>
#include <TClass.h>
#include <TLeaf.h>
#include <TVirtualCollectionProxy.h>
#include <TVirtualStreamerInfo.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "unsmear/io/root/branch_reader.hpp"

namespace unsmear::io {
namespace {

/// A std::vector is stored behind a byte count, a version and its length.
constexpr std::size_t vector_header = 10;
/// A member that points to an array is stored behind a flag that says whether it is null.
constexpr std::size_t pointer_header = 1;

/// Reads the lengths of a branch's arrays.
struct Counter {
  std::unique_ptr<BranchReader> reader;
  std::size_t member = 0;
};

Counter read_counter(TLeaf& leaf);

/// Takes whole baskets from ROOT, as its bulk interface does. That interface is of no use here
/// since it refuses arrays of varying length, and entries in the middle of a basket.
class BasketReader final : public BranchReader {
 public:
  BasketReader(TBranch& branch, Number type, ColumnInfo info, std::size_t header = 0)
      : branch_(branch), type_(type), header_(header), item_(product(info.shape) * size_of(type)) {
    info.storage = storage_of(type);
    members_.push_back(std::move(info));
  }

  void read(std::int64_t first, std::int64_t end, std::span<const Request> requests) override {
    while (first < end) {
      // ROOT drops a counter's basket when it reads one of the arrays that it counts.
      if (first < begin_ || first >= end_ || branch_.GetListOfBaskets()->At(index_) != basket_) {
        load(first);
      }
      const auto stop = std::min(end, end_);
      for (const auto& request : requests) {
        if (members_[0].jagged) {
          append_lists(*request.column, first - begin_, stop - begin_);
        } else {
          append_bytes(*request.column, basket_->GetKeylen() + (first - begin_) * item_,
                       (stop - first) * item_);
        }
      }
      first = stop;
    }
  }

 private:
  void require(bool sound) const {
    if (!sound) fail("it is corrupt in branch '{}'", branch_.GetName());
  }

  void load(std::int64_t entry) {
    begin_ = end_ = 0;
    branch_.DropBaskets("all");
    const auto* starts = branch_.GetBasketEntry();
    const auto index =
        std::upper_bound(starts, starts + branch_.GetWriteBasket() + 1, entry) - starts - 1;
    basket_ = index < 0 ? nullptr : branch_.GetBasket(static_cast<int>(index));
    require(basket_ != nullptr && basket_->GetBufferRef() != nullptr);
    const std::int64_t entries = basket_->GetNevBuf();
    const std::int64_t bytes = basket_->GetLast() - basket_->GetKeylen();
    require(entry < starts[index] + entries && basket_->GetKeylen() >= 0 && bytes >= 0 &&
            basket_->GetLast() <= basket_->GetBufferRef()->BufferSize());
    require(index == branch_.GetWriteBasket() || starts[index] + entries == starts[index + 1]);
    if (members_[0].jagged) {
      offsets_ =
          lacks_offsets() ? count_offsets(starts[index], entries) : basket_->GetEntryOffset();
    }
    require(members_[0].jagged ? offsets_ != nullptr : std::cmp_equal(bytes, entries * item_));
    index_ = static_cast<int>(index);
    begin_ = starts[index];
    end_ = begin_ + entries;
  }

  TLeaf& leaf() const { return *static_cast<TLeaf*>(branch_.GetListOfLeaves()->At(0)); }

  /// The offsets follow the entries, but a tree with ROOT's feature kGenerateOffsetMap leaves out
  /// those that a counter implies. Each basket is asked, as merged files may hold both kinds.
  bool lacks_offsets() const {
    return branch_.GetNleaves() == 1 && leaf().CanGenerateOffsetArray() &&
           basket_->GetKeylen() + basket_->GetObjlen() <= basket_->GetLast();
  }

  /// ROOT's own reconstruction starts from the last entry that it has read and not from the
  /// basket's first, and takes each item for one number.
  const int* count_offsets(std::int64_t first, std::int64_t entries) {
    if (!counter_.reader) counter_ = read_counter(*leaf().GetLeafCount());
    Column counts;
    counter_.reader->read(first, first + entries, std::array{Request{counter_.member, &counts}});
    require(std::ssize(counts.integers) == entries);
    const auto* buffer = basket_->GetBufferRef()->Buffer();
    const std::int64_t last = basket_->GetLast();
    std::int64_t at = basket_->GetKeylen();
    counted_.clear();
    for (const auto count : counts.integers) {
      require(count >= 0 && count <= std::numeric_limits<int>::max() &&
              std::cmp_less_equal(at + header_, last));
      counted_.push_back(static_cast<int>(at));
      const bool is_null = header_ == pointer_header && buffer[at] == 0;
      at += static_cast<std::int64_t>(header_ + (is_null ? 0 : count * item_));
    }
    require(at == last);
    return counted_.data();
  }

  void append_bytes(Column& column, std::size_t from, std::size_t count) const {
    append(column, type_, basket_->GetBufferRef()->Buffer() + from, count / size_of(type_),
           std::endian::big);
  }

  void append_lists(Column& column, std::int64_t first, std::int64_t end) {
    const auto* buffer = basket_->GetBufferRef()->Buffer();
    const auto last = basket_->GetLast();
    const auto start = [&](std::int64_t i) { return i < end_ - begin_ ? offsets_[i] : last; };
    const auto item = static_cast<unsigned>(item_);
    require(start(first) >= basket_->GetKeylen());
    packed_.clear();
    for (auto i = first; i < end; ++i) {
      const std::int64_t from = start(i) + static_cast<std::int64_t>(header_);
      const std::int64_t to = start(i + 1);
      const auto bytes = static_cast<unsigned>(to - from);
      require(from <= to && to <= last && bytes % item == 0);
      column.offsets.push_back(column.offsets.back() + bytes / item);
      if (header_ > 0) packed_.append(buffer + from, bytes);
    }
    if (header_ > 0) {
      append(column, type_, packed_.data(), packed_.size() / size_of(type_), std::endian::big);
    } else {
      append_bytes(column, start(first), start(end) - start(first));
    }
  }

  TBranch& branch_;
  Number type_;
  std::size_t header_;  ///< Bytes before the numbers of each entry.
  std::size_t item_;    ///< Bytes.
  TBasket* basket_ = nullptr;
  int index_ = 0;                 ///< The index of `basket_`.
  const int* offsets_ = nullptr;  ///< For lists, where each of the basket's entries starts.
  Counter counter_;
  std::vector<int> counted_;          ///< Those offsets, where the basket has none.
  std::int64_t begin_ = 0, end_ = 0;  ///< The basket's entries.
  std::string packed_;                ///< Entries without their headers.
};

Counter read_counter(TLeaf& leaf) {
  auto& branch = *leaf.GetBranch();
  // The branch of a split collection holds nothing but its size.
  if (const auto* element = dynamic_cast<TBranchElement*>(&branch);
      element != nullptr && (element->GetType() == TBranchElement::kClonesNode ||
                             element->GetType() == TBranchElement::kSTLNode)) {
    return {std::make_unique<BasketReader>(branch, Number::i32, ColumnInfo{})};
  }
  if (auto reader = read_baskets(branch)) return {std::move(reader)};
  auto reader = read_leaves(branch);
  const auto& members = reader->members();
  const auto found =
      std::ranges::find(members, formatted(".{}", leaf.GetName()), &ColumnInfo::name);
  if (found == members.end()) fail("it is corrupt in branch '{}'", branch.GetName());
  const std::size_t member = found - members.begin();
  return {std::move(reader), member};
}

/// Truncated floats are stored otherwise than they lie in memory.
std::optional<Number> stored_number(int code) {
  return code == kDouble32_t || code == kFloat16_t ? std::nullopt : number_of_code(code);
}

std::unique_ptr<BranchReader> read_element(TBranchElement& branch) {
  const bool in_collection = branch.GetType() == TBranchElement::kClonesMemberNode ||
                             branch.GetType() == TBranchElement::kSTLMemberNode;
  const int code = branch.GetID() < 0 ? -1 : branch.GetStreamerType();
  if (code > 0 && code < TVirtualStreamerInfo::kObject) {
    const auto type = stored_number(code % TVirtualStreamerInfo::kOffsetL);
    const bool pointer = code > TVirtualStreamerInfo::kOffsetP;
    if (!type || (pointer && in_collection)) return nullptr;
    const ColumnInfo info{.jagged = in_collection || pointer,
                          .shape = fixed_lengths(branch.GetName())};
    if (pointer && !info.shape.empty()) return nullptr;
    return std::make_unique<BasketReader>(branch, *type, info, pointer ? pointer_header : 0);
  }

  TClass* type = nullptr;
  EDataType ignored{};
  if (in_collection || branch.GetExpectedType(type, ignored) != 0 || type == nullptr) {
    return nullptr;
  }
  auto* collection = type->GetCollectionProxy();
  const std::string_view name = type->GetName();
  if (collection == nullptr || collection->GetValueClass() != nullptr ||
      collection->HasPointers() ||
      !(name.starts_with("vector<") || name.starts_with("ROOT::VecOps::RVec<")) ||
      !fixed_lengths(branch.GetName()).empty()) {
    return nullptr;
  }
  const auto number = stored_number(collection->GetType());
  if (!number) return nullptr;
  return std::make_unique<BasketReader>(branch, *number, ColumnInfo{.jagged = true}, vector_header);
}

}  // namespace

std::unique_ptr<BranchReader> read_baskets(TBranch& branch) {
  if (auto* element = dynamic_cast<TBranchElement*>(&branch)) return read_element(*element);
  if (branch.IsA() != TBranch::Class() || branch.GetNleaves() != 1) return nullptr;

  const auto* leaf = static_cast<TLeaf*>(branch.GetListOfLeaves()->At(0));
  const auto type = stored_number(leaf_code(*leaf));
  if (!type) return nullptr;
  ColumnInfo info{.jagged = leaf->GetLeafCount() != nullptr, .shape = leaf_shape(*leaf)};
  info.four_vectors = info.shape == std::vector<std::size_t>{4} &&
                      std::string_view(branch.GetTitle()).ends_with(four_vector_components);
  return std::make_unique<BasketReader>(branch, *type, info);
}

}  // namespace unsmear::io
