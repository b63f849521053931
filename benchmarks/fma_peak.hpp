#pragma once

namespace unsmear {

/// Runs independent fused multiply-adds on the widest vectors, and returns how many floating-point
/// operations that was.
double run_fma_loop();

}  // namespace unsmear
