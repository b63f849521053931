#include "unsmear/physics/parton_densities.hpp"

#include <LHAPDF/GridPDF.h>

#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <mutex>

#include "unsmear/base/environment.hpp"
#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

constexpr int gluon = 21;

/// A grid without the .info file of its set. LHAPDF looks for that file whenever it misses a key,
/// so the keys are set here, and nothing has to be written to the disk.
class BareGrid final : public LHAPDF::GridPDF {
 public:
  explicit BareGrid(const std::string& path) {
    _mempath = path;
    setFlavors(flavours_in(path));
    setForcePositive(0);
    _loadData(path);
    setInterpolator(std::string("logcubic"));
    setExtrapolator(std::string("continuation"));
  }

 private:
  /// After the header come a line each of x, of Q and of flavours.
  static std::vector<int> flavours_in(const std::string& path) {
    std::ifstream file(path);
    std::string line;
    while (std::getline(file, line) && !line.starts_with("---")) continue;
    for (int i = 0; i < 3; ++i) std::getline(file, line);
    std::istringstream numbers(line);
    return {std::istream_iterator<int>(numbers), {}};
  }
};

std::pair<std::string, int> set_and_member(const std::string& name) {
  const auto slash = name.find('/');
  int member = 0;
  bool is_valid = slash != 0 && !name.empty();
  if (slash != name.npos) {
    const char* last = name.data() + name.size();
    const auto [end, error] = std::from_chars(name.data() + slash + 1, last, member);
    is_valid = is_valid && error == std::errc() && end == last && member >= 0 && member <= 9999;
  }
  if (!is_valid) throw InputError("theory.pdf is '{:.80}'; give \"SET\" or \"SET/MEMBER\"", name);
  return {name.substr(0, slash), member};
}

std::shared_ptr<const LHAPDF::PDF> open(const std::string& name) {
  const auto [set, member] = set_and_member(name);
  LHAPDF::setVerbosity(0);
  // Pythia's comes first, so that the default does not depend on what else is installed.
  const auto grid =
      formatted("{}/{}_{:04}.dat", in_environment(UNSMEAR_PYTHIA_GRIDS).string(), set, member);
  std::error_code ignored;
  if (std::filesystem::exists(grid, ignored)) return std::make_shared<BareGrid>(grid);
  if (LHAPDF::findpdfsetinfopath(set).empty()) {
    throw InputError(
        "the PDF set '{:.80}' is not installed in {}; fetch it with 'lhapdf install', or name the "
        "folder that holds it in LHAPDF_DATA_PATH",
        set, join(LHAPDF::paths()));
  }
  if (LHAPDF::findpdfmempath(set, member).empty()) {
    throw InputError("the PDF set '{}' has no member {}", set, member);
  }
  std::shared_ptr<const LHAPDF::PDF> pdf(LHAPDF::mkPDF(set, member));
  if (const int particle = pdf->info().get_entry_as<int>("Particle", 2212); particle != 2212) {
    throw InputError("the PDF set '{}' describes particle {}, not the proton", set, particle);
  }
  return pdf;
}

}  // namespace

PartonDensities::PartonDensities(const std::string& name) : name_(name) {
  // LHAPDF keeps its settings and sets in global tables.
  static std::mutex opening;
  const std::scoped_lock lock(opening);
  try {
    pdf_ = open(name);
    // Both are cached at their first use, which must not be on two threads.
    std::ignore = pdf_->flavors();
    std::ignore = pdf_->forcePositive();
  } catch (const LHAPDF::Exception& error) {
    throw InputError("cannot read the PDF set '{:.80}': {:.300}", name, error.what());
  }
}

bool PartonDensities::has(int pdg) const { return pdg != 0 && pdf_->hasFlavor(pdg); }

void PartonDensities::evaluate(double x, double scale, std::span<const int> flavours,
                               std::span<double> out) const {
  // One call for the quarks and the gluon shares the search and the logarithms.
  thread_local std::vector<double> partons;
  try {
    pdf_->xfxQ(x, scale, partons);
    for (std::size_t i = 0; i < flavours.size(); ++i) {
      const int pdg = flavours[i] == gluon ? 0 : flavours[i];
      const double value = std::abs(pdg) <= 6 ? partons[pdg + 6] : pdf_->xfxQ(pdg, x, scale);
      if (!std::isfinite(value)) throw LHAPDF::RangeError("it is not finite");
      out[i] = std::max(value, 0.0);
    }
  } catch (const LHAPDF::Exception& error) {
    throw InputError("the PDF set '{}' fails at x = {:.4g} and μ = {:.4g} GeV: {:.300}", name_, x,
                     scale, error.what());
  }
}

}  // namespace unsmear
