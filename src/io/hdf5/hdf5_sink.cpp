#include <algorithm>
#include <highfive/H5File.hpp>

#include "unsmear/base/errors.hpp"
#include "unsmear/io/hdf5/hdf5_file.hpp"
#include "unsmear/io/numbers.hpp"
#include "unsmear/io/sink.hpp"

namespace unsmear::io {
namespace {

// A file whose closing failed on a full disk stays open inside HDF5, whose clean-up at exit then
// loops and prints. This must come before its first use. Each file here is closed by its owner.
[[maybe_unused]] const auto no_clean_up_at_exit = H5dont_atexit();

/// Returns the type of a dataset's elements: a number, or for a jagged column a list of items.
Handle element_type(const ColumnInfo& info) {
  // The writer has made doubles of the nullable integers.
  const auto type =
      with_type(info.storage, []<class T>(T) { return HighFive::create_datatype<T>(); });
  const hid_t number = type.getId();
  if (!info.jagged) return Handle(H5Tcopy(number));
  if (info.shape.empty()) return Handle(H5Tvlen_create(number));
  const std::vector<hsize_t> shape(info.shape.begin(), info.shape.end());
  return Handle(H5Tvlen_create(Handle(H5Tarray_create2(number, shape.size(), shape.data()))));
}

std::vector<std::size_t> dataset_shape(const OutputColumn& column, std::size_t events) {
  std::vector<std::size_t> shape{events};
  if (column.samples > 0) shape.push_back(column.samples);
  if (!column.info.jagged) {
    shape.insert(shape.end(), column.info.shape.begin(), column.info.shape.end());
  }
  return shape;
}

HighFive::FileAccessProps unlocked() {
  // Nobody else knows the temporary file, and the file systems of clusters may refuse locks.
  auto access = HighFive::FileAccessProps::Empty();
  checked(H5Pset_file_locking(access.getId(), false, true));
  return access;
}

class Hdf5Sink final : public Sink {
 public:
  Hdf5Sink(const std::filesystem::path& path, const SinkLayout& layout)
      : columns_(layout.columns), file_(path.string(), HighFive::File::Truncate, unlocked()) {
    for (const auto& [key, value] : layout.provenance) file_.createAttribute(key, value);
    for (const auto& [name, values] : layout.axes) file_.createDataSet(name, values);
  }

  void write(std::size_t rows, std::span<const StoredColumn> columns) override {
    if (datasets_.empty()) create_datasets(rows);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto& info = columns_[i].info;
      const auto shape = dataset_shape(columns_[i], rows);
      std::vector<std::size_t> start(shape.size());
      start[0] = written_;
      datasets_[i].resize(dataset_shape(columns_[i], written_ + rows));
      const auto slab = datasets_[i].select(start, shape);

      const auto& [bytes, offsets] = columns[i];
      const auto item = product(info.shape) * size_of(info.storage);
      std::vector<hvl_t> lists;
      for (std::size_t row = 0; row + 1 < offsets.size(); ++row) {
        lists.push_back({offsets[row + 1] - offsets[row],
                         const_cast<std::byte*>(bytes.data()) + offsets[row] * item});
      }
      checked(H5Dwrite(datasets_[i].getId(), element_type(info), slab.getMemSpace().getId(),
                       slab.getSpace().getId(), H5P_DEFAULT,
                       info.jagged ? static_cast<const void*>(lists.data()) : bytes.data()));
    }
    written_ += rows;
  }

  /// HighFive's destructors hide their errors, so all is written before they run.
  void close() override {
    if (datasets_.empty()) create_datasets(0);
    file_.flush();
  }

 private:
  /// Chunks take their full size on the disk, so they are no longer than the first batch.
  void create_datasets(std::size_t first_rows) {
    constexpr std::size_t smallest_chunk = 4 << 10;
    constexpr std::size_t largest_chunk = 1 << 20;
    auto links = HighFive::LinkCreateProps::Empty();
    links.add(HighFive::CreateIntermediateGroup());
    // With no cache, rows go straight to the file and an error shows in the call that met it.
    HighFive::DataSetAccessProps access;
    access.add(HighFive::Caching(1, 0));

    for (const auto& column : columns_) {
      const auto type = element_type(column.info);
      auto chunk = dataset_shape(column, 1);
      const auto row = product(chunk) * H5Tget_size(type);
      chunk[0] = std::max<std::size_t>(
          1, std::clamp(first_rows * row, smallest_chunk, largest_chunk) / row);
      HighFive::DataSetCreateProps creation;
      creation.add(HighFive::Chunking(std::vector<hsize_t>(chunk.begin(), chunk.end())));
      const HighFive::DataSpace space(dataset_shape(column, 0),
                                      dataset_shape(column, HighFive::DataSpace::UNLIMITED));
      const auto& name = column.info.name;
      const Handle created(H5Dcreate2(file_.getId(), name.c_str(), type, space.getId(),
                                      links.getId(), creation.getId(), access.getId()));
      datasets_.push_back(file_.getDataSet(name));
      if (column.info.four_vectors) {
        datasets_.back().createAttribute(components_key, std::string(four_vector_components));
      }
    }
  }

  std::vector<OutputColumn> columns_;
  HighFive::File file_;
  std::vector<HighFive::DataSet> datasets_;
  std::size_t written_ = 0;
};

}  // namespace

std::unique_ptr<Sink> create_hdf5(const std::filesystem::path& path, const SinkLayout& layout) {
  for (const auto& group : layout.columns) {
    const auto prefix = group.info.name + "/";
    for (const auto& column : layout.columns) {
      if (column.info.name.starts_with(prefix)) {
        throw InputError("HDF5 cannot hold both '{}' and '{}'", group.info.name, column.info.name);
      }
    }
  }
  return std::make_unique<Hdf5Sink>(path, layout);
}

}  // namespace unsmear::io
