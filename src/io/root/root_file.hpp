#pragma once

#include <TError.h>

#include "unsmear/io/event_file.hpp"

class TFile;
class TKey;

namespace unsmear::io {

/// Surrounds calls of ROOT, which reports errors to a global handler and then carries on.
class RootScope {
 public:
  RootScope();
  ~RootScope();
  RootScope(const RootScope&) = delete;
  RootScope& operator=(const RootScope&) = delete;

  /// Throws the first error since the last check, after the words `meaning`.
  void check(const char* meaning = "it is truncated or corrupt") const;

  /// Forgets the errors so far.
  void forgive() const;

 private:
  ErrorHandlerFunc_t handler_;
};

/// Replaces an OutputFile's temporary file, whose own name needs no protection. It may return a
/// zombie.
std::unique_ptr<TFile> create_local_file(const std::filesystem::path& temporary, int compression);

/// Each reads the object under `key`, which belongs to `file` and has the path `name` in it.
std::unique_ptr<EventFile> open_tree(std::unique_ptr<TFile> file, TKey& key, std::string name);
std::unique_ptr<EventFile> open_rntuple(std::unique_ptr<TFile> file, TKey& key, std::string name);

}  // namespace unsmear::io
