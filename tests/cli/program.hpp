#pragma once

#include <sys/wait.h>

#include <cstdlib>

#include "support/scratch.hpp"
#include "unsmear/base/format.hpp"
#include "unsmear/base/input_file.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/io/reader.hpp"
#include "unsmear/io/writer.hpp"

namespace unsmear::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs the program as a user does: in a folder of their own, with no environment activated.
class Program : public testing::Test {
 protected:
  /// A shell script in which `unsmear` is the program.
  [[nodiscard]] Outcome shell(const std::string& script) const {
    write_file(logs / "script", script);
    const auto command = formatted(
        "cd '{}' && env -i HOME=. OMP_WAIT_POLICY=passive ASAN_OPTIONS=\"$ASAN_OPTIONS\" "
        "LSAN_OPTIONS=\"$LSAN_OPTIONS\" UBSAN_OPTIONS=\"$UBSAN_OPTIONS\" PATH='{}:/usr/bin:/bin' "
        "sh '{}' >'{}' "
        "2>'{}'",
        folder.path().string(), std::filesystem::path(UNSMEAR_PROGRAM).parent_path().string(),
        logs / "script", logs / "out", logs / "err");
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    return {WEXITSTATUS(status), read_file(logs / "out", "log", 1 << 24),
            read_file(logs / "err", "log", 1 << 24)};
  }

  Outcome succeed(const std::string& arguments) const {  // NOLINT(modernize-use-nodiscard)
    auto outcome = shell("unsmear " + arguments);
    EXPECT_EQ(outcome.status, 0) << arguments << '\n' << outcome.err;
    return outcome;
  }

  /// Status 2 and one line that holds `words`, with no file left behind.
  void expect_refused(const std::string& arguments, const std::string& words) const {
    const auto files = folder.files();
    const auto outcome = shell("unsmear " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err.substr(std::min(outcome.err.find("error: "), outcome.err.size())),
                testing::HasSubstr(words))
        << outcome.err;
    EXPECT_EQ(outcome.out, "");
    EXPECT_EQ(folder.files(), files) << arguments;
  }

  [[nodiscard]] std::string bytes(const std::string& name) const {
    return read_file(folder / name, "file", 1 << 30);
  }

  [[nodiscard]] Column column(const std::string& file, const std::string& name) const {
    const auto path = file.starts_with('/') ? file : folder / file;
    return open_events({path})->read({&name, 1}, 1 << 24).columns.at(name);
  }

  void write_events(const std::string& name, const ColumnSchema& schema,
                    const Batch& events) const {
    const auto writer = create_writer(folder / name, {schema});
    writer->write(events, {});
    writer->finish();
  }

  static std::string example(const std::string& name) {
    return std::string(UNSMEAR_SOURCE) + "/examples/" + name;
  }

  Scratch folder;
  Scratch logs;
};

}  // namespace unsmear::test
