// Runs a command's job. The launcher starts it.

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <iostream>

#include "unsmear/base/output_file.hpp"
#include "unsmear/cli/arguments.hpp"
#include "unsmear/cli/on_ranks.hpp"
#include "unsmear/cli/terminal.hpp"

namespace unsmear {
namespace {

/// A killed process cannot remove its temporary files, so a child waits for its end and does.
void sweep_after_exit(const std::vector<std::filesystem::path>& outputs) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  if (fork() != 0) {
    close(ends[0]);
    return;
  }
  setsid();
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, ends[1]}) {
    close(descriptor);
  }
  char none = 0;
  if (read(ends[0], &none, 1) == 0) {
    std::error_code ignored;
    for (const auto& output : outputs) {
      const auto path =
          std::filesystem::weakly_canonical(std::filesystem::absolute(output, ignored), ignored);
      OutputFile::sweep(path.parent_path());
      OutputFile::sweep(path);
    }
  }
  _exit(0);
}

void run(const TrainOptions& options, const Monitor& monitor) { train(options, monitor); }
void run(const UnfoldOptions& options, const Monitor& monitor) { unfold(options, monitor); }
void run(const FoldOptions& options, const Monitor& monitor) { fold(options, monitor); }
void run(const GenerateOptions& options, const Monitor& monitor) { generate(options, monitor); }
void run(const MeasureOptions& options, const Monitor& monitor) {
  std::cout << printable(measure(options, monitor));
}
void run(const ReportOptions& options, const Monitor& monitor) {
  std::cout << printable(report(options, monitor)) << '\n';
}

void run(const AdaptOptions& options, const Monitor& monitor) {
  std::cout << printable(adapt(options, monitor));
}
void run(const XsecOptions& options, const Monitor& monitor) {
  std::cout << printable(xsec(options, monitor));
}
void run(const TagOptions& options, const Monitor& monitor) {
  std::cout << printable(tag(options, monitor));
}
void run(const ScanOptions& options, const Monitor& monitor) {
  std::cout << printable(scan(options, monitor));
}
void run(const MergeOptions& options, const Monitor& monitor) {
  std::cout << printable(merge(options, monitor));
}
void run(const InspectOptions& options, const Monitor& monitor) {
  std::cout << printable(inspect(options, monitor));
}
void run(const InitOptions& options, const Monitor& monitor) {
  std::cout << init(options, monitor);
}
void run(const ConvertOptions& options, const Monitor& monitor) { convert(options, monitor); }
void run(const SimulateOptions& options, const Monitor& monitor) { simulate(options, monitor); }
void run(const PluginOptions& options, const Monitor& monitor) { plugin(options, monitor); }

/// The files and folders that a job's options name as outputs.
template <class Options>
std::vector<std::filesystem::path> outputs_of(const Options& options) {
  std::vector<std::filesystem::path> outputs;
  if constexpr (requires { options.output; }) outputs.push_back(options.output);
  if constexpr (requires { options.json.filename(); }) outputs.push_back(options.json);
  if constexpr (requires { options.pdf; }) outputs.push_back(options.pdf);
  if constexpr (requires { options.report; }) outputs.push_back(options.report);
  if constexpr (requires { options.models; }) outputs.push_back(options.models);
  return outputs;
}

}  // namespace
}  // namespace unsmear

int main(int argc, char** argv) {
  using namespace unsmear;
  // Batches come and go. Keeping their memory saves faulting it in again for each.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  return exit_status_of([&] {
    auto command = parse_arguments(argc, argv);
    if (!command) return;
    std::visit(
        [&](const auto& options) {
          sweep_after_exit(outputs_of(options));
          run_on_ranks(*command, {argv, argv + argc},
                       [&](const Monitor& monitor) { run(options, monitor); });
        },
        command->job);
  });
}
