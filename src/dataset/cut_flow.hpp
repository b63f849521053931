#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace unsmear {

/// Counts how many events each requirement leaves.
class CutFlow {
 public:
  /// Gives `flag` to the events without flags for which `passes(event)` is false.
  template <class Passes>
  void apply(const std::string& name, std::uint8_t flag, std::span<std::uint8_t> flags,
             const Passes& passes) {
    Line& own = line(name);
    for (std::size_t event = 0; event < flags.size(); ++event) {
      if (flags[event] != 0) continue;
      if (!passes(event)) flags[event] = flag;
      ++(flags[event] == 0 ? own.passed : own.failed);
    }
  }

  [[nodiscard]] std::int64_t events() const {
    return lines_.empty() ? 0 : lines_[0].passed + lines_[0].failed;
  }
  [[nodiscard]] std::int64_t passed() const { return lines_.empty() ? 0 : lines_.back().passed; }

  /// Lists the requirements that remove events, and all of the card's own cuts.
  [[nodiscard]] std::string table(std::string_view start = "read") const;

  /// Throws an InputError that names the requirement which left no event, if one did.
  void require_events(const std::string& source) const;

 private:
  struct Line {
    std::string name;
    std::int64_t passed = 0;
    std::int64_t failed = 0;
  };
  Line& line(const std::string& name);

  std::vector<Line> lines_;
};

}  // namespace unsmear
