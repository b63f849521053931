#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>

#include <cmath>

#include "unsmear/io/event_file.hpp"
#include "unsmear/io/numbers.hpp"
#include "unsmear/io/sink.hpp"

namespace unsmear::io {
namespace {

void check_written(const arrow::Status& status) {
  if (!status.ok()) fail("{}", status.message());
}

template <class T>
T written(arrow::Result<T> result) {
  check_written(result.status());
  return std::move(result).ValueUnsafe();
}

template <class Builder>
std::shared_ptr<arrow::ArrayData> with_nulls(const StoredColumn& column) {
  Builder builder;
  for (const auto value : std::span(reinterpret_cast<const NullableInteger*>(column.bytes.data()),
                                    column.bytes.size() / sizeof(NullableInteger))) {
    check_written(std::isnan(value) ? builder.AppendNull()
                                    : builder.Append(static_cast<Builder::value_type>(value)));
  }
  return written(builder.Finish())->data();
}

/// Wraps the column's memory, and copies only that of nullable integers.
std::shared_ptr<arrow::ArrayData> numbers_data(const StoredColumn& column, Storage storage) {
  if (storage == Storage::nullable_int64) return with_nulls<arrow::Int64Builder>(column);
  if (storage == Storage::nullable_uint64) return with_nulls<arrow::UInt64Builder>(column);
  const auto numbers = static_cast<std::int64_t>(column.bytes.size() / size_of(storage));
  const auto type =
      with_type(storage, []<class T>(T) { return arrow::CTypeTraits<T>::type_singleton(); });
  return arrow::ArrayData::Make(type, numbers, {nullptr, arrow::Buffer::Wrap(column.bytes)}, 0);
}

std::shared_ptr<arrow::Field> field_of(const std::string& name,
                                       const std::shared_ptr<arrow::DataType>& type,
                                       Storage storage) {
  return arrow::field(name, type, is_nullable(storage) && arrow::is_integer(type->id()));
}

std::shared_ptr<arrow::Array> as_array(const StoredColumn& column, const ColumnInfo& info) {
  const auto item = [&](const arrow::ArrayData& data) {
    return field_of("element", data.type, info.storage);
  };
  auto data = numbers_data(column, info.storage);
  for (auto length = info.shape.rbegin(); length != info.shape.rend(); ++length) {
    const auto size = static_cast<std::int32_t>(*length);
    data = arrow::ArrayData::Make(arrow::fixed_size_list(item(*data), size), data->length / size,
                                  {nullptr}, {data}, 0);
  }
  if (info.jagged) {
    static_assert(sizeof(std::size_t) == sizeof(arrow::LargeListType::offset_type));
    data = arrow::ArrayData::Make(arrow::large_list(item(*data)), std::ssize(column.offsets) - 1,
                                  {nullptr, arrow::Buffer::Wrap(column.offsets)}, {data}, 0);
  }
  return arrow::MakeArray(data);
}

class ParquetSink final : public Sink {
 public:
  ParquetSink(const std::filesystem::path& path, const SinkLayout& layout)
      : columns_(layout.columns), file_(written(arrow::io::FileOutputStream::Open(path.string()))) {
    arrow::FieldVector fields;
    for (const auto& [info, samples] : columns_) {
      auto field = field_of(info.name, as_array({.offsets = {0}}, info)->type(), info.storage);
      if (info.four_vectors) {
        field = field->WithMetadata(
            arrow::key_value_metadata({components_key}, {four_vector_components}));
      }
      fields.push_back(field);
    }
    const auto provenance = std::make_shared<arrow::KeyValueMetadata>();
    for (const auto& [key, value] : layout.provenance) provenance->Append(key, value);
    schema_ = arrow::schema(fields, provenance);

    // Dictionaries gain nothing on samples. The stored schema keeps the lists' fixed lengths.
    const auto pages = parquet::WriterProperties::Builder()
                           .compression(arrow::Compression::SNAPPY)
                           ->disable_dictionary()
                           ->enable_page_checksum()
                           ->build();
    writer_ = written(parquet::arrow::FileWriter::Open(
        *schema_, arrow::default_memory_pool(), file_, pages,
        parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  }

  void write(std::size_t rows, std::span<const StoredColumn> columns) override {
    // A row group stays in memory until it is whole.
    constexpr std::size_t largest_group = std::size_t{32} << 20;
    if (group_bytes_ > largest_group) {
      check_written(writer_->NewBufferedRowGroup());
      group_bytes_ = 0;
    }
    arrow::ArrayVector arrays;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      arrays.push_back(as_array(columns[i], columns_[i].info));
      group_bytes_ += columns[i].bytes.size();
    }
    check_written(writer_->WriteRecordBatch(
        *arrow::RecordBatch::Make(schema_, static_cast<std::int64_t>(rows), arrays)));
  }

  void close() override {
    check_written(writer_->Close());
    check_written(file_->Close());
  }

 private:
  std::vector<OutputColumn> columns_;
  std::shared_ptr<arrow::io::FileOutputStream> file_;
  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::size_t group_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Sink> create_parquet(const std::filesystem::path& path, const SinkLayout& layout) {
  return std::make_unique<ParquetSink>(path, layout);
}

}  // namespace unsmear::io
