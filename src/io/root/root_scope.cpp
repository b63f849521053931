#include "unsmear/io/root/root_scope.hpp"

#include <TEnv.h>

#include <string>
#include <utility>

#include "unsmear/io/event_file.hpp"

namespace unsmear::io {
namespace {

thread_local std::string first_error;

void note_error(int level, bool fatal, const char* /*location*/, const char* message) {
  if (fatal) fail("it is corrupt ({})", message);
  if (level >= kError && first_error.empty()) first_error = message;
}

}  // namespace

RootScope::RootScope() : handler_(SetErrorHandler(note_error)) {
  // After a crash ROOT would attach a debugger, which can hang a batch job for ever.
  [[maybe_unused]] static const bool once = (gEnv->SetValue("Root.Stacktrace", 0), true);
  forgive();
}

RootScope::~RootScope() { SetErrorHandler(handler_); }

void RootScope::check(const char* meaning) const {
  const auto error = std::exchange(first_error, "");
  if (!error.empty()) fail("{} ({})", meaning, first_line(error));
}

void RootScope::forgive() const { first_error.clear(); }

}  // namespace unsmear::io
