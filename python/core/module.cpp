// unsmear._core, which only the package calls.

#include <system_error>

#include "bindings.hpp"
#include "job_call.hpp"
#include "text.hpp"
#include "unsmear/base/environment.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/common/on_device.hpp"
#include "unsmear/io/silence.hpp"

namespace unsmear::python {
namespace {

/// A message may quote a path or a file, which need not be UTF-8.
nb::object message_of(const std::exception& error) {
  return to_bytes(error.what()).attr("decode")("utf-8", "replace");
}

void translate(const std::exception_ptr& thrown, void* input_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    PyErr_SetObject(static_cast<PyObject*>(input_error), message_of(error).ptr());
  } catch (const std::system_error& error) {
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), message_of(error)).ptr());
  } catch (const std::runtime_error& error) {
    PyErr_SetObject(PyExc_RuntimeError, message_of(error).ptr());
  }
}

void define_module(nb::module_& module) {
  io::Silence::forgo();
  // A job that a second Ctrl-C has left behind still holds its call at exit.
  nb::set_leak_warnings(false);

  PyObject* const input_error = PyErr_NewExceptionWithDoc(
      "unsmear.InputError", "Bad usage or input. The message names the cause.", PyExc_ValueError,
      nullptr);
  if (input_error == nullptr) throw nb::python_error();
  module.attr("InputError") = nb::handle(input_error);
  nb::register_exception_translator(translate, input_error);

  module.attr("version") = version();
  module.attr("tools") = in_environment("bin").c_str();
  module.def("use_all_threads", [] { prepare({}); });
  nb::class_<JobCall>(module, "JobCall")
      .def(nb::init<>())
      .def("add_events", &JobCall::add_events)
      .def("keep_output", &JobCall::keep_output)
      .def("cancel", &JobCall::cancel)
      .def("progress", &JobCall::progress)
      .def("take_messages", &JobCall::take_messages)
      .def("take_output", &JobCall::take_output);
  define_jobs(module);
  define_kernels(module);
}

}  // namespace
}  // namespace unsmear::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares it.
NB_MODULE(_core, module) { unsmear::python::define_module(module); }
