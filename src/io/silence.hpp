#pragma once

#include <array>

namespace unsmear::io {

/// Discards what the process prints while it lives. ROOT's decompressors and HepMC3's parsers
/// report damage with printf, which none of their settings turns off.
class Silence {
 public:
  Silence();
  ~Silence();
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;

  /// Makes every later one do nothing, for a process whose other threads may be printing.
  static void forgo();

 private:
  std::array<int, 2> saved_{-1, -1};
};

}  // namespace unsmear::io
