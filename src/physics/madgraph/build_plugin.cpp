#include "unsmear/physics/madgraph/build_plugin.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <map>
#include <numeric>
#include <sstream>
#include <system_error>

#include "unsmear/base/environment.hpp"
#include "unsmear/base/input_file.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/work_folder.hpp"
#include "unsmear/physics/hard_process.hpp"
#include "unsmear/physics/matrix_element.hpp"
#include "unsmear/physics/phase_space.hpp"

namespace unsmear {
namespace {

/// Runs a program, with all that it prints in `log`, and returns its status as waitpid gives it.
int run_program(std::vector<std::string> words, const std::string& log, const Monitor& monitor) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  ::posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  // In a group of its own, it can be stopped together with the programs that it starts.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int cause =
      ::posix_spawn(&child, arguments[0], &files, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (cause != 0)
    throw std::system_error(cause, std::generic_category(), "cannot start " + words[0]);

  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    if (monitor.cancelled()) ::kill(-child, SIGTERM);
    ::usleep(20'000);
  }
  monitor.stop_if_cancelled();
  return status;
}

/// Returns the bytes of the library.
std::string compile(const std::string& source, const Monitor& monitor) {
  const WorkFolder work;
  write_file(work / "plugin.cpp", source);
  // MadGraph's own -Ofast would hide NaNs, and change the rounding of the program that loads it.
  const int status =
      run_program({in_environment(UNSMEAR_COMPILER), "-std=gnu++14", "-O2", "-fcx-limited-range",
                   "-fno-math-errno", "-w", "-shared", "-fPIC", "-fvisibility=hidden",
                   "-Wl,-z,defs", work / "plugin.cpp", "-o", work / "plugin.so"},
                  work / "log", monitor);
  if (status == 0) return read_file(work / "plugin.so", "library", 1U << 31);

  std::istringstream log(read_file(work / "log", "compiler's log", 1U << 31));
  std::string last = "it gives no reason";
  for (std::string line; std::getline(log, line); last = line) {
    if (line.find(": error: ") != line.npos || line.find("undefined reference") != line.npos) {
      if (!line.starts_with("collect2")) throw InputError("it does not compile: {:.300}", line);
    }
  }
  throw std::runtime_error(formatted("the compiler failed: {:.300}", last));
}

/// Evaluates one point, so that a library that cannot work is never written.
void try_out(const MatrixElement& matrix_element) {
  const auto& masses = matrix_element.masses();
  const PhaseSpace space(masses, 1e4 + 100 * std::reduce(masses.begin(), masses.end()), {});
  std::vector<double> cube(space.dimensions()), momenta(8 + 4 * masses.size()), values;
  for (std::size_t i = 0; i < cube.size(); ++i) cube[i] = 0.45 + 0.1 * std::sin(i * i + 1);
  const auto outgoing = std::span(momenta).subspan(8);
  if (space.map(cube, outgoing) == 0) return;
  const auto incoming = HardProcess::incoming(outgoing);
  incoming[0].store(&momenta[0]);
  incoming[1].store(&momenta[4]);
  for (const auto& parameter : matrix_element.parameters()) values.push_back(parameter.value);
  std::vector<double> squared(matrix_element.subprocesses().size());
  matrix_element.evaluate(momenta, 1, values, squared);
}

std::string description(const MatrixElement& matrix_element) {
  std::vector<std::string> masses;
  for (const double mass : matrix_element.masses()) masses.push_back(formatted("{:.8g}", mass));
  auto text = formatted("model {}, with outgoing masses of {} GeV\nsubprocesses, in PDG codes:",
                        matrix_element.name(), join(masses));
  for (const auto& subprocess : matrix_element.subprocesses()) {
    text += "\n  " + reaction(subprocess.pdg);
  }
  text += "\nparameters, with their defaults:";
  std::map<std::string, std::vector<std::string>> fixed;
  for (const auto& [name, value, reason] : matrix_element.parameters()) {
    if (reason.empty()) {
      text += formatted("\n  {} = {}", name, value);
    } else {
      fixed[reason].push_back(name);
    }
  }
  for (const auto& [reason, names] : fixed) {
    text += formatted("\nfixed, as {}: {}", reason, join(names));
  }
  return text;
}

}  // namespace

void build_plugin(const std::filesystem::path& folder, const std::filesystem::path& library,
                  const Monitor& monitor) {
  const auto source = madgraph_plugin_source(folder);
  refuse_to_replace(library, source.inputs);
  OutputFile output(library);
  monitor.progress({"compiling"});
  const auto text = in_context(folder.string(), [&] {
    output.write(compile(source.text, monitor));
    const auto matrix_element = MatrixElement::load(output.temporary());
    try_out(matrix_element);
    return description(matrix_element);
  });
  output.commit();
  monitor.note(text);
  monitor.wrote(library, formatted("wrote the plug-in '{}'", library.string()));
}

}  // namespace unsmear
