#include "unsmear/base/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

#include "unsmear/base/errors.hpp"

namespace unsmear {
namespace fs = std::filesystem;
namespace {

const std::string process_prefix =
    formatted(".unsmear-{:08x}{:08x}-", std::random_device()(), std::random_device()());
std::atomic<int> files_opened = 0;

[[noreturn]] void fail_to_write(const fs::path& path, int cause) {
  throw std::system_error(cause, std::generic_category(),
                          formatted("cannot write '{}'", path.string()));
}

}  // namespace

OutputFile::OutputFile(const fs::path& path) {
  std::error_code error;
  // A link keeps pointing at the file that it names.
  path_ = fs::is_symlink(path, error) ? fs::weakly_canonical(path) : path;
  if (!path_.has_filename() || (fs::exists(path_, error) && !fs::is_regular_file(path_, error))) {
    throw InputError("cannot write '{}': it is a folder or a device; name a file", path.string());
  }
  // Renaming needs only the folder's permission, and would replace a file that its owner protects.
  if (::access(path_.c_str(), W_OK) != 0 && errno == EACCES && fs::exists(path_, error)) {
    throw InputError("cannot write '{}': it is write-protected", path.string());
  }
  // A forked process inherits the prefix and the count.
  temporary_ = path_.parent_path() /
               formatted("{}{}-{}.partial", process_prefix, ::getpid(), ++files_opened);
  const int descriptor = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (descriptor < 0) {
    const int cause = errno;
    if (cause == ENOSPC || cause == EDQUOT) fail_to_write(path, cause);
    throw InputError(
        "cannot write '{}': {}", path.string(),
        cause == ENOENT ? "its folder does not exist" : std::generic_category().message(cause));
  }
  ::close(descriptor);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  fs::remove(temporary_, ignored);
}

void OutputFile::sweep(const fs::path& folder) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(process_prefix)) fs::remove(entry, ignored);
  }
}

void OutputFile::write(std::string_view bytes) const {
  std::ofstream file(temporary_, std::ios::binary);
  file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  file.close();
  if (!file) fail_to_write(path_, errno);
}

void OutputFile::commit() {
  const int descriptor = ::open(temporary_.c_str(), O_WRONLY);
  if (descriptor < 0) fail_to_write(path_, errno);
  const int cause = ::fsync(descriptor) == 0 ? 0 : errno;
  ::close(descriptor);
  if (cause != 0) fail_to_write(path_, cause);
  fs::rename(temporary_, path_);
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void refuse_to_replace(const fs::path& output, std::span<const fs::path> inputs) {
  for (const auto& input : inputs) {
    std::error_code missing;
    if (fs::equivalent(output, input, missing)) {
      throw InputError("the output '{}' would replace the input '{}'; choose another name",
                       output.string(), input.string());
    }
  }
}

}  // namespace unsmear
