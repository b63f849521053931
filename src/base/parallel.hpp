#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>

#ifndef _OPENMP
#error "A layer that runs parallel loops must link OpenMP. The runtime's layers start no threads."
#endif

namespace unsmear {

/// Calls work(i) for each i below `count`, on all threads. A thread takes `grain` indices at a
/// time, and a loop of no more than that stays on the calling thread.
///
/// An exception must not leave an OpenMP loop, where it would end the process. This one throws what
/// a serial loop would have thrown, the exception of the lowest index, and skips the work above it.
template <class Work>
void parallel_for(std::size_t count, std::size_t grain, const Work& work) {
  std::atomic<std::size_t> first_failed = count;
  std::exception_ptr failure;
  std::mutex mutex;
#pragma omp parallel for schedule(dynamic, grain) if (count > grain)
  for (std::size_t i = 0; i < count; ++i) {
    if (i > first_failed.load(std::memory_order_relaxed)) continue;
    try {
      work(i);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (i < first_failed) {
        first_failed = i;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

template <class Work>
void parallel_for(std::size_t count, const Work& work) {
  parallel_for(count, 1, work);
}

/// Cuts the indices below `count` into ranges of `size`, the last of which may be shorter, and
/// calls work(first, length) for each as `parallel_for` does.
template <class Work>
void parallel_ranges(std::size_t count, std::size_t size, const Work& work) {
  parallel_for((count + size - 1) / size, [&](std::size_t range) {
    const std::size_t first = range * size;
    work(first, count - first < size ? count - first : size);
  });
}

}  // namespace unsmear
