#include "unsmear/events/chart.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "unsmear/events/rest_frame.hpp"

namespace unsmear {
namespace {

using Kind = ChartStep::Kind;

constexpr double tiny = 1e-9;

/// The coordinates that are functions of one four-vector.
void coordinates_at(Kind kind, const FourVector& p, double* out) {
  if (kind == Kind::mass) *out++ = std::log(p.mass() + mass_offset);
  if (kind == Kind::particle || kind == Kind::system) *out++ = std::log(std::max(p.pt(), tiny));
  if (kind == Kind::system || kind == Kind::recoil) *out++ = p.rapidity();
  if (kind == Kind::particle || kind == Kind::closing) *out++ = p.eta();
  if (kind == Kind::particle || kind == Kind::system || kind == Kind::closing) *out = p.phi();
  if (kind == Kind::balance) *out = p.pz;
  if (kind == Kind::momentum) std::ranges::copy(std::array{p.pz, p.px, p.py}, out);
}

/// The momentum of either daughter in the rest frame; NaN below threshold.
double decay_momentum(double mother, double a, double b) {
  return std::sqrt((mother - a - b) * (mother + a + b)) *
         std::sqrt((mother - a + b) * (mother + a - b)) / (2 * mother);
}

/// Two coordinates for the direction of a decay. With a measured daughter they are a projection
/// onto the plane around the measured axis, which has no seam or pole where the posterior lies:
/// gnomonic for a hemisphere, stereographic for the sphere. Otherwise they are cos θ and
/// φ less the mother's, on which alone the daughters' pT depends.
class DecayAngles {
 public:
  DecayAngles(const ChartStep& step, const FourVector& mother, const RestFrame& frame,
              const double* reco)
      : planar_(is_planar(step)), unordered_(step.unordered) {
    if (!planar_) {
      // A mother at rest has only the rounding of her daughters for a direction.
      const double at_rest = 1e-3 + 3e-5 * mother.e;
      first_ = mother.pt() > at_rest ? ThreeVector{mother.px, mother.py, 0}.unit()
                                     : ThreeVector{1, 0, 0};
      second_ = axis_.cross(first_);
      return;
    }
    const MeasuredDecay measured(frame, sum_at(step.measured_by, reco),
                                 sum_at(step.sister_measured_by, reco));
    axis_ = measured.axis;
    first_ = measured.first;
    second_ = measured.second;
  }

  static bool is_planar(const ChartStep& step) {
    return !step.measured_by.empty() || !step.sister_measured_by.empty();
  }

  /// Returns dΩ / d coordinates.
  double encode(ThreeVector n, double* out) const {
    if (unordered_ && n.dot(axis_) < 0) n = n * -1;
    const double cosine = n.dot(axis_);
    if (!planar_) {
      out[0] = std::clamp(cosine, -1.0, 1.0);
      out[1] = std::atan2(n.dot(second_), n.dot(first_));
      return 1;
    }
    const double depth = std::max(unordered_ ? cosine : (1 + cosine) / 2, tiny);
    out[0] = n.dot(first_) / depth;
    out[1] = n.dot(second_) / depth;
    return depth * depth * (unordered_ ? depth : 1);
  }

  [[nodiscard]] ThreeVector decode(const double* in) const {
    if (!planar_) {
      const double sine = std::sqrt(1 - in[0] * in[0]);
      return (first_ * std::cos(in[1]) + second_ * std::sin(in[1])) * sine + axis_ * in[0];
    }
    const double height = unordered_ ? 1 : 1 - (in[0] * in[0] + in[1] * in[1]) / 4;
    return (first_ * in[0] + second_ * in[1] + axis_ * height).unit();
  }

 private:
  bool planar_, unordered_;
  ThreeVector axis_{0, 0, 1}, first_, second_;
};

struct Nodes {
  std::array<FourVector, Chart::most_nodes> p;
  std::array<double, Chart::most_nodes> mass{};

  [[nodiscard]] FourVector sum(const Indices& nodes, std::size_t first = 0) const {
    FourVector total;
    for (std::size_t i = first; i < nodes.size(); ++i) total += p[nodes[i]];
    return total;
  }
};

/// Solves (P + p)² = M² for |p| along the direction n. Returns false where there is no solution.
bool close_mass(const ChartStep& step, const double* in, Nodes& nodes) {
  const auto sisters = nodes.sum(step.others, 1);
  const double mother = nodes.mass[step.others[0]], m = nodes.mass[step.node];
  const auto n = FourVector::from_pt_eta_phi_m(1, in[0], in[1], 0).momentum().unit();
  const double k = (mother * mother - sisters.mass2() - m * m) / 2;
  const double along = sisters.momentum().dot(n), rest = sisters.e * sisters.e - along * along;
  const double size = (k * along + sisters.e * std::sqrt(k * k - m * m * rest)) / rest;
  nodes.p[step.node] = FourVector::on_shell(n * size, m);
  nodes.p[step.others[0]] = sisters + nodes.p[step.node];
  return k > 0 && size > 0;
}

void decay(const ChartStep& step, const double* in, const double* reco, Nodes& nodes) {
  const RestFrame frame(nodes.p[step.node], nodes.mass[step.node]);
  const std::size_t a = step.others[0], b = step.others[1];
  const auto momentum = DecayAngles(step, nodes.p[step.node], frame, reco).decode(in) *
                        decay_momentum(nodes.mass[step.node], nodes.mass[a], nodes.mass[b]);
  nodes.p[a] = frame.out_of(FourVector::on_shell(momentum, nodes.mass[a]));
  nodes.p[b] = frame.out_of(FourVector::on_shell(momentum * -1, nodes.mass[b]));
}

/// What holds for a particle in whichever place it is sorted.
ParticleCut loosest_cut(const Chart& chart, std::size_t particle) {
  const auto group = std::ranges::find_if(
      chart.sorted, [&](const Indices& own) { return std::ranges::count(own, particle) > 0; });
  ParticleCut loosest{particle, INFINITY, 0};
  for (const auto member : group != chart.sorted.end() ? *group : Indices{particle}) {
    const auto cut = std::ranges::find(chart.cuts, member, &ParticleCut::particle);
    if (cut == chart.cuts.end()) return {particle};
    loosest.pt_min = std::min(loosest.pt_min, cut->pt_min);
    loosest.eta_max = std::max(loosest.eta_max, cut->eta_max);
  }
  return loosest;
}

}  // namespace

std::size_t ChartStep::coordinates() const {
  constexpr std::array<std::size_t, 10> counts{1, 1, 0, 3, 3, 1, 2, 2, 3, 1};
  return counts[static_cast<std::size_t>(kind)];
}

FourVector sum_at(const Indices& offsets, const double* row) {
  FourVector total;
  for (const auto offset : offsets) {
    const auto p = FourVector::load(row + offset);
    if (p.is_absent()) return {};
    total += p;
  }
  return total;
}

std::vector<Axis> Chart::axes() const {
  const Axis azimuth{{-std::numbers::pi, std::numbers::pi}, true};
  std::vector<Axis> all;
  for (const auto& step : steps) {
    all.resize(all.size() + step.coordinates());
    if (step.kind == Kind::number) all.back().range = step.range;
    if (step.kind == Kind::particle || step.kind == Kind::system || step.kind == Kind::closing) {
      all.back() = azimuth;
    }
    if (step.kind == Kind::particle || step.kind == Kind::closing) {
      const auto cut = loosest_cut(*this, step.node);
      if (cut.eta_max < ParticleCut().eta_max)
        all[all.size() - 2].range = {-cut.eta_max, cut.eta_max};
      if (step.kind == Kind::particle) all[all.size() - 3].range[0] = std::log(cut.pt_min);
    }
    if (step.kind == Kind::decay && !DecayAngles::is_planar(step)) {
      all[all.size() - 2].range = {step.unordered ? 0.0 : -1.0, 1};
      all.back() = azimuth;
    }
  }
  return all;
}

double Chart::encode(const double* truth, const double* reco, double* coordinates) const {
  Nodes nodes;
  for (std::size_t i = 0; i < particles.size(); ++i) {
    nodes.p[i] = FourVector::load(truth + particles[i]);
  }
  for (std::size_t i = 0; i < sums.size(); ++i) nodes.p[particles.size() + i] = nodes.sum(sums[i]);

  double log_volume = 0;
  std::size_t at_rest = most_nodes;
  for (const auto& step : steps) {
    if (step.kind == Kind::number) {
      *coordinates++ = truth[step.node];
      continue;
    }
    const auto& p = nodes.p[step.node];
    if (step.kind == Kind::recoil && step.others.empty()) {
      // Whatever pT a lone mother has is rounding, and must not turn her daughters' azimuth.
      at_rest = step.node;
    }
    const double mass = p.mass(), pt2 = p.px * p.px + p.py * p.py, size = p.momentum().norm();
    coordinates_at(step.kind, p, coordinates);
    double volume = 1;
    if (step.kind == Kind::mass) volume = 2 * mass * (mass + mass_offset);
    if (step.kind == Kind::particle) volume = pt2 * size / (2 * p.e);
    if (step.kind == Kind::system) volume = pt2 / 2;
    if (step.kind == Kind::recoil) volume = 0.5;
    if (step.kind == Kind::momentum || step.kind == Kind::balance) volume = 1 / (2 * p.e);
    if (step.kind == Kind::closing) {
      // d³p / 2E = pT² d|p| dη dφ / 2E, and dM² / d|p| = 2 (E' |p| / E − p' · n).
      const auto sisters = nodes.sum(step.others, 1);
      volume = pt2 /
               (4 * std::abs(sisters.e * size - p.e * sisters.momentum().dot(p.momentum()) / size));
    }
    if (step.kind == Kind::decay) {
      // Two-body phase space: dM² d³P / 2E × p* dΩ / 4M.
      const RestFrame frame(p, std::max(mass, tiny));
      const auto momentum = frame.into(nodes.p[step.others[0]]).momentum();
      const auto mother = step.node == at_rest ? FourVector{p.e, 0, 0, p.pz} : p;
      volume = DecayAngles(step, mother, frame, reco).encode(momentum.unit(), coordinates) *
               momentum.norm() / (4 * mass);
    }
    log_volume += std::log(volume);
    coordinates += step.coordinates();
  }
  return log_volume;
}

bool Chart::decode(const double* coordinates, const double* reco, double* truth) const {
  Nodes nodes;
  for (const auto& step : steps) {
    const double* in = coordinates;
    coordinates += step.coordinates();
    if (step.kind == Kind::number) {
      truth[step.node] = in[0];
      continue;
    }
    auto& p = nodes.p[step.node];
    double& mass = nodes.mass[step.node];
    if (step.kind == Kind::fixed_mass) mass = step.value;
    if (step.kind == Kind::mass) mass = std::exp(in[0]) - mass_offset;
    if (mass < -tiny) return false;
    // In a Cartesian chart a mass may follow its momentum.
    if (step.kind == Kind::mass) p = FourVector::on_shell(p.momentum(), mass);
    if (step.kind == Kind::momentum) p = FourVector::on_shell({in[1], in[2], in[0]}, mass);
    if (step.kind == Kind::balance) {
      const auto others = nodes.sum(step.others);
      p = FourVector::on_shell({-others.px, -others.py, in[0]}, mass);
    }
    if (step.kind == Kind::particle) {
      p = FourVector::from_pt_eta_phi_m(std::exp(in[0]), in[1], in[2], mass);
    }
    if (step.kind == Kind::system) {
      p = FourVector::from_px_py_rapidity_m(std::exp(in[0]) * std::cos(in[2]),
                                            std::exp(in[0]) * std::sin(in[2]), in[1], mass);
    }
    if (step.kind == Kind::recoil) {
      const auto others = nodes.sum(step.others);
      p = FourVector::from_px_py_rapidity_m(-others.px, -others.py, in[0], mass);
    }
    if (step.kind == Kind::closing && !close_mass(step, in, nodes)) return false;
    if (step.kind == Kind::decay) decay(step, in, reco, nodes);
  }

  for (const auto& group : sorted) {
    for (std::size_t i = 0; i < group.size(); ++i) {
      for (std::size_t j = i + 1; j < group.size(); ++j) {
        if (nodes.p[group[i]].pt() < nodes.p[group[j]].pt()) {
          std::swap(nodes.p[group[i]], nodes.p[group[j]]);
        }
      }
    }
  }
  double energy = 0;
  for (std::size_t i = 0; i < particles.size(); ++i) {
    if (!nodes.p[i].is_finite()) return false;
    nodes.p[i].store(truth + particles[i]);
    energy += nodes.p[i].e;
  }
  if (energy > most_energy && std::ranges::none_of(steps, [&](const ChartStep& step) {
        return step.kind != Kind::number && energy < 3 * sum_at(step.measured_by, reco).e;
      })) {
    return false;
  }
  return admits(truth);
}

void Chart::expect(const double* reco, double* coordinates) const {
  for (const auto& step : steps) {
    const std::size_t count = step.coordinates();
    std::fill_n(coordinates, count, std::nan(""));
    if (step.kind == Kind::number) {
      if (!step.measured_by.empty()) *coordinates = reco[step.measured_by[0]];
    } else if (const auto p = sum_at(step.measured_by, reco); !p.is_absent()) {
      coordinates_at(step.kind, p, coordinates);
    }
    coordinates += count;
  }
}

bool Chart::admits(const double* truth) const {
  return std::ranges::all_of(cuts,
                             [&](const ParticleCut& cut) {
                               return cut.admits(FourVector::load(truth + particles[cut.particle]));
                             }) &&
         std::ranges::all_of(steps, [&](const ChartStep& step) {
           return step.kind != Kind::number ||
                  (truth[step.node] >= step.range[0] && truth[step.node] <= step.range[1]);
         });
}

double Chart::most_labellings() const {
  double count = 1;
  for (const auto& group : sorted) count *= std::tgamma(static_cast<double>(group.size() + 1));
  return std::round(count);
}

std::vector<std::vector<double>> Chart::labellings(std::vector<double> truth,
                                                   const double* reco) const {
  std::vector<std::vector<double>> rows{std::move(truth)};
  for (const auto& group : sorted) {
    if (std::ranges::any_of(
            steps, [&](const auto& step) { return step.unordered && step.others == group; })) {
      continue;
    }
    std::vector<std::vector<double>> exchanged;
    Indices order = group;
    std::ranges::sort(order);
    do {
      for (const auto& row : rows) {
        auto& copy = exchanged.emplace_back(row);
        for (std::size_t i = 0; i < group.size(); ++i) {
          std::copy_n(&row[particles[order[i]]], 4, &copy[particles[group[i]]]);
        }
      }
    } while (std::ranges::next_permutation(order).found);
    rows = std::move(exchanged);
  }
  if (rows.size() == 1) return rows;

  // Each particle's mass step knows what measures it.
  const auto mismatch = [&](const std::vector<double>& row) {
    double total = 0;
    for (const auto& step : steps) {
      if ((step.kind != Kind::mass && step.kind != Kind::fixed_mass) ||
          step.node >= particles.size()) {
        continue;
      }
      const auto measured = sum_at(step.measured_by, reco);
      if (!measured.is_absent()) {
        total += delta_r(FourVector::load(&row[particles[step.node]]), measured);
      }
    }
    return total;
  };
  std::iter_swap(rows.begin(), std::ranges::min_element(rows, {}, mismatch));
  return rows;
}

}  // namespace unsmear
