#include <nanobind/ndarray.h>

#include <span>

#include "bindings.hpp"
#include "unsmear/kernels/distance_correlation.hpp"
#include "unsmear/kernels/mmd.hpp"

namespace unsmear::python {
namespace {

namespace nb = nanobind;

template <class Number>
using Array = nb::ndarray<Number, nb::c_contig, nb::device::cpu>;

template <class Number>
std::span<Number> span_of(const Array<Number>& array) {
  return {array.data(), array.size()};
}

/// The package says what is wrong with a shape. This only keeps the kernels within their arrays.
void require(bool shapes_fit) {
  if (!shapes_fit) throw nb::value_error("the arrays' shapes do not fit together");
}

/// An empty `gradient` stays so.
double mmd(const Array<const float>& x, const Array<const float>& y,
           const Array<const double>& widths, bool is_gaussian, const Array<float>& gradient) {
  require(x.ndim() == 2 && x.size() > 0 && y.size() == x.size() &&
          (gradient.size() == 0 || gradient.size() == x.size()));
  const SummedKernel kernel{is_gaussian ? MmdKernel::gaussian : MmdKernel::breit_wigner,
                            {widths.data(), widths.data() + widths.size()}};
  const nb::gil_scoped_release release;
  return squared_mmd(kernel, span_of(x), span_of(y), x.shape(1), span_of(gradient));
}

/// `weights` and `gradient` may be empty.
double distance_correlation(const Array<const double>& x, const Array<const double>& y,
                            const Array<const double>& weights, const Array<double>& gradient) {
  const std::size_t n = x.size();
  require(n > 0 && y.size() > 0 && y.size() % n == 0 &&
          (weights.size() == 0 || weights.size() == n) &&
          (gradient.size() == 0 || gradient.size() == n));
  const nb::gil_scoped_release release;
  return squared_distance_correlation(span_of(x), span_of(y), span_of(weights), span_of(gradient));
}

}  // namespace

void define_kernels(nb::module_& module) {
  module.def("squared_mmd", mmd);
  module.def("squared_distance_correlation", distance_correlation);
}

}  // namespace unsmear::python
