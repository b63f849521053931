#pragma once

#include <fstream>
#include <sstream>

#include "support/scratch.hpp"
#include "unsmear/io/reader.hpp"
#include "unsmear/io/writer.hpp"

namespace unsmear::test {

using Names = std::vector<std::string>;

inline std::unique_ptr<Reader> open(const std::string& source) {
  return open_events(Names{source});
}

/// All events, read two at a time so that batches end inside baskets, chunks and blocks.
inline Batch read_all(Reader& reader, const Names& columns, std::size_t step = 2) {
  Batch all;
  for (Batch batch; (batch = reader.read(columns, step)).events > 0;) all.append(batch);
  return all;
}

inline Column read_column(const std::string& source, const std::string& name) {
  return read_all(*open(source), {name}).columns[name];
}

/// For `refuses`.
inline std::function<void()> reading(const std::string& source, const Names& columns) {
  return [=] { read_all(*open(source), columns, 1000); };
}

inline std::string save(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

inline std::string load(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

inline std::string write_table(const std::string& path, const ColumnInfo& info,
                               const Column& column) {
  const auto writer = create_writer(path, {.per_event = {info}});
  writer->write({column.events(), {{info.name, column}}}, {});
  writer->finish();
  return path;
}

/// Fails the test where a library prints during its life.
class ExpectSilence {
 public:
  ExpectSilence() {
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
  }
  ~ExpectSilence() {
    auto printed = testing::internal::GetCapturedStdout();
    printed += testing::internal::GetCapturedStderr();
    EXPECT_EQ(printed, "");
  }
  ExpectSilence(const ExpectSilence&) = delete;
  ExpectSilence& operator=(const ExpectSilence&) = delete;
};

using Values = std::vector<double>;
using Offsets = std::vector<std::size_t>;
using Integers = std::vector<std::int64_t>;

}  // namespace unsmear::test
