#include "unsmear/io/hdf5/hdf5_file.hpp"

#include <algorithm>
#include <cstring>
#include <highfive/H5File.hpp>
#include <memory>

#include "unsmear/io/numbers.hpp"

namespace unsmear::io {
namespace {

/// Where a column's numbers lie among the elements of a dataset, once these are in memory.
struct Place {
  std::size_t dataset = 0;
  Number type = Number::f64;
  std::size_t offset = 0;  ///< In an element, or for jagged columns in an item of its list.
  std::size_t stride = 0;  ///< The size of that element or item.
  std::size_t run = 1;     ///< Numbers side by side at the offset.
  std::optional<std::size_t> list_offset;  ///< Where the list lies in an element.
};

struct Dataset {
  std::string name;
  std::vector<std::size_t> shape;
  std::optional<HighFive::DataSet> opened;
  std::optional<DeflatedRows> deflated;
};

std::optional<Number> hdf5_number(hid_t type) {
  const auto size = H5Tget_size(type);
  if (size > 8 || !std::has_single_bit(size)) return std::nullopt;
  switch (H5Tget_class(type)) {
    case H5T_INTEGER:
      return integer_of(size, H5Tget_sign(type) != H5T_SGN_NONE);
    // h5py writes booleans as enumerations, and PyTables as bit fields.
    case H5T_ENUM:
      return hdf5_number(Handle(H5Tget_super(type)));
    case H5T_BITFIELD:
      return integer_of(size, false);
    case H5T_FLOAT:
      if (H5Tequal(type, H5T_NATIVE_DOUBLE) > 0) return Number::f64;
      if (H5Tequal(type, H5T_NATIVE_FLOAT) > 0) return Number::f32;
      if (H5Tequal(type, H5T_NATIVE_FLOAT16) > 0) return Number::f16;
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

std::optional<std::string> text_in(const HighFive::Attribute& attribute) {
  if (!attribute.getDataType().isVariableStr() || attribute.getSpace().getElementCount() != 1) {
    return std::nullopt;
  }
  return attribute.read<std::string>();
}

void append_items(Column& column, const Place& place, const void* items, std::size_t count) {
  if (count == 0) return;
  const auto* data = static_cast<const std::byte*>(items) + place.offset;
  if (place.run * size_of(place.type) == place.stride) {
    append(column, place.type, data, count * place.run);
  } else if (place.run == 1) {
    append_strided(column, place.type, data, count, place.stride);
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      append(column, place.type, data + i * place.stride, place.run);
    }
  }
}

class Hdf5File final : public EventFile {
 public:
  explicit Hdf5File(const std::filesystem::path& path)
      : file_(path.string(), HighFive::File::ReadOnly) {
    auto [datasets, broken] = list_links(file_.getId());
    hides_rows_ = !broken.empty();
    contents_.skipped = std::move(broken);
    for (const auto& name : datasets) add_dataset(name);
  }

  std::optional<std::int64_t> events(std::span<const std::size_t> columns) const override {
    if (columns.empty()) {
      for (std::size_t i = 1; i < places_.size(); ++i) {
        if (length(i) != length(0)) return std::nullopt;
      }
      if (!places_.empty()) return length(0);
      return hides_rows_ ? std::nullopt : std::optional<std::int64_t>(0);
    }
    for (const auto column : columns) {
      if (length(column) != length(columns[0])) {
        fail("its columns differ in length: '{}' has {} events and '{}' has {}",
             contents_.schema[columns[0]].name, length(columns[0]), contents_.schema[column].name,
             length(column));
      }
    }
    return length(columns[0]);
  }

  std::size_t read(std::span<const std::size_t> columns, std::size_t most,
                   std::span<Column> into) override {
    const auto total = events(columns);
    if (!total) fail("its datasets differ in length, so the events cannot be counted");
    // Numbers are converted while they are still in the processor's cache.
    constexpr std::size_t max_numbers = 1 << 15;
    for (const auto column : columns) {
      most = std::min(most, max_numbers / product(contents_.schema[column].shape) + 1);
    }
    const auto count = std::min<std::size_t>(most, std::max<std::int64_t>(*total - next_, 0));
    if (count == 0) return 0;

    // The members of a compound dataset are read together.
    std::map<std::size_t, std::vector<std::pair<const Place*, Column*>>> wanted;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto& place = places_[columns[i]];
      wanted[place.dataset].emplace_back(&place, &into[i]);
    }
    for (const auto& [index, members] : wanted) {
      if (!datasets_[index].opened) begin_reading(datasets_[index]);
      try {
        read_rows(datasets_[index], count, members);
      } catch (const std::runtime_error& error) {
        fail("its dataset '{}' is corrupt, or compressed by a filter that is not installed ({})",
             datasets_[index].name, error.what());
      }
    }
    next_ += static_cast<std::int64_t>(count);
    return count;
  }

 private:
  std::size_t length(std::size_t column) const {
    return datasets_[places_[column].dataset].shape[0];
  }

  void add_dataset(const std::string& name) {
    const auto dataset = file_.getDataSet(name);
    const auto shape = dataset.getDimensions();
    if (shape.empty() || product(std::span(shape).subspan(1)) == 0) {
      contents_.skipped.push_back({name, "no value for each event"});
      return;
    }
    datasets_.push_back({name, shape});
    const Handle type(H5Tget_native_type(dataset.getDataType().getId(), H5T_DIR_ASCEND));
    ColumnInfo info{.name = name, .shape = {shape.begin() + 1, shape.end()}};
    info.four_vectors = dataset.hasAttribute(components_key) &&
                        text_in(dataset.getAttribute(components_key)) == four_vector_components;
    add_columns(type, info, {.dataset = datasets_.size() - 1, .stride = H5Tget_size(type)});
  }

  void add_columns(hid_t type, ColumnInfo info, Place place) {
    const auto kind = H5Tget_class(type);
    if (const auto number = hdf5_number(type)) {
      place.type = *number;
      info.storage = storage_of(*number);
      info.four_vectors = info.four_vectors && info.shape == std::vector<std::size_t>{4};
      contents_.aliases.emplace("/" + info.name, places_.size());
      places_.push_back(place);
      contents_.schema.push_back(info);
    } else if (kind == H5T_ARRAY) {
      std::vector<hsize_t> shape(checked(H5Tget_array_ndims(type)));
      checked(H5Tget_array_dims2(type, shape.data()));
      for (const auto length : shape) {
        info.shape.push_back(length);
        place.run *= length;
      }
      add_columns(Handle(H5Tget_super(type)), info, place);
    } else if (kind == H5T_VLEN && !info.jagged && info.shape.empty()) {
      const Handle item(H5Tget_super(type));
      info.jagged = true;
      add_columns(
          item, info,
          {.dataset = place.dataset, .stride = H5Tget_size(item), .list_offset = place.offset});
    } else if (kind == H5T_COMPOUND && place.run == 1) {
      for (int i = 0; i < H5Tget_nmembers(type); ++i) {
        const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(type, i),
                                                                   H5free_memory);
        auto member = info;
        member.name += formatted(".{}", name.get());
        auto inside = place;
        inside.offset += H5Tget_member_offset(type, i);
        const auto index = places_.size();
        add_columns(Handle(H5Tget_member_type(type, i)), member, inside);
        if (index < places_.size() && contents_.schema[index].name == member.name) {
          contents_.aliases.emplace(formatted("{}/{}", info.name, name.get()), index);
          contents_.aliases.emplace(name.get(), index);
        }
      }
    } else {
      contents_.skipped.push_back({info.name, kind == H5T_STRING ? "text"
                                              : kind == H5T_VLEN ? "lists of lists"
                                                                 : "values of an unusual type"});
    }
  }

  /// Opens a dataset with a cache for one row of chunks, so that no chunk is unpacked twice.
  HighFive::DataSet open(const Dataset& dataset) const {
    std::size_t chunks = 1;
    std::size_t bytes = 0;
    {
      const auto plain = file_.getDataSet(dataset.name);
      const Handle properties(H5Dget_create_plist(plain.getId()));
      if (H5Pget_layout(properties) != H5D_CHUNKED) return plain;
      std::vector<hsize_t> chunk(dataset.shape.size());
      checked(H5Pget_chunk(properties, static_cast<int>(chunk.size()), chunk.data()));
      bytes = plain.getDataType().getSize() * chunk[0];
      for (std::size_t i = 1; i < chunk.size(); ++i) {
        chunks *= (dataset.shape[i] + chunk[i] - 1) / chunk[i];
        bytes *= chunk[i];
      }
    }
    HighFive::DataSetAccessProps access;
    access.add(HighFive::Caching(16 * chunks + 1, 2 * chunks * bytes));
    return file_.getDataSet(dataset.name, access);
  }

  void begin_reading(Dataset& dataset) const {
    dataset.opened = open(dataset);
    require_stored_values(dataset.opened->getId(), dataset.name);
    dataset.deflated = DeflatedRows::of(dataset.opened->getId(), dataset.shape);
  }

  void read_rows(Dataset& dataset, std::size_t count,
                 std::span<const std::pair<const Place*, Column*>> members) {
    const auto id = dataset.opened->getId();
    std::vector<hsize_t> start(dataset.shape.size());
    std::vector<hsize_t> shape(dataset.shape.begin(), dataset.shape.end());
    start[0] = next_;
    shape[0] = count;
    const Handle rows(H5Dget_space(id));
    checked(
        H5Sselect_hyperslab(rows, H5S_SELECT_SET, start.data(), nullptr, shape.data(), nullptr));
    const Handle memory(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
    const Handle type(H5Tget_native_type(Handle(H5Dget_type(id)), H5T_DIR_ASCEND));

    const auto elements = static_cast<std::size_t>(checked(H5Sget_simple_extent_npoints(memory)));
    const auto size = H5Tget_size(type);
    if (elements > buffer_.max_size() / size) throw std::bad_alloc();
    buffer_.resize(std::max(buffer_.size(), elements * size));
    if (!dataset.deflated || !dataset.deflated->read(next_, count, buffer_.data())) {
      checked(H5Dread(id, type, memory, rows, H5P_DEFAULT, buffer_.data()));
    }

    for (const auto& [place, column] : members) {
      if (!place->list_offset) {
        append_items(*column, *place, buffer_.data(), elements);
        continue;
      }
      for (std::size_t i = 0; i < elements; ++i) {
        hvl_t list;
        std::memcpy(&list, buffer_.data() + i * size + *place->list_offset, sizeof list);
        append_items(*column, *place, list.p, list.len);
        column->offsets.push_back(column->items());
      }
    }
    if (H5Tdetect_class(type, H5T_VLEN) > 0 || H5Tdetect_class(type, H5T_STRING) > 0) {
      checked(H5Treclaim(type, memory, H5P_DEFAULT, buffer_.data()));
    }
  }

  HighFive::File file_;
  std::vector<Dataset> datasets_;
  std::vector<Place> places_;  ///< One for each column of the schema.
  bool hides_rows_ = false;    ///< A broken link may have led to events.
  std::vector<std::byte> buffer_;
  std::int64_t next_ = 0;
};

}  // namespace

std::unique_ptr<EventFile> open_hdf5(const std::filesystem::path& path) {
  try {
    return std::make_unique<Hdf5File>(path);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    for (const auto* cause = dynamic_cast<const HighFive::Exception*>(&error); cause != nullptr;
         cause = cause->nextException()) {
      if (cause->getErrMinor() == H5E_CANTLOCKFILE) fail("another program is writing it");
    }
    fail("it is truncated, corrupt or not HDF5 ({})", first_line(error.what()));
  }
}

std::vector<std::filesystem::path> list_hdf5_parts(const std::filesystem::path& path) {
  const HighFive::File file(path.string(), HighFive::File::ReadOnly);
  std::set<std::filesystem::path> parts;
  for (const auto& name : list_links(file.getId()).datasets) {
    add_files_holding(file.getDataSet(name).getId(), parts);
  }
  return {parts.begin(), parts.end()};
}

Provenance hdf5_provenance(const std::filesystem::path& path) {
  Provenance all;
  const HighFive::File file(path.string(), HighFive::File::ReadOnly);
  for (const auto& name : file.listAttributeNames()) {
    if (const auto text = text_in(file.getAttribute(name))) all[name] = *text;
  }
  return all;
}

}  // namespace unsmear::io
