
#include <libdeflate.h>

#include <algorithm>
#include <memory>

#include "unsmear/io/hdf5/hdf5_file.hpp"

namespace unsmear::io {
namespace {

/// Shuffled data holds the first bytes of all numbers, then the second bytes, and so on.
template <std::size_t Bytes>
void unshuffle(const std::byte* __restrict planes, std::size_t count, std::byte* __restrict out) {
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t byte = 0; byte < Bytes; ++byte) {
      out[i * Bytes + byte] = planes[byte * count + i];
    }
  }
}

}  // namespace

std::optional<DeflatedRows> DeflatedRows::of(hid_t dataset, std::span<const std::size_t> shape) {
  const Handle properties(H5Dget_create_plist(dataset));
  const Handle type(H5Dget_type(dataset));
  const auto kind = H5Tget_class(type);
  DeflatedRows rows;
  rows.dataset_ = dataset;
  rows.rank_ = shape.size();
  rows.row_bytes_ = rows.element_bytes_ = H5Tget_size(type);
  if (H5Pget_layout(properties) != H5D_CHUNKED || (kind != H5T_FLOAT && kind != H5T_INTEGER) ||
      (rows.element_bytes_ != 4 && rows.element_bytes_ != 8) ||
      H5Tequal(type, Handle(H5Tget_native_type(type, H5T_DIR_ASCEND))) <= 0) {
    return std::nullopt;
  }

  std::vector<H5Z_filter_t> filters;
  filters.reserve(H5Z_MAX_NFILTERS);
  for (int i = 0; i < H5Pget_nfilters(properties); ++i) {
    filters.push_back(
        H5Pget_filter2(properties, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr));
  }
  rows.shuffled_ = filters == std::vector<H5Z_filter_t>{H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE};
  if (!rows.shuffled_ && filters != std::vector<H5Z_filter_t>{H5Z_FILTER_DEFLATE}) {
    return std::nullopt;
  }

  std::vector<hsize_t> chunk(shape.size());
  checked(H5Pget_chunk(properties, static_cast<int>(chunk.size()), chunk.data()));
  if (!std::ranges::equal(std::span(chunk).subspan(1), shape.subspan(1))) return std::nullopt;
  for (const auto extent : shape.subspan(1)) rows.row_bytes_ *= extent;
  rows.chunk_rows_ = chunk[0];
  return rows;
}

bool DeflatedRows::load(std::size_t chunk) {
  if (loaded_ == chunk) return true;
  loaded_.reset();
  std::vector<hsize_t> offset(rank_);
  offset[0] = chunk * chunk_rows_;
  const std::size_t bytes = chunk_rows_ * row_bytes_;
  hsize_t stored = 0;
  if (H5Dget_chunk_storage_size(dataset_, offset.data(), &stored) < 0 || stored == 0 ||
      stored > 2 * bytes + 64) {
    return false;
  }
  packed_.resize(stored);
  std::uint32_t skipped_filters = 0;
  std::size_t size = packed_.size();
  if (H5Dread_chunk2(dataset_, H5P_DEFAULT, offset.data(), &skipped_filters, packed_.data(),
                     &size) < 0 ||
      skipped_filters != 0) {
    return false;
  }

  rows_.resize(bytes);
  planes_.resize(shuffled_ ? bytes : 0);
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater || libdeflate_zlib_decompress(inflater.get(), packed_.data(), packed_.size(),
                                              (shuffled_ ? planes_ : rows_).data(), bytes,
                                              nullptr) != LIBDEFLATE_SUCCESS) {
    return false;
  }
  if (shuffled_) {
    (element_bytes_ == 4 ? unshuffle<4> : unshuffle<8>)(planes_.data(), bytes / element_bytes_,
                                                        rows_.data());
  }
  loaded_ = chunk;
  return true;
}

bool DeflatedRows::read(std::size_t first, std::size_t count, std::byte* out) {
  for (std::size_t row = first; row < first + count;) {
    if (!load(row / chunk_rows_)) return false;
    const std::size_t inside = row % chunk_rows_,
                      taken = std::min(chunk_rows_ - inside, first + count - row);
    out = std::copy_n(&rows_[inside * row_bytes_], taken * row_bytes_, out);
    row += taken;
  }
  return true;
}

}  // namespace unsmear::io
