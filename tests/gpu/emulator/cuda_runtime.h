#pragma once

// As much of CUDA as the kernels use, on the CPU. Each thread of a block is a real thread, the
// blocks run one after the other, and all memory is the host's. New memory holds NaN.

#include <barrier>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names.
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)

struct alignas(16) float4 {
  float x, y, z, w;
};

struct dim3 {
  unsigned x = 0;
};

struct CUstream_st {};
using cudaStream_t = CUstream_st*;
enum cudaError_t { cudaSuccess, cudaErrorInvalidValue };
enum { cudaMemcpyHostToDevice, cudaStreamNonBlocking, cudaFuncAttributeMaxDynamicSharedMemorySize };
/// Each has its value on a small GPU.
enum cudaDeviceAttr {
  cudaDevAttrMaxSharedMemoryPerBlockOptin = 99 * 1024,
  cudaDevAttrMultiProcessorCount = 2
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  std::size_t dynamicSmemBytes;
  cudaStream_t stream;
};

inline thread_local dim3 threadIdx, blockIdx;
inline thread_local std::barrier<>* block_barrier = nullptr;
inline thread_local float* block_memory = nullptr;

inline void __syncthreads() { block_barrier->arrive_and_wait(); }
// NOLINTEND(bugprone-reserved-identifier)

inline float* shared_memory() { return block_memory; }

template <class Kernel, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, Kernel kernel,
                               const Arguments&... arguments) {
  if (config->gridDim.x == 0 ||
      config->dynamicSmemBytes > cudaDevAttrMaxSharedMemoryPerBlockOptin) {
    return cudaErrorInvalidValue;
  }
  std::vector memories(config->gridDim.x, std::vector<float>(config->dynamicSmemBytes / 4, NAN));
  std::barrier barrier(config->blockDim.x);
  std::vector<std::jthread> threads;
  threads.reserve(config->blockDim.x);
  for (unsigned thread = 0; thread < config->blockDim.x; ++thread) {
    threads.emplace_back([&, thread] {
      threadIdx.x = thread;
      block_barrier = &barrier;
      for (blockIdx.x = 0; blockIdx.x < config->gridDim.x; ++blockIdx.x) {
        block_memory = memories[blockIdx.x].data();
        kernel(arguments...);
      }
    });
  }
  return cudaSuccess;
}

inline const char* cudaGetErrorString(cudaError_t) { return "invalid argument"; }
inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, int) { return cudaSuccess; }
inline void cudaStreamDestroy(cudaStream_t) {}
inline void cudaFree(void* memory) { std::free(memory); }
inline void cudaFreeHost(void* memory) { std::free(memory); }

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel, int, int) {
  return cudaSuccess;
}

inline cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int) {
  *value = which;
  return cudaSuccess;
}

inline cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  *memory = std::memset(std::malloc(bytes), 0xff, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaMallocHost(void** memory, std::size_t bytes) {
  return cudaMalloc(memory, bytes);
}

inline cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, int) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}
