#include <type_traits>

#include "bindings.hpp"
#include "job_call.hpp"
#include "text.hpp"
#include "unsmear/dataset/setup.hpp"
#include "unsmear/jobs/jobs.hpp"
#include "unsmear/xsec/commands.hpp"

namespace unsmear::python {
namespace {

// The package has checked the values, and says what is wrong with one.

template <class Number>
  requires std::is_arithmetic_v<Number>
void read(nb::handle value, Number& into) {
  into = nb::cast<Number>(value);
}
void read(nb::handle value, std::string& into) { into = from_bytes(value); }
void read(nb::handle value, std::filesystem::path& into) { into = from_bytes(value); }
void read(nb::handle value, EventSource& into) { into = from_bytes(value); }
void read(nb::handle value, OutputTarget& into) { into = from_bytes(value); }
void read(nb::handle value, CardSource& into) {
  into = from_bytes(value[0]);
  if (!value[1].is_none()) into.toml = from_bytes(value[1]);
}
void read(nb::handle value, Shard& into) {
  read(value[0], into.index);
  read(value[1], into.count);
}
template <class Item>
void read(nb::handle value, std::optional<Item>& into) {
  read(value, into.emplace());
}
template <class Item>
void read(nb::handle value, std::vector<Item>& into) {
  for (const nb::handle item : value) read(item, into.emplace_back());
}

void attach(EventSources& sources, const JobCall& call) {
  attach_arrays(sources, {.arrays = call.events()});
}
void attach(OutputTarget& output, const JobCall& call) { output.arrays = call.output(); }
void attach(const auto&, const JobCall&) {}

/// Moves the entries of `given` into the members of the same names, where `options` has those.
template <class Options>
void take_members(nb::dict& given, const JobCall& call, Options& options) {
#define UNSMEAR_TAKE(member)                                                       \
  if constexpr (requires { options.member; }) {                                    \
    if (given.contains(#member)) read(given.attr("pop")(#member), options.member); \
    attach(options.member, call);                                                  \
  }
  UNSMEAR_TAKE(analysis)
  UNSMEAR_TAKE(bins)
  UNSMEAR_TAKE(calibration)
  UNSMEAR_TAKE(card)
  UNSMEAR_TAKE(columns)
  UNSMEAR_TAKE(data)
  UNSMEAR_TAKE(device)
  UNSMEAR_TAKE(events)
  UNSMEAR_TAKE(experiment)
  UNSMEAR_TAKE(expression)
  UNSMEAR_TAKE(fold)
  UNSMEAR_TAKE(folder)
  UNSMEAR_TAKE(integrals)
  UNSMEAR_TAKE(iterations)
  UNSMEAR_TAKE(json)
  UNSMEAR_TAKE(log_density)
  UNSMEAR_TAKE(medians)
  UNSMEAR_TAKE(model)
  UNSMEAR_TAKE(models)
  UNSMEAR_TAKE(network)
  UNSMEAR_TAKE(normalised)
  UNSMEAR_TAKE(others)
  UNSMEAR_TAKE(output)
  UNSMEAR_TAKE(overrides)
  UNSMEAR_TAKE(pdf)
  UNSMEAR_TAKE(plugin)
  UNSMEAR_TAKE(points)
  UNSMEAR_TAKE(prediction)
  UNSMEAR_TAKE(prediction_errors)
  UNSMEAR_TAKE(report)
  UNSMEAR_TAKE(resume)
  UNSMEAR_TAKE(samples)
  UNSMEAR_TAKE(seed)
  UNSMEAR_TAKE(shard)
  UNSMEAR_TAKE(shards)
  UNSMEAR_TAKE(simulation)
  UNSMEAR_TAKE(simulation_overrides)
  UNSMEAR_TAKE(slice_bins)
  UNSMEAR_TAKE(slice_expression)
  UNSMEAR_TAKE(test)
  UNSMEAR_TAKE(test_background)
  UNSMEAR_TAKE(threads)
  UNSMEAR_TAKE(training)
  UNSMEAR_TAKE(truth)
  UNSMEAR_TAKE(weights)
  UNSMEAR_TAKE(where)
  UNSMEAR_TAKE(without)
  UNSMEAR_TAKE(working_point)
#undef UNSMEAR_TAKE
  if constexpr (requires { options.run; }) {
    options.run.arrays = call.events();
    take_members(given, call, options.run);
  }
  if constexpr (requires { options.sharing; }) take_members(given, call, options.sharing);
}

template <class Result, class Options>
void define(nb::module_& module, const char* name, Result (*job)(const Options&, const Monitor&)) {
  module.def(name, [job](nb::dict given, JobCall& call) {
    Options options;
    take_members(given, call, options);
    if (!given.empty()) nb::raise_type_error("unknown options: %s", nb::str(given.keys()).c_str());
    return call.run([&](const Monitor& monitor) {
      if constexpr (std::is_void_v<Result>) {
        job(options, monitor);
        return std::string();
      } else {
        return job(options, monitor);
      }
    });
  });
}

}  // namespace

void define_jobs(nb::module_& module) {
  define(module, "adapt", adapt);
  define(module, "convert", convert);
  define(module, "fold", fold);
  define(module, "generate", generate);
  define(module, "histogram", histogram);
  define(module, "init", init);
  define(module, "inspect", inspect);
  define(module, "measure", measure);
  define(module, "merge", merge);
  define(module, "plugin", plugin);
  define(module, "report", report);
  define(module, "scan", scan);
  define(module, "tag", tag);
  define(module, "train", train);
  define(module, "unfold", unfold);
  define(module, "xsec", xsec);
}

}  // namespace unsmear::python
