#include "unsmear/physics/hard_process.hpp"

#include <algorithm>
#include <cassert>
#include <functional>
#include <numeric>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

constexpr double fb_gev2 = 0.3893793721e12;  // (ħc)²
constexpr std::size_t max_flavours = 32;
/// So many values of |M|² are held at once, and stay in cache.
constexpr std::size_t values_in_tile = 1 << 15;
/// A plug-in may have a cost for each change of its parameters, which so many points share.
constexpr std::size_t min_points_in_tile = 32;

std::size_t index_of(const ParameterSpec& parameter, const MatrixElement& matrix_element) {
  const bool is_built_in = matrix_element.is_built_in();
  const auto& name =
      is_built_in || parameter.plugin_name.empty() ? parameter.name : parameter.plugin_name;
  const auto& all = matrix_element.parameters();
  const auto found = std::ranges::find(all, name, &MatrixElement::Parameter::name);
  if (found == all.end()) {
    std::vector<std::string> known;
    for (const auto& other : all) {
      if (other.fixed.empty()) known.push_back(other.name);
    }
    throw InputError("parameters.{:.80}: the matrix element '{}' has no parameter '{:.80}'{}; {}",
                     parameter.name, matrix_element.name(), name,
                     is_built_in || name != parameter.name ? "" : " (plugin_name renames it)",
                     known.empty() ? "it has none" : suggest(name, known));
  }
  if (!found->fixed.empty()) {
    throw InputError("parameters.{:.80}: '{}' of the matrix element '{}' cannot be changed: {}",
                     parameter.name, name, matrix_element.name(), found->fixed);
  }
  return found - all.begin();
}

}  // namespace

HardProcess::HardProcess(MatrixElement matrix_element, const TheorySpec& theory,
                         std::span<const ParameterSpec> parameters)
    : matrix_element_(std::move(matrix_element)), theory_(theory), densities_(theory.pdf) {
  for (const auto& parameter : parameters) {
    const auto index = index_of(parameter, matrix_element_);
    if (std::ranges::count(varied_, index, &Varied::index) > 0) {
      throw InputError("two entries of [parameters] set '{}'",
                       matrix_element_.parameters()[index].name);
    }
    varied_.push_back({index, parameter.degrees ? std::numbers::pi / 180 : 1});
  }
  for (const auto& subprocess : matrix_element_.subprocesses()) {
    auto& places = beams_.emplace_back();
    for (const std::size_t beam : {0, 1}) {
      const int pdg = subprocess.pdg[beam];
      places[beam] = std::ranges::find(flavours_, pdg) - flavours_.begin();
      if (places[beam] < flavours_.size()) continue;
      if (!densities_.has(pdg) || flavours_.size() == max_flavours) {
        throw InputError(
            "the matrix element '{}' has the subprocess {}, but the PDF set '{}' has no parton {}",
            matrix_element_.name(), reaction(subprocess.pdg), theory.pdf, pdg);
      }
      flavours_.push_back(pdg);
    }
  }
  const auto& masses = matrix_element_.masses();
  if (const double sum = std::reduce(masses.begin(), masses.end()); sum >= theory.energy) {
    throw InputError("theory.energy is {} GeV, but the outgoing particles of '{}' weigh {} GeV",
                     theory.energy, matrix_element_.name(), sum);
  }
  // dσ = dx₁ dx₂ f₁ f₂ |M|² / 2ŝ × (2π)⁴ δ⁴ Π d³p / ((2π)³ 2E). The integrals over x₁ and x₂ take
  // δ(E) δ(p_z) and leave 2 / s, so that dσ = (2π)^(4 − 3n) x₁f₁ x₂f₂ |M|² / ŝ² in our measure.
  normalisation_ =
      fb_gev2 * std::pow(2 * std::numbers::pi, 4 - 3 * static_cast<double>(masses.size()));
}

std::array<FourVector, 2> HardProcess::incoming(std::span<const double> momenta) {
  double plus = 0, minus = 0;
  for (std::size_t i = 0; i < momenta.size(); i += 4) {
    plus += (momenta[i] + momenta[i + 3]) / 2;
    minus += (momenta[i] - momenta[i + 3]) / 2;
  }
  return {{{plus, 0, 0, plus}, {minus, 0, 0, -minus}}};
}

double HardProcess::scale(std::span<const double> momenta) const {
  if (theory_.scale) return *theory_.scale;
  double sum = 0;
  for (std::size_t i = 0; i < momenta.size() / 4; ++i) {
    const double mass = matrix_element_.masses()[i], px = momenta[4 * i + 1],
                 py = momenta[4 * i + 2];
    sum += std::sqrt(mass * mass + px * px + py * py);
  }
  return sum / 2;
}

std::vector<double> HardProcess::all_values(std::span<const double> values) const {
  const auto& parameters = matrix_element_.parameters();
  std::vector<double> all;
  all.reserve(rows_in(values) * parameters.size());
  for (std::size_t row = 0; row < rows_in(values); ++row) {
    for (const auto& parameter : parameters) all.push_back(parameter.value);
    for (std::size_t i = 0; i < varied_.size(); ++i) {
      all[row * parameters.size() + varied_[i].index] =
          values[row * varied_.size() + i] * varied_[i].unit;
    }
  }
  return all;
}

bool HardProcess::add_point(std::span<const double> momenta, std::vector<double>& all_momenta,
                            std::vector<double>& factors) const {
  const auto partons = incoming(momenta);
  const double x1 = 2 * partons[0].e / energy(), x2 = 2 * partons[1].e / energy();
  if (!(x1 > 0 && x1 < 1 && x2 > 0 && x2 < 1)) return false;
  const double mu = scale(momenta), s_hat = 4 * partons[0].e * partons[1].e;
  std::array<double, max_flavours> first, second;
  densities_.evaluate(x1, mu, flavours_, first);
  densities_.evaluate(x2, mu, flavours_, second);
  const double flux = normalisation_ / (s_hat * s_hat);
  for (const auto [a, b] : beams_) factors.push_back(flux * first[a] * second[b]);
  for (const auto& p : partons) all_momenta.insert(all_momenta.end(), {p.e, p.px, p.py, p.pz});
  all_momenta.insert(all_momenta.end(), momenta.begin(), momenta.end());
  return true;
}

void HardProcess::differential(std::span<const double> momenta, std::span<const double> values,
                               std::span<double> out) const {
  const std::size_t width = 4 * matrix_element_.masses().size(), points = momenta.size() / width;
  const std::size_t rows = rows_in(values), parts = beams_.size();
  assert(momenta.size() == points * width && out.size() == points * rows);
  if (out.empty()) return;
  std::ranges::fill(out, 0);
  const auto settings = all_values(values);
  const std::size_t tile =
      std::min(points, std::max(min_points_in_tile, values_in_tile / (rows * parts)));
  std::vector<double> all_momenta, factors, squared;
  std::vector<std::size_t> possible;
  all_momenta.reserve(tile * (width + 8));
  factors.reserve(tile * parts);
  for (std::size_t point = 0; point < points;) {
    all_momenta.clear();
    factors.clear();
    possible.clear();
    for (; point < points && possible.size() < tile; ++point) {
      if (add_point(momenta.subspan(point * width, width), all_momenta, factors)) {
        possible.push_back(point);
      }
    }
    squared.resize(possible.size() * rows * parts);
    matrix_element_.evaluate(all_momenta, rows, settings, squared);
    for (std::size_t i = 0; i < possible.size(); ++i) {
      const double* own = &factors[i * parts];
      for (std::size_t row = 0; row < rows; ++row) {
        out[possible[i] * rows + row] =
            std::inner_product(own, own + parts, &squared[(i * rows + row) * parts], 0.0);
      }
    }
  }
}

std::vector<double> HardProcess::by_subprocess(std::span<const double> momenta,
                                               std::span<const double> values) const {
  std::vector<double> all_momenta, factors, parts(beams_.size());
  if (!add_point(momenta, all_momenta, factors)) return parts;
  matrix_element_.evaluate(all_momenta, 1, all_values(values), parts);
  std::ranges::transform(parts, factors, parts.begin(), std::multiplies());
  return parts;
}

}  // namespace unsmear
