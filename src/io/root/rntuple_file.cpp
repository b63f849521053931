#include <TFile.h>
#include <TKey.h>

#include <ROOT/RNTuple.hxx>
#include <ROOT/RNTupleReader.hxx>
#include <algorithm>

#include "unsmear/io/numbers.hpp"
#include "unsmear/io/root/root_file.hpp"

namespace unsmear::io {
namespace {

std::optional<Number> rntuple_number(std::string_view type) {
  static constexpr std::pair<std::string_view, Number> known[] = {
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
  for (const auto& [name, number] : known) {
    if (name == type) return number;
  }
  return std::nullopt;
}

/// A field of plain numbers, and the collection that it lies in. Reading only these needs no
/// dictionary of the classes around them.
struct Leaf {
  ROOT::DescriptorId_t field = ROOT::kInvalidDescriptorId;
  std::optional<ROOT::DescriptorId_t> collection;
  Number type = Number::f64;
};

struct OpenLeaf {
  OpenLeaf(ROOT::RNTupleReader& reader, const Leaf& leaf)
      : view(reader.GetView<void>(leaf.field)), bulk(view.CreateBulk()) {
    if (leaf.collection) lists.emplace(reader.GetCollectionView(*leaf.collection));
  }

  ROOT::RNTupleView<void> view;
  ROOT::RFieldBase::RBulkValues bulk;
  std::optional<ROOT::RNTupleCollectionView> lists;
};

struct Cluster {
  std::uint64_t first, end;
  ROOT::DescriptorId_t id;
};

class RNTupleFile final : public EventFile {
 public:
  RNTupleFile(std::unique_ptr<TFile> file, TKey& key) : file_(std::move(file)) {
    const std::unique_ptr<ROOT::RNTuple> anchor(key.ReadObject<ROOT::RNTuple>());
    if (!anchor) fail("its RNTuple is corrupt");
    reader_ = ROOT::RNTupleReader::Open(*anchor);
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

  std::optional<std::int64_t> events(std::span<const std::size_t>) const override {
    return reader_->GetNEntries();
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
    auto first = next_ - cluster.first;
    auto items = count;
    if (leaf.lists) {
      const auto before = column.offsets.back();
      for (std::size_t i = 0; i < count; ++i) {
        const auto list = leaf.lists->GetCollectionRange(next_ + i);
        if (i == 0) first = (*list.begin()).GetIndexInCluster();
        column.offsets.push_back(column.offsets.back() + list.size());
      }
      items = column.offsets.back() - before;
    }
    if (items == 0) return;
    const auto numbers = product(contents_.schema[index].shape);
    const ROOT::RNTupleLocalRange range(cluster.id, first * numbers, (first + items) * numbers);
    append(column, leaves_[index].type, leaf.bulk.ReadBulk(range), items * numbers);
  }

  void add_field(const ROOT::RNTupleDescriptor& descriptor, const ROOT::RFieldDescriptor& field,
                 ColumnInfo info, Leaf leaf, int depth) {
    constexpr int deepest = 32;
    const auto skip = [&](std::string holds) {
      contents_.skipped.push_back({info.name, std::move(holds)});
    };
    if (const auto type = rntuple_number(field.GetTypeName())) {
      info.storage = storage_of(*type);
      contents_.schema.push_back(info);
      leaves_.push_back({field.GetId(), leaf.collection, *type});
      return;
    }
    using enum ROOT::ENTupleStructure;
    const auto structure = field.GetStructure();
    if (field.GetTypeName() == "std::string") return skip("text");
    if (field.GetLinkIds().empty() || depth > deepest ||
        (structure != kPlain && structure != kCollection && structure != kRecord)) {
      return skip("values of the type " + field.GetTypeName());
    }
    if (structure == kCollection) {
      if (info.jagged || !info.shape.empty()) return skip("lists of lists");
      info.jagged = true;
      leaf.collection = field.GetId();
    }
    if (field.GetNRepetitions() > 0) info.shape.push_back(field.GetNRepetitions());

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

std::unique_ptr<EventFile> open_rntuple(std::unique_ptr<TFile> file, TKey& key) {
  try {
    return std::make_unique<RNTupleFile>(std::move(file), key);
  } catch (const ROOT::RException& error) {
    fail("its RNTuple is corrupt or of an unknown version ({})", first_line(error.what()));
  }
}

}  // namespace unsmear::io
