#include <TFile.h>
#include <TKey.h>

#include <ROOT/RNTuple.hxx>
#include <ROOT/RNTupleReader.hxx>
#include <algorithm>
#include <ranges>

#include "unsmear/io/numbers.hpp"
#include "unsmear/io/root/root_file.hpp"

namespace unsmear::io {
namespace {

std::optional<Number> rntuple_number(std::string_view type) {
  static const std::map<std::string_view, Number> known{
      {"float", Number::f32},
      {"double", Number::f64},
      {"bool", Number::u8},
      {"char", Number::i8},
      {"std::int8_t", Number::i8},
      {"std::uint8_t", Number::u8},
      {"std::int16_t", Number::i16},
      {"std::uint16_t", Number::u16},
      {"std::int32_t", Number::i32},
      {"std::uint32_t", Number::u32},
      {"std::int64_t", Number::i64},
      {"std::uint64_t", Number::u64},
      {"ROOT::RNTupleCardinality<std::uint32_t>", Number::u32},
      {"ROOT::RNTupleCardinality<std::uint64_t>", Number::u64}};
  return known.contains(type) ? std::optional(known.at(type)) : std::nullopt;
}

/// A field that lies between an entry and its numbers, and changes how many there are.
struct Level {
  enum class Kind { list, optional, array };

  Kind kind;
  ROOT::DescriptorId_t field;
  std::size_t length = 0;  ///< Only an array has a length.
};

/// A field of plain numbers, and the levels above it. Reading only these needs no dictionary of the
/// classes around them.
struct Leaf {
  ROOT::DescriptorId_t field = ROOT::kInvalidDescriptorId;
  std::vector<Level> levels;
  Number type = Number::f64;
};

struct OpenLeaf {
  OpenLeaf(ROOT::RNTupleReader& reader, const Leaf& leaf)
      : view(reader.GetView<void>(leaf.field)), bulk(view.CreateBulk()) {
    for (const auto& level : leaf.levels) {
      if (level.kind == Level::Kind::array) continue;
      collections.push_back(reader.GetCollectionView(level.field));
    }
  }

  ROOT::RNTupleView<void> view;
  ROOT::RFieldBase::RBulkValues bulk;
  /// These view the lists and the optionals, which are stored as lists of at most one item.
  std::vector<ROOT::RNTupleCollectionView> collections;
};

/// The items of one field that belong to a run of entries. They lie side by side in their cluster.
struct Items {
  ROOT::DescriptorId_t cluster;
  std::uint64_t first, count;
  /// Below an optional, which of the column's places have an item. Otherwise empty.
  std::vector<bool> present;

  void enter_array(std::size_t length) {
    first *= length;
    count *= length;
    std::vector<bool> inner;
    for (const bool here : present) inner.insert(inner.end(), length, here);
    present = std::move(inner);
  }

  /// Moves to the items of a collection, and calls `note` with the size that it has in each place.
  template <class Note>
  void enter_collection(ROOT::RNTupleCollectionView& collection, const Note& note) {
    Items inner{cluster, 0, 0};
    const std::size_t places = present.empty() ? count : present.size();
    for (std::size_t place = 0, next = first; place < places; ++place) {
      if (!present.empty() && !present[place]) {
        note(0);
        continue;
      }
      const auto range = collection.GetCollectionRange(ROOT::RNTupleLocalIndex(cluster, next));
      if (next++ == first) inner.first = (*range.begin()).GetIndexInCluster();
      inner.count += range.size();
      note(range.size());
    }
    *this = std::move(inner);
  }
};

struct Cluster {
  std::uint64_t first, end;
  ROOT::DescriptorId_t id;
};

class RNTupleFile final : public EventFile {
 public:
  RNTupleFile(std::unique_ptr<TFile> file, TKey& key, std::string name) : file_(std::move(file)) {
    contents_.tree = std::move(name);
    const std::unique_ptr<ROOT::RNTuple> anchor(key.ReadObject<ROOT::RNTuple>());
    if (!anchor) fail("its RNTuple is corrupt");
    reader_ = ROOT::RNTupleReader::Open(*anchor);
    total_ = reader_->GetNEntries();
    const auto& descriptor = reader_->GetDescriptor();
    for (const auto& field : descriptor.GetTopLevelFields()) {
      add_field(descriptor, field, {.name = field.GetFieldName()}, {}, 0);
    }
    for (const auto& cluster : descriptor.GetClusterIterable()) {
      const auto first = cluster.GetFirstEntryIndex();
      clusters_.push_back({first, first + cluster.GetNEntries(), cluster.GetId()});
    }
    std::ranges::sort(clusters_, {}, &Cluster::end);
  }

  std::size_t read(std::span<const std::size_t> columns, std::size_t most,
                   std::span<Column> into) override {
    const auto cluster = std::ranges::upper_bound(clusters_, next_, {}, &Cluster::end);
    if (cluster == clusters_.end()) return 0;
    const auto count = std::min<std::size_t>(most, cluster->end - next_);
    try {
      // ROOT fetches the pages of all open fields of a cluster in one go.
      for (const auto column : columns) open_.try_emplace(column, *reader_, leaves_[column]);
      for (std::size_t i = 0; i < columns.size(); ++i) {
        read_leaf(columns[i], *cluster, count, into[i]);
      }
    } catch (const ROOT::RException& error) {
      fail("it is corrupt ({})", first_line(error.what()));
    }
    next_ += count;
    return count;
  }

 private:
  void read_leaf(std::size_t index, const Cluster& cluster, std::size_t count, Column& column) {
    auto& leaf = open_.at(index);
    Items items{cluster.id, next_ - cluster.first, count};
    auto collection = leaf.collections.begin();
    for (const auto& level : leaves_[index].levels) {
      if (level.kind == Level::Kind::array) {
        items.enter_array(level.length);
      } else if (level.kind == Level::Kind::list) {
        items.enter_collection(*collection++, [&](std::size_t size) {
          column.offsets.push_back(column.offsets.back() + size);
        });
      } else {
        std::vector<bool> present;
        items.enter_collection(*collection++, [&](std::size_t size) {
          if (size > 1) fail("it is corrupt in field '{}'", contents_.schema[index].name);
          present.push_back(size == 1);
        });
        items.present = std::move(present);
      }
    }
    if (items.count > 0) {
      const ROOT::RNTupleLocalRange range(cluster.id, items.first, items.first + items.count);
      append(column, leaves_[index].type, leaf.bulk.ReadBulk(range), items.count);
    }
    insert_nulls(column, items.present, !is_real(contents_.schema[index].storage));
  }

  /// uproot gives no type to an optional record, such as a padded list's particle. Only its sizes
  /// tell it from a list.
  bool is_optional_record(const ROOT::RNTupleDescriptor& descriptor,
                          const ROOT::RFieldDescriptor& field) const {
    if (!field.GetTypeName().empty()) return false;
    auto sizes = reader_->GetCollectionView(field.GetId());
    const auto count =
        descriptor.GetNElements(descriptor.FindPhysicalColumnId(field.GetId(), 0, 0));
    for (std::uint64_t i = 0; i < count; ++i) {
      if (sizes(i) > 1) return false;
    }
    return true;
  }

  void add_field(const ROOT::RNTupleDescriptor& descriptor, const ROOT::RFieldDescriptor& field,
                 ColumnInfo info, Leaf leaf, int depth) {
    constexpr int deepest = 32;
    const auto skip = [&](std::string holds) {
      contents_.skipped.push_back({info.name, std::move(holds)});
    };
    if (const auto type = rntuple_number(field.GetTypeName())) {
      info.storage = storage_of(*type);
      // A missing list is an empty one, so only the optionals inside the list make nulls.
      for (const auto& level : std::views::reverse(leaf.levels)) {
        if (level.kind == Level::Kind::list) break;
        if (level.kind == Level::Kind::optional) info.storage = nullable(info.storage);
      }
      contents_.schema.push_back(info);
      leaves_.push_back({field.GetId(), leaf.levels, *type});
      return;
    }
    using enum ROOT::ENTupleStructure;
    const auto structure = field.GetStructure();
    if (field.GetTypeName() == "std::string") return skip("text");
    if (field.GetLinkIds().empty() || depth > deepest ||
        (structure != kPlain && structure != kCollection && structure != kRecord)) {
      return skip("values of the type " + field.GetTypeName());
    }
    const bool is_inside = info.jagged || !info.shape.empty();
    if (field.GetTypeName().starts_with("std::optional<") ||
        field.GetTypeName().starts_with("std::unique_ptr<") ||
        (is_inside && structure == kCollection && is_optional_record(descriptor, field))) {
      leaf.levels.push_back({Level::Kind::optional, field.GetId()});
    } else if (structure == kCollection) {
      if (is_inside) return skip("lists of lists");
      info.jagged = true;
      leaf.levels.push_back({Level::Kind::list, field.GetId()});
    }
    if (field.GetNRepetitions() > 0) {
      info.shape.push_back(field.GetNRepetitions());
      leaf.levels.push_back({Level::Kind::array, field.GetId(), field.GetNRepetitions()});
    }

    for (const auto id : field.GetLinkIds()) {
      const auto& inner = descriptor.GetFieldDescriptor(id);
      auto member = info;
      const bool base_class = inner.GetFieldName().starts_with(':');
      if (structure == kRecord && !base_class) member.name += "." + inner.GetFieldName();
      add_field(descriptor, inner, member, leaf, depth + 1);
    }
  }

  std::unique_ptr<TFile> file_;
  std::unique_ptr<ROOT::RNTupleReader> reader_;
  std::vector<Leaf> leaves_;  ///< One for each column of the schema.
  std::map<std::size_t, OpenLeaf> open_;
  std::vector<Cluster> clusters_;
  std::uint64_t next_ = 0;
};

}  // namespace

std::unique_ptr<EventFile> open_rntuple(std::unique_ptr<TFile> file, TKey& key, std::string name) {
  try {
    return std::make_unique<RNTupleFile>(std::move(file), key, std::move(name));
  } catch (const ROOT::RException& error) {
    fail("its RNTuple is corrupt or of an unknown version ({})", first_line(error.what()));
  }
}

}  // namespace unsmear::io
