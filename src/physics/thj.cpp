// q b → t H q′ has two diagrams: H leaves the W or the top. In the unitary gauge, with the light
// line's current J, q₁ = p_q − p_q′, q₂ = p_t − p_b, k = p_t + p_H and Dᵢ = qᵢ² − m_W²,
//
//   M = i g² / (2 v D₁) ū_t [ 2 m_W² / D₂ (J̸ − q̸₂ q₂·J / m_W²)
//                             + m_t (a + i b γ₅) (k̸ + m_t) J̸ / (k² − m_t²) ] P_L u_b,
//
// where a = cos α and b = (2/3) sin α. It is evaluated with two-component spinors in the chiral
// basis, where γ₅ = diag(−1, 1) and p̸ has the blocks p·σ and p·σ̄.

#include "unsmear/physics/matrix_element.hpp"

#include <array>
#include <complex>
#include <vector>

#include "unsmear/base/four_vector.hpp"

namespace unsmear {
namespace {

constexpr double top_mass = 173, higgs_mass = 125, z_mass = 91.188;
constexpr double fermi_constant = 1.16639e-5, fine_structure = 1 / 132.507;

// At tree level v² = 1 / (√2 G_F), g = 2 m_W / v and m_W² (1 − m_W²/m_Z²) = π α v².
constexpr double vev2 = 1 / (std::numbers::sqrt2 * fermi_constant);
const double w_mass2 =
    z_mass * z_mass / 2 *
    (1 + std::sqrt(1 - 4 * std::numbers::pi * fine_structure * vev2 / (z_mass * z_mass)));
/// (g² / 2v)², averaged over four spin states. The colour sum cancels its average.
const double couplings = w_mass2 * w_mass2 / (vev2 * vev2 * vev2);

using Complex = std::complex<double>;

Complex times_i(Complex z) { return {-z.imag(), z.real()}; }

struct Spinor {
  Complex up, down;

  Spinor operator+(const Spinor& o) const { return {up + o.up, down + o.down}; }
  Spinor operator-(const Spinor& o) const { return {up - o.up, down - o.down}; }
  Spinor operator*(double f) const { return {up * f, down * f}; }
  Spinor operator*(Complex f) const { return {up * f, down * f}; }
  /// Re(s† o)
  [[nodiscard]] double dot(const Spinor& o) const {
    return (conj(up) * o.up + conj(down) * o.down).real();
  }
};

struct Current {
  Complex e, px, py, pz;
};

/// (p·σ̄) s = (E + p⃗·σ⃗) s
template <class Vector>
Spinor sigma_bar(const Vector& p, const Spinor& s) {
  return {(p.e + p.pz) * s.up + (p.px - times_i(p.py)) * s.down,
          (p.px + times_i(p.py)) * s.up + (p.e - p.pz) * s.down};
}

/// (p·σ) s = (E − p⃗·σ⃗) s
Spinor sigma(const FourVector& p, const Spinor& s) {
  return sigma_bar(FourVector{p.e, -p.px, -p.py, -p.pz}, s);
}

/// Returns the solution of (p·σ̄) χ = 0 with χ†χ = 2E, in the form that has no cancellation.
Spinor left_handed(const FourVector& p) {
  const double root = std::sqrt(p.e + std::abs(p.pz));
  if (root == 0) return {};
  if (p.pz >= 0) return {Complex(-p.px, p.py) / root, root};
  return {root, Complex(-p.px, -p.py) / root};
}

/// out† σ̄^μ in
Current current(const Spinor& out, const Spinor& in) {
  const Complex uu = conj(out.up) * in.up, dd = conj(out.down) * in.down;
  const Complex ud = conj(out.up) * in.down, du = conj(out.down) * in.up;
  return {uu + dd, -(ud + du), times_i(ud - du), dd - uu};
}

/// |M|² as the coefficients of 1, a, b, a², b² and ab.
using Polynomial = std::array<double, 6>;

/// Returns |M|² for a light quark, and for a light antiquark, whose current is the conjugate.
std::array<Polynomial, 2> squared(const FourVector& light, const FourVector& bottom,
                                  const FourVector& top, const FourVector& higgs,
                                  const FourVector& jet) {
  const FourVector q2 = top - bottom, k = top + higgs;
  const Spinor in = left_handed(light), out = left_handed(jet), b = left_handed(bottom);
  // q₁² = −2 p·p′, which the spinors give without cancellation for a forward jet.
  const double d1 = -std::norm(in.up * out.down - in.down * out.up) - w_mass2;
  const double on_w = 2 / (q2.mass2() - w_mass2);
  const double on_top = top_mass / (k.mass2() - top_mass * top_mass);
  // ū_t (L, R) = ξ† [(p·σ̄ + m) L + (p·σ + m) R] / √(2 (E + m)), summed over two spin states ξ.
  const FourVector shifted = top + FourVector{top_mass};
  const double factor = couplings / (d1 * d1 * 2 * shifted.e);
  const Spinor longitudinal = sigma_bar(q2, b);

  const auto with = [&](const Current& j) -> Polynomial {
    const Spinor r = sigma_bar(j, b);
    const Complex q2_j = q2.e * j.e - q2.px * j.px - q2.py * j.py - q2.pz * j.pz;
    const Spinor left = sigma_bar(shifted, sigma(k, r)) * on_top;
    const Spinor right = sigma(shifted, r) * (on_top * top_mass);
    const Spinor w = sigma(shifted, r * w_mass2 - longitudinal * q2_j) * on_w;
    const Spinor even = right + left, odd = (right - left) * Complex(0, 1);
    return {factor * w.dot(w),       2 * factor * w.dot(even), 2 * factor * w.dot(odd),
            factor * even.dot(even), factor * odd.dot(odd),    2 * factor * even.dot(odd)};
  };
  return {with(current(out, in)), with(current(in, out))};
}

// Each pair shares its value. Colour follows the quark lines.
constexpr std::array<std::array<int, 5>, 8> flavours{{{2, 5, 6, 25, 1},
                                                      {4, 5, 6, 25, 3},
                                                      {-1, 5, 6, 25, -2},
                                                      {-3, 5, 6, 25, -4},
                                                      {5, 2, 6, 25, 1},
                                                      {5, 4, 6, 25, 3},
                                                      {5, -1, 6, 25, -2},
                                                      {5, -3, 6, 25, -4}}};
constexpr std::array<std::array<int, 10>, 4> colours{{{501, 0, 502, 0, 502, 0, 0, 0, 501, 0},
                                                      {0, 501, 502, 0, 502, 0, 0, 0, 0, 501},
                                                      {502, 0, 501, 0, 502, 0, 0, 0, 501, 0},
                                                      {502, 0, 0, 501, 502, 0, 0, 0, 0, 501}}};

const char* evaluate(std::size_t points, const double* momenta, std::size_t rows,
                     const double* alphas, double* out) {
  std::vector<std::array<double, 2>> yukawas(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    yukawas[row] = {std::cos(alphas[row]), 2 * std::sin(alphas[row]) / 3};
  }
  for (std::size_t point = 0; point < points; ++point) {
    const auto p = [&](std::size_t i) { return FourVector::load(momenta + 20 * point + 4 * i); };
    const std::array orders{squared(p(0), p(1), p(2), p(3), p(4)),
                            squared(p(1), p(0), p(2), p(3), p(4))};
    for (const auto [a, b] : yukawas) {
      for (const auto& order : orders) {
        for (const Polynomial& c : order) {
          // Rounding can take an exact zero below it.
          out[0] = out[1] =
              std::max(c[0] + a * (c[1] + a * c[3] + b * c[5]) + b * (c[2] + b * c[4]), 0.0);
          out += 2;
        }
      }
    }
  }
  return nullptr;
}

}  // namespace

const unsmear_plugin& thj_matrix_element() {
  static constexpr std::array masses{top_mass, higgs_mass, 0.0};
  static constexpr unsmear_parameter alpha{"alpha", 0, nullptr};
  static constexpr auto subprocesses = [] {
    std::array<unsmear_subprocess, flavours.size()> all{};
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i] = {flavours[i].data(), colours[i / 2].data()};
    return all;
  }();
  static constexpr unsmear_plugin plugin{.abi = UNSMEAR_PLUGIN_ABI,
                                         .name = "thj",
                                         .n_outgoing = masses.size(),
                                         .masses = masses.data(),
                                         .n_subprocesses = subprocesses.size(),
                                         .subprocesses = subprocesses.data(),
                                         .n_parameters = 1,
                                         .parameters = &alpha,
                                         .evaluate = evaluate};
  return plugin;
}

}  // namespace unsmear
