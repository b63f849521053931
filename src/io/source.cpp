#include "unsmear/io/source.hpp"

#include <glob.h>

#include <algorithm>
#include <array>

#include "unsmear/io/memory.hpp"
#include "unsmear/io/provenance.hpp"
#include "unsmear/io/record_file.hpp"
#include "unsmear/io/text/text_file.hpp"

namespace unsmear {
namespace fs = std::filesystem;
namespace io {
namespace {

/// A link to nothing counts too, so that it is reported and not passed over.
bool is_present(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

/// Returns what `pattern` matches in a folder whose own path is no pattern.
std::vector<fs::path> glob_in(const fs::path& folder, const fs::path& pattern) {
  std::string escaped;
  for (const char c : folder.string()) {
    if (std::string_view("*?[\\~").contains(c)) escaped += '\\';
    escaped += c;
  }
  glob_t found{};
  std::vector<fs::path> paths;
  if (::glob((escaped / pattern).c_str(), GLOB_TILDE, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  ::globfree(&found);
  return paths;
}

/// Returns the files that a source names, in sorted order. Each part of the path is the file or
/// folder of that very name where there is one, and only otherwise a pattern. So a card's folder is
/// literal.
std::vector<fs::path> matches(const fs::path& pattern) {
  if (is_present(pattern)) return {pattern};
  if (pattern.empty()) return {};
  std::vector<fs::path> paths{""};
  for (const auto& part : pattern) {
    std::vector<fs::path> inner;
    for (const auto& folder : paths) {
      if (is_present(folder / part)) {
        inner.push_back(folder / part);
      } else {
        std::ranges::move(glob_in(folder, part), std::back_inserter(inner));
      }
    }
    paths = std::move(inner);
  }
  std::ranges::sort(paths, {}, &fs::path::native);
  return paths;
}

std::optional<Format> binary_format(std::string_view head) {
  using namespace std::string_view_literals;
  if (head.starts_with("root\0"sv)) return Format::root;
  if (head.starts_with("\x89HDF")) return Format::hdf5;
  if (head.starts_with("PAR1\x15")) return Format::parquet;
  return std::nullopt;
}

/// Returns the extension in lower case, before any ".gz".
std::string extension_of(const fs::path& path) {
  return loose(
      (loose(path.extension().string()) == ".gz" ? path.stem() : path).extension().string());
}

constexpr std::array table_extensions{".csv", ".tsv", ".tab", ".txt", ".dat"};

/// The writers of tables and of HepMC 2 may print their header only with the first event. In the
/// other formats a file of no bytes is what a crash leaves, and its events are lost.
bool may_be_blank(const fs::path& path) {
  const auto extension = extension_of(path);
  return std::ranges::contains(table_extensions, extension) || extension.starts_with(".hepmc");
}

Format format_by_extension(const fs::path& path) {
  const auto extension = extension_of(path);
  const auto is = [&](auto... options) { return ((extension == options) || ...); };
  if (std::ranges::contains(table_extensions, extension)) return Format::csv;
  // The signature of HDF5 may follow a block of the user's own.
  if (is(".h5", ".hdf5", ".hdf")) return Format::hdf5;
  if (is(".parquet", ".pq")) return Format::parquet;
  if (is(".root", ".lhe", ".lhef", ".hepmc", ".hepmc2", ".hepmc3")) {
    fail("it does not begin as a {} file does; it is corrupt or of another format", extension);
  }
  fail("its format is none of ROOT, HDF5, Parquet, LHE, HepMC and CSV (.csv, .tsv, .txt or .dat)");
}

}  // namespace

Format format_of(const fs::path& path) {
  if (!fs::exists(path)) fail("there is no such file");
  if (fs::is_directory(path)) fail("it is a folder; name a file, or several with a glob");
  if (!fs::is_regular_file(path)) fail("it is a pipe or a device; name a file");

  TextFile file(path);
  std::string head;
  file.append(head, 4096);
  // An empty table may be saved as a byte-order mark, or by pandas as a pair of quotes.
  const bool is_blank = head.find_first_not_of(" \t\r\n\"\xEF\xBB\xBF") == std::string::npos;
  if (is_blank && head.size() < 4096 && may_be_blank(path)) return Format::blank;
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

std::unique_ptr<EventFile> open_source(const SingleSource& source) {
  if (source.arrays) return source.arrays->open();
  const auto format = format_of(source.path);
  if (format != Format::root && !source.tree.empty()) {
    fail("only ROOT files have trees; leave out ':{}'", source.tree);
  }
  if (format == Format::root) return open_root(source.path, source.tree);
  if (format == Format::hdf5) return open_hdf5(source.path);
  if (format == Format::parquet) return open_parquet(source.path);
  if (format == Format::lhe) return open_lhe(source.path);
  if (format == Format::hepmc) return open_hepmc(source.path);
  return format == Format::csv ? open_csv(source.path) : open_blank("it is empty");
}

}  // namespace io

std::vector<SingleSource> expand_sources(const EventSources& sources) {
  std::vector<SingleSource> resolved;
  for (const auto& [source, arrays] : sources) {
    if (arrays) {
      resolved.push_back({{source, arrays}});
      continue;
    }
    auto file = source;
    std::string tree;
    auto paths = io::matches(file);
    if (paths.empty() && source.contains("://")) {
      throw InputError("cannot read '{}': only local files are read; copy it first", source);
    }
    if (const auto colon = source.rfind(':'); paths.empty() && colon != std::string::npos) {
      file = source.substr(0, colon);
      tree = source.substr(colon + 1);
      paths = io::matches(file);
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
    for (const auto& path : paths) {
      resolved.push_back({tree.empty() ? path.string() : path.string() + ":" + tree, path, tree});
    }
  }
  return resolved;
}

std::vector<fs::path> files_of(const EventSources& sources) {
  std::vector<fs::path> files;
  for (auto& source : expand_sources(sources)) {
    if (!source.arrays) files.push_back(std::move(source.path));
  }
  return files;
}

std::vector<fs::path> files_behind(const fs::path& file) {
  try {
    const io::Silence silence;
    if (io::format_of(file) == io::Format::hdf5) return io::list_hdf5_parts(file);
  } catch (const std::exception&) {
    // It is a card or a model, or else its reader will say what is wrong with it.
    return {};
  }
  return {};
}

std::vector<std::string> trees_of(const fs::path& file) {
  return io::reading(file.string(), [&] {
    return io::format_of(file) == io::Format::root ? io::list_root_trees(file)
                                                   : std::vector<std::string>();
  });
}

std::map<std::string, std::string> read_provenance(const fs::path& file) {
  try {
    const auto format = io::format_of(file);
    const io::Silence silence;
    if (format == io::Format::hdf5) return io::hdf5_provenance(file);
    if (format == io::Format::root) return io::root_provenance(file);
    return format == io::Format::parquet ? io::parquet_provenance(file) : io::Provenance();
  } catch (const std::exception& error) {
    throw InputError("cannot read the provenance of '{}': {}", file.string(),
                     io::first_line(error.what()));
  }
}

}  // namespace unsmear
