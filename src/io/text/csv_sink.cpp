#include <array>
#include <charconv>
#include <fstream>
#include <set>

#include "unsmear/base/errors.hpp"
#include "unsmear/io/event_file.hpp"
#include "unsmear/io/numbers.hpp"
#include "unsmear/io/sink.hpp"

namespace unsmear::io {
namespace {

/// Returns a name for each number of an entry: p_0_0, p_0_1 and so on.
std::vector<std::string> cell_names(const ColumnInfo& info) {
  std::vector names{info.name};
  for (const auto length : info.shape) {
    std::vector<std::string> longer;
    for (const auto& name : names) {
      for (std::size_t i = 0; i < length; ++i) longer.push_back(formatted("{}_{}", name, i));
    }
    names = std::move(longer);
  }
  return names;
}

/// A spreadsheet runs a cell that begins like a formula, even in quotes, but not after an
/// apostrophe.
std::string header_cell(std::string name) {
  if (trim(name).find_first_of("=+-@") == 0) name.insert(0, "'");
  if (name.find_first_of(",;|\t\r\n\"") == std::string::npos) return name;
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

/// Prints the fewest digits that give back the value. Programs read text as doubles, and must get
/// the very number that other formats hold, so a float is printed as a double.
template <class T>
void print(std::string& text, const StoredColumn& column, std::size_t index) {
  const std::conditional_t<std::is_floating_point_v<T>, double, T> value =
      reinterpret_cast<const T*>(column.bytes.data())[index];
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

void print_nullable(std::string& text, const StoredColumn& column, std::size_t index) {
  text += formatted("{:.0f}", reinterpret_cast<const NullableInteger*>(column.bytes.data())[index]);
}

auto printer(Storage storage) {
  if (is_nullable(storage)) return &print_nullable;
  return with_type(storage, []<class T>(T) { return &print<T>; });
}

class CsvSink final : public Sink {
 public:
  CsvSink(const std::filesystem::path& path, const SinkLayout& layout)
      : columns_(layout.columns), file_(path, std::ios::binary) {
    std::string header;
    std::set<std::string> taken;
    for (const auto& [info, samples] : columns_) {
      if (info.jagged) {
        throw InputError("CSV cannot hold the lists of '{}'; use .parquet, .root or .h5",
                         info.name);
      }
      for (const auto& name : cell_names(info)) {
        if (!taken.insert(name).second) {
          throw InputError("it would have two columns named '{}'", name);
        }
        header += header_cell(name) + ',';
      }
    }
    header.back() = '\n';
    put(header);
  }

  void write(std::size_t rows, std::span<const StoredColumn> columns) override {
    std::string line;
    for (std::size_t row = 0; row < rows; ++row) {
      line.clear();
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const auto numbers = product(columns_[i].info.shape);
        const auto print_number = printer(columns_[i].info.storage);
        for (std::size_t j = 0; j < numbers; ++j) {
          print_number(line, columns[i], row * numbers + j);
          line += ',';
        }
      }
      line.back() = '\n';
      put(line);
    }
  }

  void close() override {
    file_.close();
    if (!file_) fail("it could not be closed");
  }

 private:
  void put(const std::string& text) {
    if (!file_.write(text.data(), std::ssize(text))) fail("a write failed");
  }

  std::vector<OutputColumn> columns_;
  std::ofstream file_;
};

}  // namespace

std::unique_ptr<Sink> create_csv(const std::filesystem::path& path, const SinkLayout& layout) {
  return std::make_unique<CsvSink>(path, layout);
}

}  // namespace unsmear::io
