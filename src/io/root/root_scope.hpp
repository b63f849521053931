#pragma once

#include <TError.h>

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

}  // namespace unsmear::io
