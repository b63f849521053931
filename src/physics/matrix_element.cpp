#include "unsmear/physics/matrix_element.hpp"

#include <dlfcn.h>
#include <fcntl.h>

#include <algorithm>
#include <cassert>
#include <limits>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

constexpr std::size_t max_outgoing = 16, max_entries = 100'000;

bool is_physical(double value) { return value >= 0 && value <= std::numeric_limits<double>::max(); }

template <class Entry>
std::span<const Entry> entries(const Entry* first, std::size_t count, std::size_t least,
                               std::size_t most, const char* what) {
  if (count < least || count > most) {
    throw InputError("it has {} {}; {} to {} work", count, what, least, most);
  }
  if (count > 0 && first == nullptr) throw InputError("its list of {} is NULL", what);
  return {first, count};
}

/// dlopen replaces $LIB, $ORIGIN and $PLATFORM in a path. A descriptor therefore stands for the
/// path up to its last name with a '$', and stays open, as the library stays loaded.
std::string literal_for_dlopen(const std::string& path) {
  const auto dollar = path.rfind('$');
  if (dollar == path.npos) return path;
  const auto end = std::min(path.find('/', dollar), path.size());
  const int start = ::open(path.substr(0, end).c_str(), O_PATH | O_CLOEXEC);
  return formatted("/proc/self/fd/{}{}", start, path.substr(end));
}

}  // namespace

MatrixElement MatrixElement::built_in(const std::string& name) {
  if (name == "thj") return MatrixElement(thj_matrix_element());
  if (name.empty()) {
    throw InputError(
        "there is no matrix element; name a plug-in with --plugin, or set theory.matrix_element "
        "to the built-in \"thj\"");
  }
  throw InputError(
      "the matrix element '{:.80}' is not built in; give \"thj\", or name a plug-in with --plugin",
      name);
}

MatrixElement MatrixElement::load(const std::filesystem::path& library) {
  std::error_code error;
  // Given a bare name, dlopen would search the system's folders.
  const auto path = std::filesystem::canonical(library, error);
  if (error) {
    throw InputError("cannot read the plug-in '{}': {}", library.string(), error.message());
  }
  if (!std::filesystem::is_regular_file(path)) {
    throw InputError("'{}' is not a plug-in, nor a file; 'unsmear plugin' makes one from a folder",
                     library.string());
  }
  const auto name = literal_for_dlopen(path.string());
  void* handle = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    std::string cause = ::dlerror();
    if (cause.starts_with(name + ": ")) cause.erase(0, name.size() + 2);
    throw InputError("'{}' is not a plug-in that can be loaded: {}", library.string(), cause);
  }
  const auto entry = reinterpret_cast<decltype(&unsmear_matrix_element)>(
      ::dlsym(handle, "unsmear_matrix_element"));
  if (entry == nullptr) {
    throw InputError("'{}' is not a plug-in: it does not define unsmear_matrix_element",
                     library.string());
  }
  return in_context(formatted("the plug-in '{}'", library.string()), [&] {
    const unsmear_plugin* plugin = entry();
    if (plugin == nullptr) throw InputError("it failed to start");
    return MatrixElement(*plugin);
  });
}

MatrixElement::MatrixElement(const unsmear_plugin& plugin) {
  if (plugin.abi != UNSMEAR_PLUGIN_ABI) {
    throw InputError("it has ABI version {}, but this unsmear needs {}; compile it again",
                     plugin.abi, UNSMEAR_PLUGIN_ABI);
  }
  if (plugin.name == nullptr || plugin.evaluate == nullptr) {
    throw InputError("its name or its evaluate function is NULL");
  }
  name_ = plugin.name;
  evaluate_ = plugin.evaluate;
  for (const double mass :
       entries(plugin.masses, plugin.n_outgoing, 1, max_outgoing, "outgoing particles")) {
    if (!is_physical(mass)) throw InputError("it has an outgoing mass of {}", mass);
    masses_.push_back(mass);
  }
  const std::size_t particles = 2 + masses_.size();
  for (const auto& [pdg, colours] :
       entries(plugin.subprocesses, plugin.n_subprocesses, 1, max_entries, "subprocesses")) {
    if (pdg == nullptr) throw InputError("a subprocess has no PDG codes");
    subprocesses_.push_back({{pdg, pdg + particles}});
    if (colours != nullptr) subprocesses_.back().colours.assign(colours, colours + 2 * particles);
  }
  for (const auto& [name, value, fixed] :
       entries(plugin.parameters, plugin.n_parameters, 0, max_entries, "parameters")) {
    if (name == nullptr) throw InputError("a parameter has no name");
    if (std::ranges::count(parameters_, name, &Parameter::name) > 0) {
      throw InputError("it has two parameters '{:.80}'", name);
    }
    parameters_.push_back({name, value, fixed != nullptr ? fixed : ""});
  }
}

bool MatrixElement::is_built_in() const { return evaluate_ == thj_matrix_element().evaluate; }

void MatrixElement::evaluate(std::span<const double> momenta, std::size_t rows,
                             std::span<const double> values, std::span<double> out) const {
  const std::size_t width = 4 * (2 + masses_.size()), points = momenta.size() / width;
  assert(values.size() == rows * parameters_.size());
  assert(out.size() == points * rows * subprocesses_.size());
  if (out.empty()) return;
  // A value that the plug-in leaves out must not pass for one that it computed.
  std::ranges::fill(out, std::nan(""));
  if (const char* cause = evaluate_(points, momenta.data(), rows, values.data(), out.data())) {
    throw InputError("the matrix element '{}' failed: {:.300}", name_, cause);
  }
  const auto bad = std::ranges::find_if_not(out, [](double value) { return is_physical(value); });
  if (bad == out.end()) return;
  const std::size_t place = bad - out.begin(), cell = place / subprocesses_.size();
  refuse_value(*bad, place % subprocesses_.size(), momenta.subspan(cell / rows * width, width),
               values.subspan(cell % rows * parameters_.size(), parameters_.size()));
}

void MatrixElement::refuse_value(double value, std::size_t subprocess,
                                 std::span<const double> momenta,
                                 std::span<const double> values) const {
  std::string changed;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] == parameters_[i].value) continue;
    changed += formatted(", {} = {:.6g}", parameters_[i].name, values[i]);
  }
  const auto incoming = FourVector::load(&momenta[0]) + FourVector::load(&momenta[4]);
  throw InputError(
      "the matrix element '{}' is {} for {} at √ŝ = {:.6g} GeV{}; |M|² must be finite and not "
      "negative",
      name_,
      std::isnan(value) ? "NaN"
      : value < 0       ? formatted("negative ({:.3g})", value)
                        : "infinite",
      reaction(subprocesses_[subprocess].pdg), incoming.mass(), changed);
}

std::string reaction(std::span<const int> pdg) {
  std::vector<std::string> words;
  for (const int code : pdg) words.push_back(code != 0 ? std::to_string(code) : "?");
  words.insert(words.begin() + 2, ">");
  return join(words, " ");
}

}  // namespace unsmear
