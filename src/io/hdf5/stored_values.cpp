
#include <algorithm>
#include <climits>
#include <optional>
#include <ranges>
#include <utility>

#include "unsmear/io/hdf5/hdf5_file.hpp"

namespace unsmear::io {
namespace fs = std::filesystem;
namespace {

/// Virtual datasets may be made of virtual datasets, and by mistake of themselves.
constexpr int deepest_source = 8;

/// Calls one of HDF5's functions that fill in a name, and first give its length.
template <class Get, class... Args>
std::string name_from(Get get, const Args&... args) {
  std::string name(checked(get(args..., nullptr, 0)), '\0');
  checked(get(args..., name.data(), name.size() + 1));
  return name;
}

std::vector<hsize_t> extent_of(hid_t space) {
  std::vector<hsize_t> extent(checked(H5Sget_simple_extent_ndims(space)));
  checked(H5Sget_simple_extent_dims(space, extent.data(), nullptr));
  return extent;
}

/// The corners of the box around a selection. The last one is inside.
struct Bounds {
  explicit Bounds(hid_t space) : first(extent_of(space)), last(first) {
    checked(H5Sget_select_bounds(space, first.data(), last.data()));
  }

  std::vector<hsize_t> first, last;
};

/// Returns whether a selection grows with its source.
bool is_unlimited(hid_t space) {
  if (H5Sget_select_type(space) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(space) <= 0) {
    return false;
  }
  auto count = extent_of(space);
  auto block = count;
  checked(H5Sget_regular_hyperslab(space, nullptr, nullptr, count.data(), block.data()));
  return std::ranges::contains(count, H5S_UNLIMITED) || std::ranges::contains(block, H5S_UNLIMITED);
}

/// In the name of a source, %% is a percent sign and %b counts a series of sources. This gives the
/// first of a series.
std::string source_name(std::string_view stored) {
  std::string name;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    const bool is_escape = stored[i] == '%' && i + 1 < stored.size();
    name += !is_escape ? stored[i] : stored[++i] == 'b' ? '0' : '%';
  }
  return name;
}

/// One source of a virtual dataset.
struct VirtualSource {
  std::string file, dataset;
  std::optional<fs::path> found;
};

/// Looks for the source's file where HDF5 does: under an absolute name, then below the prefixes of
/// HDF5_VDS_PREFIX, beside the virtual dataset's file, in the working folder, and beside the file
/// that the former is a link to.
VirtualSource virtual_source(hid_t dataset, hid_t creation, std::size_t index) {
  VirtualSource source{source_name(name_from(H5Pget_virtual_filename, creation, index)),
                       source_name(name_from(H5Pget_virtual_dsetname, creation, index))};
  const fs::path own = name_from(H5Fget_name, dataset);
  fs::path name = source.file;
  std::vector<fs::path> places;
  if (name == ".") places.push_back(own);
  if (name.is_absolute()) places.push_back(std::exchange(name, name.filename()));
  const auto prefixes = name_from(H5Pget_virtual_prefix, Handle(H5Dget_access_plist(dataset)));
  for (const auto prefix : std::views::split(prefixes, ':')) {
    places.push_back(std::string_view(prefix) / name);
  }
  places.insert(places.end(),
                {own.parent_path() / name, name, weakly_canonical(own).parent_path() / name});
  const auto found = std::ranges::find_if(places, [](const fs::path& path) {
    std::error_code error;
    return is_regular_file(path, error);
  });
  if (found != places.end()) source.found = *found;
  return source;
}

std::size_t count_sources(hid_t creation) {
  std::size_t count = 0;
  if (H5Pget_layout(creation) == H5D_VIRTUAL) checked(H5Pget_virtual_count(creation, &count));
  return count;
}

/// Returns the source's dataset, or an invalid identifier.
hid_t open_source_dataset(const VirtualSource& source) {
  const hid_t file =
      source.found ? H5Fopen(source.found->c_str(), H5F_ACC_RDONLY, H5P_DEFAULT) : -1;
  return file < 0 ? file : H5Dopen2(Handle(file), source.dataset.c_str(), H5P_DEFAULT);
}

/// A stretch of a raw file that holds some of a dataset's bytes.
struct ExternalPart {
  fs::path file;
  HDoff_t offset = 0;
  hsize_t bytes = 0;
};

std::vector<ExternalPart> external_parts(hid_t dataset, hid_t creation) {
  std::vector<ExternalPart> parts(checked(H5Pget_external_count(creation)));
  for (unsigned i = 0; i < parts.size(); ++i) {
    std::string name(PATH_MAX, '\0');
    checked(H5Pget_external(creation, i, name.size() - 1, name.data(), &parts[i].offset,
                            &parts[i].bytes));
    const auto prefix = name_from(H5Pget_efile_prefix, Handle(H5Dget_access_plist(dataset)));
    parts[i].file = fs::path(prefix) / name.c_str();
  }
  return parts;
}

class StorageCheck {
 public:
  /// `what` names the dataset in messages.
  StorageCheck(hid_t dataset, std::string what, int depth)
      : dataset_(dataset),
        creation_(H5Dget_create_plist(dataset)),
        space_(H5Dget_space(dataset)),
        extent_(extent_of(space_)),
        what_(std::move(what)),
        depth_(depth) {}

  void run() const {
    if (extent_.empty() || H5Sget_simple_extent_npoints(space_) == 0) return;
    const auto layout = H5Pget_layout(creation_);
    if (H5Pget_external_count(creation_) > 0) {
      check_external_parts();
    } else if (layout == H5D_VIRTUAL) {
      check_sources();
    } else if (layout == H5D_CHUNKED) {
      check_chunks();
    } else if (H5Dget_storage_size(dataset_) == 0) {
      require_rows({});
    }
  }

 private:
  using Rows = std::vector<std::pair<hsize_t, hsize_t>>;  ///< Each from its first to its end.

  void require_rows(Rows written) const {
    H5D_fill_value_t fill{};
    checked(H5Pfill_value_defined(creation_, &fill));
    if (fill == H5D_FILL_VALUE_USER_DEFINED) return;
    std::ranges::sort(written);
    hsize_t end = 0;
    for (const auto& rows : written) {
      if (rows.first <= end) end = std::max(end, rows.second);
    }
    if (end >= extent_[0]) return;
    fail(
        "row {} of the {} of {} was never written; if such rows are meant to be zeros, create the "
        "dataset with that fill value",
        end, extent_[0], what_);
  }

  /// One chunk is enough for a row, as the padding of its lists may be left unwritten.
  void check_chunks() const {
    auto chunk = extent_;
    checked(H5Pget_chunk(creation_, static_cast<int>(chunk.size()), chunk.data()));
    hsize_t all = 1, stored = 0;
    for (std::size_t i = 0; i < chunk.size(); ++i) all *= (extent_[i] + chunk[i] - 1) / chunk[i];
    checked(H5Dget_num_chunks(dataset_, space_, &stored));
    if (stored >= all) return;
    Rows rows;
    const auto note = [](const hsize_t* offset, unsigned, haddr_t, hsize_t, void* list) {
      static_cast<Rows*>(list)->emplace_back(offset[0], offset[0]);
      return 0;
    };
    checked(H5Dchunk_iter(dataset_, H5P_DEFAULT, note, &rows));
    for (auto& [first, end] : rows) end += chunk[0];
    require_rows(std::move(rows));
  }

  void check_external_parts() const {
    hsize_t left =
        H5Sget_simple_extent_npoints(space_) * H5Tget_size(Handle(H5Dget_type(dataset_)));
    for (const auto& [file, offset, bytes] : external_parts(dataset_, creation_)) {
      const auto needed = std::min(left, bytes);
      std::error_code error;
      if (const auto size = file_size(file, error);
          needed > 0 && (error || size < offset + needed)) {
        fail("the values of {} lie in '{}', which is {}", what_, file.string(),
             error ? "missing" : "truncated");
      }
      left -= needed;
    }
  }

  void check_sources() const {
    if (depth_ > deepest_source) fail("{} is made of itself", what_);
    Rows rows;
    for (std::size_t i = 0; i < count_sources(creation_); ++i) {
      const Handle place(H5Pget_virtual_vspace(creation_, i));
      const bool grows = is_unlimited(place);
      if (!grows && H5Sget_select_npoints(place) == 0) continue;
      const auto source = virtual_source(dataset_, creation_, i);
      const auto refuse = [&](std::string_view fault) {
        fail("{} is virtual, and its source '{}' in '{}' {}", what_, source.dataset, source.file,
             fault);
      };
      const hid_t id = open_source_dataset(source);
      if (id < 0)
        refuse(source.found ? "cannot be opened" : "is missing, as there is no such file");
      const Handle opened(id);
      if (!grows && !fills(opened, Handle(H5Pget_virtual_srcspace(creation_, i)), place)) {
        refuse("does not have the size that it expects");
      }
      StorageCheck(opened, formatted("the source '{}' in '{}'", source.dataset, source.file),
                   depth_ + 1)
          .run();
      const Bounds bounds(place);
      rows.emplace_back(bounds.first[0], grows ? extent_[0] : bounds.last[0] + 1);
    }
    require_rows(std::move(rows));
  }

  /// Returns whether a source holds all that is selected of it for a place in the virtual dataset.
  static bool fills(hid_t source, hid_t selected, hid_t place) {
    const Handle space(H5Dget_space(source));
    if (H5Sget_select_type(selected) == H5S_SEL_ALL) {
      return H5Sget_simple_extent_npoints(space) == H5Sget_select_npoints(place);
    }
    return std::ranges::equal(Bounds(selected).last, extent_of(space), std::less());
  }

  hid_t dataset_;
  Handle creation_, space_;
  std::vector<hsize_t> extent_;
  std::string what_;
  int depth_;
};

}  // namespace

void require_stored_values(hid_t dataset, const std::string& name) {
  StorageCheck(dataset, formatted("its dataset '{}'", name), 0).run();
}

void add_files_holding(hid_t dataset, std::set<fs::path>& files, int depth) {
  files.emplace(name_from(H5Fget_name, dataset));
  const Handle creation(H5Dget_create_plist(dataset));
  for (auto& part : external_parts(dataset, creation)) files.insert(std::move(part.file));
  for (std::size_t i = 0; depth < deepest_source && i < count_sources(creation); ++i) {
    const hid_t source = open_source_dataset(virtual_source(dataset, creation, i));
    if (source >= 0) add_files_holding(Handle(source), files, depth + 1);
  }
}

}  // namespace unsmear::io
