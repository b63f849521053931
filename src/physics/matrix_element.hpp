#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "unsmear/physics/plugin.h"

namespace unsmear {

/// A built-in matrix element or a plug-in, as plugin.h describes them.
class MatrixElement {
 public:
  struct Parameter {
    std::string name;
    double value = 0;
    std::string fixed;  ///< Why it cannot be changed. Empty where it can.
  };
  struct Subprocess {
    std::vector<int> pdg;      ///< The two incoming particles, then the outgoing ones.
    std::vector<int> colours;  ///< Two for each particle. Empty where they are not given.
  };

  /// These throw InputError. A library runs its code as it is loaded, and is never unloaded.
  static MatrixElement built_in(const std::string& name);
  static MatrixElement load(const std::filesystem::path& library);
  explicit MatrixElement(const unsmear_plugin& plugin);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_built_in() const;
  [[nodiscard]] const std::vector<double>& masses() const { return masses_; }
  [[nodiscard]] const std::vector<Subprocess>& subprocesses() const { return subprocesses_; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  /// Computes |M|², with the arrays of unsmear_plugin::evaluate. Throws InputError where that
  /// fails, or gives NaN, infinity or a negative value.
  void evaluate(std::span<const double> momenta, std::size_t rows, std::span<const double> values,
                std::span<double> out) const;

 private:
  [[noreturn]] void refuse_value(double value, std::size_t subprocess,
                                 std::span<const double> momenta,
                                 std::span<const double> values) const;

  std::string name_;
  std::vector<double> masses_;
  std::vector<Subprocess> subprocesses_;
  std::vector<Parameter> parameters_;
  decltype(unsmear_plugin::evaluate) evaluate_;
};

/// Returns the amplitude of pp → t H j in the t channel at leading order, with five flavours, no
/// widths and no mixing, and
///   L = −(y_t/√2) [cos α t̄t + (2/3) i sin α t̄γ₅t] H.
/// The outgoing particles are t, H and the light quark. The parameter `alpha` is in radians.
/// Defined in thj.cpp.
const unsmear_plugin& thj_matrix_element();

/// Spells a reaction in PDG codes, as in "2 5 > 6 25 1", with "?" for one that is not known.
std::string reaction(std::span<const int> pdg);

}  // namespace unsmear
