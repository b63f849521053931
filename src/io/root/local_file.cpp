#include "unsmear/io/root/local_file.hpp"

#include <TFile.h>

#include "unsmear/base/plain_path.hpp"

namespace unsmear::io {
namespace {

/// Keeps the plain name for as long as the file, since an RNTuple opens it again by that name.
class LocalFile final : private PlainPath, public TFile {
 public:
  explicit LocalFile(const std::filesystem::path& file)
      : PlainPath(file), TFile(path().c_str(), "READ_WITHOUT_GLOBALREGISTRATION") {}

  /// ROOT unlinks what it replaces, so it needs the name in the folder.
  LocalFile(const std::filesystem::path& file, int compression)
      : PlainPath(absolute(file).parent_path()),
        TFile((path() / file.filename()).c_str(), "RECREATE", "", compression) {}
};

}  // namespace

std::unique_ptr<TFile> open_local_file(const std::filesystem::path& path) {
  const TDirectory::TContext keep_current_directory;
  return std::make_unique<LocalFile>(path);
}

std::unique_ptr<TFile> create_local_file(const std::filesystem::path& temporary, int compression) {
  const TDirectory::TContext keep_current_directory;
  return std::make_unique<LocalFile>(temporary, compression);
}

}  // namespace unsmear::io
