#pragma once

// CUDA's runtime, with owners for what it hands out and with exceptions for its errors.

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace unsmear::gpu {

/// Every kernel's threads in a block.
inline constexpr int threads = 256;

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("the GPU reports: ") + cudaGetErrorString(status));
}

/// Makes a device the calling thread's, and leaves it so. Going back would open the first device,
/// which may be another job's.
inline void use(int device) { check(cudaSetDevice(device)); }

inline int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device));
  return value;
}

template <class T>
using DeviceArray = std::shared_ptr<T>;

template <class T>
DeviceArray<T> allocate(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return {static_cast<T*>(memory), cudaFree};
}

/// Returns when any stream can read the copy.
template <class T>
DeviceArray<T> upload(std::span<const T> values) {
  if (values.empty()) return nullptr;
  auto copy = allocate<T>(values.size());
  check(cudaMemcpy(copy.get(), values.data(), values.size_bytes(), cudaMemcpyHostToDevice));
  check(cudaStreamSynchronize(nullptr));
  return copy;
}

struct Launch {
  std::size_t blocks;
  void* stream;
  std::size_t shared_bytes = 0;

  template <class... Parameters, class... Arguments>
  void operator()(void (*kernel)(Parameters...), const Arguments&... arguments) const {
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(blocks));
    config.blockDim = dim3(threads);
    config.dynamicSmemBytes = shared_bytes;
    config.stream = static_cast<cudaStream_t>(stream);
    check(cudaLaunchKernelEx(&config, kernel, arguments...));
  }
};

/// Lets a kernel ask for all the shared memory that a block can have on the thread's device.
template <class... Parameters>
void allow_shared_memory(void (*kernel)(Parameters...), int device) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device)));
}

/// Returns the index of this thread in its block, and that of the block.
__device__ inline int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ inline int block_index() { return static_cast<int>(blockIdx.x); }

#ifdef __CUDACC__
__device__ inline float* shared_memory() {
  extern __shared__ float memory[];
  return memory;
}
#endif

}  // namespace unsmear::gpu
