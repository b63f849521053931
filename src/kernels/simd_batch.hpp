#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace unsmear {

/// Kernels work on SIMD batches: one row for each feature, with `lanes` events side by side in each
/// row. The layout is the same on every SIMD target.
inline constexpr std::size_t lanes = 32;

constexpr std::size_t round_up(std::size_t count, std::size_t step = lanes) {
  return (count + step - 1) / step * step;
}

template <class T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t line{64};

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), line));
  }
  void deallocate(T* memory, std::size_t) { ::operator delete(memory, line); }
  bool operator==(const CacheLineAllocator&) const = default;
};

using Floats = std::vector<float, CacheLineAllocator<float>>;

/// Returns the start of a scratch buffer, grown to at least `count` floats.
inline float* at_least(Floats& buffer, std::size_t count) {
  if (buffer.size() < count) buffer.resize(count);
  return buffer.data();
}

}  // namespace unsmear
