// What stands for the kernels in a build without CUDA.

#include "unsmear/base/errors.hpp"
#include "unsmear/gpu/gpu.hpp"

#ifndef UNSMEAR_CUDA
namespace unsmear::gpu {
namespace {

[[noreturn]] void refuse() { throw InputError("this build has no CUDA, which `make CUDA=1` adds"); }

}  // namespace

std::unique_ptr<Accelerator> open(int) { refuse(); }
std::unique_ptr<FlowGradient> FlowGradient::of(const FlowLayout&, int) { refuse(); }
void PairSums::enqueue(void*) const { refuse(); }
void draw_normal(Random, const std::int64_t*, float*, std::size_t, void*) { refuse(); }

}  // namespace unsmear::gpu
#endif
