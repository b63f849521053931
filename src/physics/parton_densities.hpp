#pragma once

#include <memory>
#include <span>
#include <string>

namespace LHAPDF {
class PDF;
}

namespace unsmear {

/// One member of an LHAPDF set. It prints nothing, and is safe to call from many threads.
class PartonDensities {
 public:
  /// Opens "SET" or "SET/MEMBER": a grid that Pythia ships, or else a set on LHAPDF's paths. Throws
  /// InputError.
  explicit PartonDensities(const std::string& name);

  [[nodiscard]] bool has(int pdg) const;

  /// Computes x f(x, μ) of each of `flavours`, for 0 < x < 1. Negative values become 0.
  void evaluate(double x, double scale, std::span<const int> flavours, std::span<double> out) const;

 private:
  std::string name_;
  std::shared_ptr<const LHAPDF::PDF> pdf_;
};

}  // namespace unsmear
