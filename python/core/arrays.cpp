#include "arrays.hpp"

#include <nanobind/ndarray.h>

#include <utility>

#include "text.hpp"

namespace unsmear::python {
namespace {

namespace nb = nanobind;
using Code = nb::dlpack::dtype_code;

enum Role { per_event, per_sample, sample_axis };

io::Number number_of(nb::dlpack::dtype type) {
  const auto code = static_cast<Code>(type.code);
  if (code == Code::Int || code == Code::UInt || code == Code::Bool) {
    return io::integer_of(type.bits / 8, code == Code::Int);
  }
  if (code != Code::Float || type.bits > 64)
    throw nb::type_error("an array is not of real numbers");
  return io::real_of(type.bits / 8);
}

/// The array takes over `numbers`.
template <class Numbers>
nb::object adopt(Numbers numbers, const std::vector<std::size_t>& shape, Storage storage) {
  // Given a null pointer, NumPy would make an object of its own.
  static std::int64_t nothing = 0;
  auto* const owned = new Numbers(std::move(numbers));
  const nb::capsule owner(owned, [](void* own) noexcept { delete static_cast<Numbers*>(own); });
  void* const data = owned->size() == 0 ? &nothing : static_cast<void*>(owned->data());
  // The writer has made doubles of the nullable integers.
  const auto type = io::with_type(storage, []<class T>(T) { return nb::dtype<T>(); });
  return nb::cast(nb::ndarray<nb::numpy>(data, shape.size(), shape.data(), owner, nullptr, type));
}

}  // namespace

ArrayColumn array_column(std::string name, nb::handle array, nb::handle offsets) {
  const auto numbers = nb::cast<nb::ndarray<nb::ro, nb::device::cpu>>(array, false);
  ArrayColumn column{std::move(name), number_of(numbers.dtype()),
                     static_cast<const std::byte*>(numbers.data())};
  for (std::size_t axis = 0; axis < numbers.ndim(); ++axis) {
    if (numbers.stride(axis) < 0) throw nb::value_error("an array runs backwards");
    column.shape.push_back(numbers.shape(axis));
    column.strides.push_back(numbers.stride(axis) * numbers.itemsize());
  }
  if (offsets.is_none()) return column;
  using Offsets = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  const auto ends = nb::cast<Offsets>(offsets, false);
  column.offsets = {ends.data(), ends.size()};
  return column;
}

nb::tuple python_arrays(OutputArrays output) {
  nb::list columns;
  for (std::size_t i = 0; i < output.arrays.size(); ++i) {
    const auto& [info, samples] = output.layout.columns[i];
    auto& [bytes, offsets] = output.arrays[i];
    std::vector<std::size_t> shape{info.jagged ? offsets.back() : output.events};
    if (samples > 0 && !info.jagged) shape.push_back(samples);
    shape.insert(shape.end(), info.shape.begin(), info.shape.end());
    const std::vector length{offsets.size()};
    columns.append(
        nb::make_tuple(to_bytes(info.name), adopt(std::move(bytes), shape, info.storage),
                       info.jagged ? adopt(std::move(offsets), length, Storage::int64) : nb::none(),
                       static_cast<int>(samples > 0 ? per_sample : per_event)));
  }
  for (const auto& [name, values] : output.layout.axes) {
    columns.append(nb::make_tuple(to_bytes(name), adopt(values, {values.size()}, Storage::float64),
                                  nb::none(), static_cast<int>(sample_axis)));
  }
  nb::dict provenance;
  for (const auto& [key, text] : output.layout.provenance)
    provenance[to_bytes(key)] = to_bytes(text);
  return nb::make_tuple(columns, provenance);
}

}  // namespace unsmear::python
