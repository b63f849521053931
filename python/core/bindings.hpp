#pragma once

#include <nanobind/nanobind.h>

namespace unsmear::python {

/// Each as `NAME(options: dict, call: JobCall) -> bytes`.
void define_jobs(nanobind::module_& module);
void define_kernels(nanobind::module_& module);

}  // namespace unsmear::python
