#include "unsmear/io/source.hpp"

#include <glob.h>

#include <utility>

#include "unsmear/base/errors.hpp"
#include "unsmear/io/memory_events.hpp"
#include "unsmear/io/record_file.hpp"
#include "unsmear/io/text/text_file.hpp"

namespace unsmear::io {
namespace fs = std::filesystem;
namespace {

/// The file of that very name, or else those that match it as a pattern, in sorted order.
std::vector<fs::path> matches(const std::string& pattern) {
  std::error_code error;
  if (fs::exists(pattern, error)) return {pattern};
  glob_t found{};
  std::vector<fs::path> paths;
  if (::glob(pattern.c_str(), GLOB_TILDE, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  ::globfree(&found);
  return paths;
}

std::optional<Format> binary_format(std::string_view head) {
  using namespace std::string_view_literals;
  if (head.starts_with("root\0"sv)) return Format::root;
  if (head.starts_with("\x89HDF")) return Format::hdf5;
  if (head.starts_with("PAR1\x15")) return Format::parquet;
  return std::nullopt;
}

Format format_by_extension(const fs::path& path) {
  const auto extension =
      loose((loose(path.extension().string()) == ".gz" ? path.stem() : path).extension().string());
  const auto is = [&](auto... options) { return ((extension == options) || ...); };
  if (is(".csv", ".tsv", ".tab", ".txt")) return Format::csv;
  // The signature of HDF5 may follow a block of the user's own.
  if (is(".h5", ".hdf5", ".hdf")) return Format::hdf5;
  if (is(".parquet", ".pq")) return Format::parquet;
  if (is(".root", ".lhe", ".lhef", ".hepmc", ".hepmc2", ".hepmc3")) {
    fail("it does not begin as a {} file does; it is corrupt or of another format", extension);
  }
  fail("its format is none of ROOT, HDF5, Parquet, LHE, HepMC and CSV (.csv, .tsv or .txt)");
}

}  // namespace

std::vector<Source> resolve(std::span<const std::string> sources) {
  std::vector<Source> resolved;
  for (const auto& source : sources) {
    if (MemoryEvents::find(source) != nullptr) {
      resolved.push_back({source});
      continue;
    }
    if (source.contains("://")) {
      throw InputError("cannot read '{}': only local files are read; copy it first", source);
    }
    auto file = source;
    std::string tree;
    auto paths = matches(file);
    if (const auto colon = source.rfind(':'); paths.empty() && colon != std::string::npos) {
      file = source.substr(0, colon);
      tree = source.substr(colon + 1);
      paths = matches(file);
    }
    if (paths.empty()) {
      if (source.starts_with('<') && source.ends_with('>')) {
        throw InputError("cannot read '{}': those events were in memory, for one call only",
                         source);
      }
      const bool pattern = file.find_first_of("*?[") != std::string::npos;
      throw InputError("cannot read '{}': {}", source,
                       pattern ? "no file matches it" : "there is no such file");
    }
    for (auto& path : paths) resolved.push_back({std::move(path), tree});
  }
  return resolved;
}

Format format_of(const fs::path& path) {
  if (MemoryEvents::find(path) != nullptr) return Format::memory;
  if (!fs::exists(path)) fail("there is no such file");
  if (fs::is_directory(path)) fail("it is a folder; name a file, or several with a glob");
  if (!fs::is_regular_file(path)) fail("it is a pipe or a device; name a file");

  TextFile file(path);
  std::string head;
  file.append(head, 4096);
  if (head.empty()) fail("it is empty");
  if (head.starts_with("version https://git-lfs")) {
    fail("it is a Git LFS pointer and not the data; fetch it with 'git lfs pull'");
  }
  if (head.starts_with(RecordFile::signature)) {
    fail(
        "it is a shard or a checkpoint, and not a result; `unsmear merge` makes that of all "
        "shards");
  }
  if (const auto format = binary_format(head)) {
    if (file.gzipped()) fail("only text formats are read through gzip; unpack it first");
    return *format;
  }
  if (!head.contains('\0')) {
    if (head.contains("<LesHouchesEvents")) return Format::lhe;
    if (head.contains("HepMC::")) return Format::hepmc;
  }
  return format_by_extension(path);
}

std::unique_ptr<EventFile> open_source(const Source& source) {
  const auto format = format_of(source.path);
  if (format != Format::root && !source.tree.empty()) {
    fail("only ROOT files have trees; leave out ':{}'", source.tree);
  }
  switch (format) {
    case Format::root:
      return open_root(source.path, source.tree);
    case Format::hdf5:
      return open_hdf5(source.path);
    case Format::parquet:
      return open_parquet(source.path);
    case Format::lhe:
      return open_lhe(source.path);
    case Format::hepmc:
      return open_hepmc(source.path);
    case Format::csv:
      return open_csv(source.path);
    case Format::memory:
      return open_memory(*MemoryEvents::find(source.path));
  }
  std::unreachable();
}

}  // namespace unsmear::io
