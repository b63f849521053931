#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "unsmear/io/event_file.hpp"
#include "unsmear/io/numbers.hpp"

namespace unsmear::io {
namespace {

void check(const arrow::Status& status) {
  if (!status.ok()) {
    fail("it is truncated, corrupt or not Parquet ({})", first_line(status.message()));
  }
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

std::optional<Number> number_of(const arrow::DataType& type) {
  if (arrow::is_integer(type.id())) {
    return integer_of(type.byte_width(), arrow::is_signed_integer(type.id()));
  }
  if (arrow::is_floating(type.id())) return real_of(type.byte_width());
  return type.id() == arrow::Type::BOOL ? std::optional(Number::u8) : std::nullopt;
}

/// Counts the columns of Parquet that a type takes.
int leaves_of(const arrow::DataType& type) {
  int leaves = 0;
  for (const auto& field : type.fields()) leaves += leaves_of(*field->type());
  return std::max(leaves, 1);
}

void append_leaf(Column& column, const arrow::Array& array) {
  const auto before = column.values.size();
  if (array.type_id() == arrow::Type::NA) {
    column.values.resize(before + array.length(), std::numeric_limits<double>::quiet_NaN());
    return;
  }
  if (array.type_id() == arrow::Type::BOOL) {
    for (std::int64_t i = 0; i < array.length(); ++i) {
      const std::uint8_t flag = static_cast<const arrow::BooleanArray&>(array).Value(i) ? 1 : 0;
      append(column, Number::u8, &flag, 1);
    }
  } else if (array.length() > 0) {
    const auto type = number_of(*array.type()).value();
    append(column, type, array.data()->buffers[1]->data() + array.offset() * size_of(type),
           array.length());
  }
  if (array.null_count() == 0) return;
  for (std::int64_t i = 0; i < array.length(); ++i) {
    if (!array.IsNull(i)) continue;
    column.values[before + i] = std::numeric_limits<double>::quiet_NaN();
    if (!arrow::is_floating(array.type_id())) column.integers.end()[i - array.length()] = 0;
  }
}

template <class Lists>
std::shared_ptr<arrow::Array> items_of(const arrow::Array& array, Column& column) {
  const auto& lists = static_cast<const Lists&>(array);
  for (std::int64_t i = 0; i < lists.length(); ++i) {
    column.offsets.push_back(column.offsets.back() + (lists.IsNull(i) ? 0 : lists.value_length(i)));
  }
  return checked(lists.Flatten());
}

/// `array` was read from one column of Parquet, so its structs have one field.
void append_array(Column& column, const arrow::Array& array) {
  switch (array.type_id()) {
    case arrow::Type::STRUCT:
      return append_array(
          column, *checked(static_cast<const arrow::StructArray&>(array).GetFlattenedField(0)));
    case arrow::Type::LIST:
      return append_array(column, *items_of<arrow::ListArray>(array, column));
    case arrow::Type::LARGE_LIST:
      return append_array(column, *items_of<arrow::LargeListArray>(array, column));
    case arrow::Type::FIXED_SIZE_LIST:
      if (array.null_count() > 0) fail("a list of fixed length is missing in it");
      return append_array(column,
                          *checked(static_cast<const arrow::FixedSizeListArray&>(array).Flatten()));
    default:
      return append_leaf(column, array);
  }
}

/// How far one column has been read.
struct Cursor {
  std::unique_ptr<arrow::RecordBatchReader> reader;
  std::shared_ptr<arrow::RecordBatch> batch;
  std::int64_t first = 0, end = 0;  ///< The batch's events.
};

class ParquetFile final : public EventFile {
 public:
  explicit ParquetFile(const std::filesystem::path& path) {
    // Small buffers keep the memory flat, however large the row groups are.
    parquet::ReaderProperties pages;
    pages.enable_buffered_stream();
    pages.set_buffer_size(1 << 18);
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties batches;
    batches.set_pre_buffer(false);
    batches.set_batch_size(8192);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.OpenFile(path.string(), false, pages));
    reader_ = checked(builder.properties(batches)->Build());
    metadata_ = reader_->parquet_reader()->metadata();
    total_ = metadata_->num_rows();

    std::shared_ptr<arrow::Schema> schema;
    check(reader_->GetSchema(&schema));
    int leaf = 0;
    for (const auto& field : schema->fields()) {
      const bool marked =
          field->HasMetadata() &&
          field->metadata()->Get(components_key).ValueOr("") == four_vector_components;
      add_columns(*field->type(), {.name = field->name(), .four_vectors = marked}, leaf);
      leaf += leaves_of(*field->type());
    }
    if (leaf != metadata_->num_columns()) fail("its columns are nested in an unknown way");
  }

  std::size_t read(std::span<const std::size_t> columns, std::size_t most,
                   std::span<Column> into) override {
    const auto count = std::min<std::size_t>(most, metadata_->num_rows() - next_);
    const auto end = next_ + static_cast<std::int64_t>(count);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      for (auto first = next_; first < end;) {
        const auto& cursor = advance(columns[i], first);
        const auto rows = std::min(end, cursor.end) - first;
        append_array(into[i], *cursor.batch->column(0)->Slice(first - cursor.first, rows));
        first += rows;
      }
    }
    next_ = end;
    return count;
  }

 private:
  const Cursor& advance(std::size_t column, std::int64_t event) {
    auto& cursor = cursors_[column];
    if (!cursor.reader) {
      std::vector<int> groups(metadata_->num_row_groups());
      std::iota(groups.begin(), groups.end(), 0);
      cursor.reader = checked(reader_->GetRecordBatchReader(groups, {leaves_[column]}));
    }
    while (cursor.end <= event) {
      check(cursor.reader->ReadNext(&cursor.batch));
      if (!cursor.batch) {
        fail("it is corrupt: column '{}' ends early", contents_.schema[column].name);
      }
      cursor.first = cursor.end;
      cursor.end += cursor.batch->num_rows();
    }
    return cursor;
  }

  /// Returns whether one of a column's numbers is null. Parquet's statistics also count each empty
  /// or missing list as a null, but its definition levels tell these apart.
  bool has_nulls(const ColumnInfo& info, int leaf) const {
    const parquet::arrow::SchemaField* field = nullptr;
    check(reader_->manifest().GetColumnField(leaf, &field));
    const std::size_t has_place = field->level_info.repeated_ancestor_def_level;
    const std::size_t has_value = field->level_info.def_level;
    for (int group = 0; has_place < has_value && group < metadata_->num_row_groups(); ++group) {
      const auto chunk = metadata_->RowGroup(group)->ColumnChunk(leaf);
      if (const auto counts = chunk->statistics(); counts && counts->HasNullCount()) {
        if (counts->null_count() == 0) continue;
        if (!info.jagged) return true;
      }
      const auto sizes = chunk->size_statistics();
      if (sizes && sizes->definition_level_histogram.size() > has_value) {
        const auto nulls =
            std::span(sizes->definition_level_histogram).subspan(has_place, has_value - has_place);
        if (std::ranges::max(nulls) > 0) return true;
      } else if (finds_null(info, leaf, group)) {
        return true;
      }
    }
    return false;
  }

  /// Reads the values, for a file whose writer has not counted them.
  bool finds_null(const ColumnInfo& info, int leaf, int group) const {
    const auto batches = checked(reader_->GetRecordBatchReader({group}, {leaf}));
    while (const auto batch = checked(batches->Next())) {
      auto column = empty_column(info);
      append_array(column, *batch->column(0));
      if (std::ranges::any_of(column.values, [](double x) { return std::isnan(x); })) return true;
    }
    return false;
  }

  void add_columns(const arrow::DataType& type, ColumnInfo info, int leaf) {
    const bool list = type.id() == arrow::Type::LIST || type.id() == arrow::Type::LARGE_LIST;
    // Arrow gives this type to a column in which it has seen only nulls and empty lists.
    const bool is_untyped = type.id() == arrow::Type::NA;
    if (const auto number = is_untyped ? Number::f64 : number_of(type)) {
      info.storage = storage_of(*number);
      if (!is_real(info.storage) && has_nulls(info, leaf)) info.storage = nullable(info.storage);
      if (is_untyped) contents_.valueless.insert(info.name);
      info.four_vectors = info.four_vectors && info.shape == std::vector<std::size_t>{4};
      contents_.schema.push_back(info);
      leaves_.push_back(leaf);
    } else if (type.id() == arrow::Type::STRUCT) {
      for (const auto& field : type.fields()) {
        auto member = info;
        member.name += "." + field->name();
        add_columns(*field->type(), member, leaf);
        leaf += leaves_of(*field->type());
      }
    } else if (list && !info.jagged && info.shape.empty()) {
      info.jagged = true;
      add_columns(*type.field(0)->type(), info, leaf);
    } else if (const auto* fixed = dynamic_cast<const arrow::FixedSizeListType*>(&type);
               fixed != nullptr && fixed->list_size() > 0) {
      info.shape.push_back(fixed->list_size());
      add_columns(*fixed->value_type(), info, leaf);
    } else {
      contents_.skipped.push_back({info.name, list ? "lists of lists"
                                              : arrow::is_string(type.id())
                                                  ? "text"
                                                  : "values of the type " + type.name()});
    }
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::vector<int> leaves_;  ///< For each column of the schema, its index in Parquet.
  std::map<std::size_t, Cursor> cursors_;
  std::int64_t next_ = 0;
};

}  // namespace

std::unique_ptr<EventFile> open_parquet(const std::filesystem::path& path) {
  return with_four_vectors(std::make_unique<ParquetFile>(path));
}

Provenance parquet_provenance(const std::filesystem::path& path) {
  Provenance all;
  const auto pairs =
      parquet::ParquetFileReader::OpenFile(path.string())->metadata()->key_value_metadata();
  for (std::int64_t i = 0; pairs && i < pairs->size(); ++i) all[pairs->key(i)] = pairs->value(i);
  return all;
}

}  // namespace unsmear::io
