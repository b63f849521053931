#pragma once

#include <hdf5.h>

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace unsmear::io {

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
