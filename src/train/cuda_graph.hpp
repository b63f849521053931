#pragma once

#include <c10/core/Device.h>

#include <functional>

// All that needs the headers of LibTorch's CUDA part.

namespace unsmear {

/// Returns the cudaStream_t on which LibTorch enqueues this thread's work, or null for the CPU.
void* current_stream(c10::Device device);

/// Records the kernels that `work` launches on the thread's GPU, without running them, and returns
/// what launches them all at once. They keep their addresses and their arguments. `work` must have
/// run before, and must neither wait for the GPU nor read the host's memory.
std::function<void()> record_graph(const std::function<void()>& work);

}  // namespace unsmear
