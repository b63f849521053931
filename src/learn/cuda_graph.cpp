#include "unsmear/learn/cuda_graph.hpp"

#ifdef UNSMEAR_CUDA
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>

#include <memory>
#include <mutex>
#endif

namespace unsmear {

#ifdef UNSMEAR_CUDA

void* current_stream(c10::Device device) {
  return device.is_cuda() ? c10::cuda::getCurrentCUDAStream(device.index()).stream() : nullptr;
}

std::function<void()> record_graph(const std::function<void()>& work) {
  // LibTorch records one graph at a time, and not on the default stream.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const c10::cuda::CUDAStreamGuard stream(c10::cuda::getStreamFromPool());
  const auto graph = std::make_shared<at::cuda::CUDAGraph>();
  graph->capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
  try {
    work();
  } catch (...) {
    graph->capture_end();
    throw;
  }
  graph->capture_end();
  return [graph] { graph->replay(); };
}

#else

void* current_stream(c10::Device) { return nullptr; }
std::function<void()> record_graph(const std::function<void()>& work) { return work; }

#endif

}  // namespace unsmear
