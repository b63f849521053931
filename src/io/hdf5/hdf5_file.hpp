#pragma once

#include <hdf5.h>

#include <string>

#include "unsmear/io/event_file.hpp"

namespace unsmear::io {

/// Throws the innermost cause of a call of HDF5's C interface that has failed.
template <class Status>
Status checked(Status status) {
  if (status >= 0) return status;
  std::string cause = "an error in HDF5";
  const auto note = [](unsigned, const H5E_error2_t* error, void* text) -> herr_t {
    if (error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, note, &cause);
  fail("{}", cause);
}

/// Owns an identifier of a kind for which HighFive has no class, or no way to take it apart.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  ~Handle() { H5Idec_ref(id_); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// All names by which a file's datasets are reached.
struct Links {
  std::vector<std::string> datasets;  ///< In sorted order, group by group.
  std::vector<SkippedColumn> broken;
};

/// Follows hard, soft and external links, also to groups, except those back to an enclosing group.
Links list_links(hid_t file);

/// Throws where some of a dataset's values are lost, which HDF5 would read as zeros and not report:
/// a source of a virtual dataset or a file of external storage is missing or too short, or some
/// events were never written. The last is allowed where the writer has chosen a fill value for
/// them.
void require_stored_values(hid_t dataset, const std::string& name);

/// Adds the existing files that hold a dataset or its values.
void add_files_holding(hid_t dataset, std::set<std::filesystem::path>& files, int depth = 0);

/// Reads the commonest compressed layout by itself: native numbers in chunks of whole rows, under
/// gzip with or without shuffling. libdeflate unpacks them twice as fast as the zlib that HDF5
/// calls.
class DeflatedRows {
 public:
  /// Returns nothing for any other dataset. The dataset must stay open.
  static std::optional<DeflatedRows> of(hid_t dataset, std::span<const std::size_t> shape);

  /// Returns false where HDF5 has to do it, as for a chunk that is missing, unfiltered or damaged.
  bool read(std::size_t first, std::size_t count, std::byte* out);

 private:
  bool load(std::size_t chunk);

  hid_t dataset_ = H5I_INVALID_HID;
  std::size_t rank_ = 0, element_bytes_ = 0, row_bytes_ = 0, chunk_rows_ = 0;
  bool shuffled_ = false;
  std::optional<std::size_t> loaded_;
  std::vector<std::byte> packed_, planes_, rows_;
};

}  // namespace unsmear::io
