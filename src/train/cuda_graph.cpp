#include "unsmear/train/cuda_graph.hpp"

#ifdef UNSMEAR_CUDA
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <map>
#include <memory>
#include <mutex>
#else
#include <stdexcept>
#endif

namespace unsmear {

#ifdef UNSMEAR_CUDA

void* current_stream(c10::Device device) {
  return device.is_cuda() ? c10::cuda::getCurrentCUDAStream(device.index()).stream() : nullptr;
}

std::function<void()> record_graph(const std::function<void()>& work) {
  // LibTorch records one graph at a time, and not on the default stream. It keeps cuBLAS's
  // workspace for each stream, and the memory of earlier graphs until it is asked for it.
  static std::mutex mutex;
  static std::map<c10::DeviceIndex, c10::cuda::CUDAStream> streams;
  const std::scoped_lock lock(mutex);
  const c10::cuda::CUDAStreamGuard stream(
      streams.try_emplace(c10::cuda::current_device(), c10::cuda::getStreamFromPool())
          .first->second);
  c10::cuda::CUDACachingAllocator::emptyCache();
  const auto graph = std::make_shared<at::cuda::CUDAGraph>();
  graph->capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
  try {
    work();
  } catch (...) {
    // Ending a broken recording throws too, and would hide the cause.
    const auto cause = std::current_exception();
    try {
      graph->capture_end();
    } catch (const c10::Error&) {
      std::rethrow_exception(cause);
    }
    throw;
  }
  graph->capture_end();
  return [graph] { graph->replay(); };
}

#else

void* current_stream(c10::Device) { return nullptr; }
std::function<void()> record_graph(const std::function<void()>&) {
  throw std::logic_error("only a GPU records graphs");
}

#endif

}  // namespace unsmear
