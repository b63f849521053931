#include <TBranchElement.h>
#include <TClass.h>
#include <TClonesArray.h>
#include <TLeafObject.h>
#include <TStreamerElement.h>
#include <TStreamerInfo.h>
#include <TVirtualCollectionProxy.h>

#include "unsmear/io/root/branch_reader.hpp"

namespace unsmear::io {
namespace {

/// The way from a branch's object to some numbers, through at most one collection.
struct Path {
  std::ptrdiff_t outer = 0;  ///< From the object to the collection, or with none to the numbers.
  TVirtualCollectionProxy* collection = nullptr;
  bool clones = false;       ///< The collection is a TClonesArray.
  std::ptrdiff_t inner = 0;  ///< From an item of the collection to the numbers.
  Number type = Number::f64;
  int depth = 0;

  [[nodiscard]] bool jagged() const { return clones || collection != nullptr; }
  void advance(std::ptrdiff_t bytes) { (jagged() ? inner : outer) += bytes; }
};

/// Lets ROOT build each entry's object, and finds the numbers in it by its class's description.
class ObjectReader final : public BranchReader {
 public:
  /// ROOT stores a TObject that streams itself, such as a TLorentzVector, in a leaf of its own
  /// kind.
  explicit ObjectReader(TLeafObject& leaf) : branch_(*leaf.GetBranch()), leaf_(&leaf) {
    if (leaf.GetClass() != TClonesArray::Class()) {
      add_class(leaf.GetClass(), "", {});
      return;
    }
    // Only an entry says what the array holds.
    auto* clones = branch_.GetEntry(0) > 0 ? static_cast<TClonesArray*>(leaf.GetObject()) : nullptr;
    add_class(clones == nullptr ? nullptr : clones->GetClass(), "", {.clones = true});
  }

  explicit ObjectReader(TBranchElement& branch) : branch_(branch), element_(&branch) {
    if (branch.GetID() < 0) {
      auto* type = branch.GetClass();
      if (type == TClonesArray::Class()) {
        add_class(TClass::GetClass(branch.GetClonesName()), "", {.clones = true});
      } else {
        add_class(type, "", {});
      }
      return;
    }
    // A member of a split object, whose branch points at that object or at the collection of them.
    Path path{.clones = branch.GetType() == TBranchElement::kClonesMemberNode};
    if (branch.GetType() == TBranchElement::kSTLMemberNode) {
      path.collection = branch.GetCollectionProxy();
    }
    split_collection_ = path.jagged();
    auto* info = branch.GetInfo();
    if (auto* element = info == nullptr ? nullptr : info->GetElement(branch.GetID())) {
      add_element(*element, "", path);
    }
  }

  void read(std::int64_t first, std::int64_t end, std::span<const Request> requests) override {
    for (auto entry = first; entry < end; ++entry) {
      char* object = branch_.GetEntry(entry) < 0 ? nullptr : this->object();
      if (object == nullptr) fail("it is corrupt in branch '{}'", branch_.GetName());
      for (const auto& [member, column] : requests) {
        append_entry(*column, object, paths_[member], product(members_[member].shape));
      }
    }
  }

 private:
  char* object() const {
    if (leaf_ != nullptr) return reinterpret_cast<char*>(leaf_->GetObject());
    return element_->GetOffset() == TVirtualStreamerInfo::kMissing ? nullptr
                                                                   : element_->GetObject();
  }

  void append_entry(Column& column, char* object, const Path& path, std::size_t run) const {
    object += path.outer;
    if (!path.jagged()) return append(column, path.type, object, run);

    const auto offset = path.inner + (split_collection_ ? element_->GetOffset() : 0);
    const auto append_item = [&](void* item) {
      if (item == nullptr) fail("its branch '{}' has a list with a gap", branch_.GetName());
      append(column, path.type, static_cast<char*>(item) + offset, run);
    };
    if (path.clones) {
      const auto& clones = *reinterpret_cast<TClonesArray*>(object);
      for (int i = 0; i < clones.GetEntriesFast(); ++i) append_item(clones.UncheckedAt(i));
    } else {
      const TVirtualCollectionProxy::TPushPop attached(path.collection, object);
      const auto size = path.collection->Size();
      for (unsigned i = 0; i < size; ++i) append_item(path.collection->At(i));
    }
    column.offsets.push_back(column.items());
  }

  void add_numbers(Number type, const std::string& name, Path path,
                   const std::vector<std::size_t>& shape) {
    path.type = type;
    paths_.push_back(path);
    members_.push_back(
        {.name = name, .storage = storage_of(type), .jagged = path.jagged(), .shape = shape});
  }

  void add_element(TStreamerElement& element, const std::string& name, Path path) {
    using Info = TVirtualStreamerInfo;
    if (element.GetOffset() == Info::kMissing) return;
    path.advance(element.GetOffset());
    const int code = element.GetNewType();
    if (code > 0 && code < Info::kOffsetP) {
      if (const auto type = number_of_code(code % Info::kOffsetL)) {
        std::vector<std::size_t> shape(element.GetArrayDim());
        for (int i = 0; i < element.GetArrayDim(); ++i) shape[i] = element.GetMaxIndex(i);
        return add_numbers(*type, name, path, shape);
      }
    }
    auto* type = element.GetClassPointer();
    if (type == nullptr || element.IsaPointer() || element.GetArrayDim() > 0) {
      skipped_.push_back(
          {name, formatted("{}of the type {}", element.GetArrayDim() > 0 ? "arrays " : "values ",
                           element.GetTypeName())});
      return;
    }
    add_class(type, name, path);
  }

  void add_class(TClass* type, const std::string& name, Path path) {
    constexpr int deepest = 16;
    const auto skip = [&](std::string holds) { skipped_.push_back({name, std::move(holds)}); };
    if (type == nullptr || ++path.depth > deepest) return skip("objects of an unknown class");
    const std::string_view type_name = type->GetName();
    if (type_name == "TObject") return;
    if (type_name == "string" || type_name == "TString") return skip("text");
    if (type_name.starts_with("TRef")) return skip("references to other objects");

    if (auto* collection = type->GetCollectionProxy()) {
      if (path.jagged()) return skip("lists of lists");
      if (collection->HasPointers()) return skip("lists of pointers");
      path.collection = collection;
      if (const auto number = number_of_code(collection->GetType())) {
        return add_numbers(*number, name, path, {});
      }
      return add_class(collection->GetValueClass(), name, path);
    }

    const auto* info = type->InheritsFrom(TCollection::Class()) ? nullptr : type->GetStreamerInfo();
    if (info == nullptr) return skip(formatted("objects of the class {}", type_name));
    for (auto* object : *info->GetElements()) {
      auto& element = *static_cast<TStreamerElement*>(object);
      add_element(element, element.IsBase() ? name : name + "." + element.GetName(), path);
    }
  }

  TBranch& branch_;
  TBranchElement* element_ = nullptr;
  TLeafObject* leaf_ = nullptr;
  bool split_collection_ = false;
  std::vector<Path> paths_;
};

}  // namespace

std::unique_ptr<BranchReader> read_objects(TBranch& branch) {
  if (auto* element = dynamic_cast<TBranchElement*>(&branch)) {
    return std::make_unique<ObjectReader>(*element);
  }
  auto* leaf = dynamic_cast<TLeafObject*>(branch.GetListOfLeaves()->First());
  return leaf == nullptr ? nullptr : std::make_unique<ObjectReader>(*leaf);
}

}  // namespace unsmear::io
