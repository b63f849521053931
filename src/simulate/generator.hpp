#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/simulate/chunk.hpp"
#include "unsmear/simulate/simulation.hpp"

namespace Pythia8 {
class Event;
class Pythia;
}  // namespace Pythia8

namespace unsmear {

/// Pythia 8, one hard process at a time.
class Generator {
 public:
  enum class Outcome { complete, vetoed, abandoned };

  /// Throws InputError for a bad setting.
  explicit Generator(const Simulation& simulation);
  ~Generator();

  /// Does the slow part of the start. Throws InputError where Pythia refuses the settings as a
  /// whole.
  void initialise();

  /// Reads these events of the LHE file, if there is one, for the next calls of `next`.
  void load(std::size_t first, std::size_t count);

  /// `keep` sees the hard process and may veto it before it is showered. With unequal beams it is
  /// not called, as the hard process is then in another frame.
  Outcome next(Random random, const std::function<bool()>& keep);

  [[nodiscard]] double weight() const;
  /// Returns the weight that unweighting has cut off a drawn event.
  [[nodiscard]] double excess() const;
  /// Estimates it from the events since `initialise`, vetoed ones included.
  [[nodiscard]] CrossSection cross_section() const;
  /// Returns the error of a whole LHE file's cross section, or 0 [pb].
  [[nodiscard]] double stated_error() const;
  /// Returns Pythia's gravest complaint so far.
  [[nodiscard]] std::string complaint() const;

  /// Returns the names that `column` takes.
  [[nodiscard]] const std::vector<std::string>& sources() const;
  [[nodiscard]] bool is_known_before_shower(const std::string& source) const;
  [[nodiscard]] Column column(const std::string& source) const;

  [[nodiscard]] const Pythia8::Event& record() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Applies "key = value". Throws InputError where Pythia would ignore it, misread it or move it
/// into range, and for settings that cannot work here.
void apply_pythia_setting(const std::string& key, const std::string& value,
                          Pythia8::Pythia& pythia);

}  // namespace unsmear
