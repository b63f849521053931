#include "unsmear/mem/train_transfer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/log_terms.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/stats/weighted.hpp"

namespace unsmear {
namespace {

constexpr int marginal_rounds = 8;
constexpr int draft_rounds = 2;
/// Below this many objects of a kind, its marginals are all that can be learned.
constexpr double fewest_for_flows = 300;

struct Spread {
  double median, width;  ///< The second is the interquartile range.
};

Spread spread_of(std::span<const double> values, std::span<const double> weights) {
  std::vector<WeightedRow> rows;
  const std::size_t stride = values.size() / 10000 + 1;
  for (std::size_t i = 0; i < values.size(); i += stride) rows.push_back({i, weights[i]});
  const EmpiricalDistribution distribution(values, rows);
  return {distribution.quantile(0.5), distribution.quantile(0.75) - distribution.quantile(0.25)};
}

/// The objects of one kind of origin, each with the weight by which it counts as that.
struct KindSample {
  Indices origins;
  std::vector<const Momentum*> objects;
  std::vector<double> weights;
};

/// Whether each object leaves nothing but a massless partner of its anchor, to within 5%. It does
/// not where a neutrino is missing, where jets measure it, or where radiation has boosted the
/// anchor.
bool is_two_body_decay(const OriginTable& table, const KindSample& sample) {
  std::vector<double> left;
  for (std::size_t i = 0; i < sample.origins.size(); ++i) {
    const FourVector& anchor = table.origins[sample.origins[i]].frames[0];
    left.push_back((anchor - sample.objects[i]->p).mass2() / std::max(anchor.mass2(), 1e-9));
  }
  const auto [median, width] = spread_of(left, sample.weights);
  return std::abs(median) < 0.05 && width < 0.05;
}

/// `second` is the next product of the particle of which these objects are the first.
OriginChart fit_chart(const OriginTable& table, double eta_max, const KindSample& sample,
                      const std::optional<SecondProduct>& second = {}) {
  const std::size_t count = sample.origins.size();
  OriginChart chart{.softness = {1e-3, 1e-3, 1e-3}};
  std::array<std::vector<double>, 3> residuals;
  std::array<std::vector<double>, Origin::guesses> misses;
  const auto chart_all = [&] {
    for (auto& values : residuals) values.resize(count);
    for (auto& values : misses) values.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
      double slope = 1;
      std::array<double, Origin::guesses> guesses{};
      const auto values = chart.residuals(table.origins[sample.origins[i]], eta_max,
                                          *sample.objects[i], slope, guesses);
      for (std::size_t j = 0; j < values.size(); ++j) residuals[j][i] = values[j];
      for (std::size_t j = 0; j < guesses.size(); ++j) {
        misses[j][i] = sample.objects[i]->log_pt - guesses[j];
      }
    }
  };
  chart_all();
  std::array<Spread, Origin::guesses> spreads{};
  std::ranges::transform(misses, spreads.begin(),
                         [&](const auto& values) { return spread_of(values, sample.weights); });
  chart.guess = std::ranges::min_element(spreads, {}, &Spread::width) - spreads.begin();
  chart.offset = spreads[chart.guess].median;
  // A flow can follow a moving cut only if the cut is spread over the distribution's own scale.
  chart.softness = {spread_of(residuals[0], sample.weights).width,
                    spread_of(residuals[1], sample.weights).width, spreads[chart.guess].width};
  for (double& softness : chart.softness) softness = std::clamp(softness, 0.02, 1.0);
  if (second) {
    // The edges stay in their places only where both axes are left as they are.
    chart.softness[0] = chart.softness[1] = 0.1;
    chart.is_polar = !is_two_body_decay(table, sample);
    if (!chart.is_polar) chart.second_product = second;
  }

  chart_all();
  for (std::size_t j = 0; j < residuals.size(); ++j) {
    chart.maps[j] =
        QuantileMap::fit(residuals[j], sample.weights, QuantileMap::PointMasses::keep_continuous);
  }
  std::vector<float> hints(count * OriginChart::hints);
  for (std::size_t i = 0; i < count; ++i) {
    std::array<float, 3> point{};
    chart.encode(table.origins[sample.origins[i]], eta_max, *sample.objects[i], point.data(),
                 &hints[i * OriginChart::hints]);
  }
  chart.hint_scaler = Scaler::fit(hints, OriginChart::hints);
  return chart;
}

class GroupTrainer {
 public:
  GroupTrainer(const Topology& topology, std::size_t group, std::span<const Pair> pairs,
               std::span<const double> weights, Stages& stages)
      : topology_(topology),
        group_(group),
        eta_max_(topology.groups[group].eta_max),
        sets_(topology, group, pairs),
        kinds_(origin_kinds(topology, group)),
        stages_(stages),
        density_{Scaler::fit(table().inputs, table().width()),
                 std::vector<OriginDensity>(kinds_.size())},
        shares_(table().origins.size()) {
    density_.scaler.apply(sets_.table.inputs);
    // In units in which the sum of the weights is the effective number of events.
    const double unit =
        effective_events(weights) / std::accumulate(weights.begin(), weights.end(), 0.0);
    for (const auto pair : sets_.pairs) weights_.push_back(unit * weights[pair]);
    std::vector<double> equal(shares_.size());
    for (std::size_t set = 0; set < table().sets(); ++set) {
      for (std::size_t i = table().offsets[set]; i < table().offsets[set + 1]; ++i) {
        const bool ends = table().origins[i].kind == Origin::none;
        equal[i] = ends == (sets_.objects[set] == nullptr) ? 0 : -INFINITY;
      }
    }
    share_out(equal);
  }

  GroupDensity train() && {
    const bool is_mixture = table().origins.size() > table().sets();
    for (int round = 0; round < marginal_rounds && is_mixture; ++round) {
      stages_.monitor().stop_if_cancelled();
      stages_.monitor().progress({"origins of " + group_name(), round, marginal_rounds});
      for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
        density_.kinds[kind].chart = fit_chart(table(), eta_max_, sample_of(kind, 10000));
      }
      expect_from_marginals();
    }
    for (int round = is_mixture ? 0 : draft_rounds; round <= draft_rounds; ++round) {
      const bool is_draft = round < draft_rounds;
      const auto suffix = is_draft ? formatted(", draft {}", round + 1) : "";
      for (std::size_t kind = 0; kind < kinds_.size(); ++kind) fit_kind(kind, suffix, is_draft);
      if (is_mixture) {
        density_.gate = stages_.choice({formatted("origins of {}{}", group_name(), suffix),
                                        effective_events(weights_), is_draft ? 2.0 : 8.0, is_draft},
                                       {table().inputs, shares_, table().offsets}, weights_);
      }
      if (is_draft) share_out(density_.log_terms(table(), eta_max_, sets_.objects));
    }
    return std::move(density_);
  }

 private:
  [[nodiscard]] const OriginTable& table() const { return sets_.table; }
  [[nodiscard]] const std::string& group_name() const {
    return topology_.reco.slots()[group_].name;
  }

  /// The expectation step. An object that no origin explains keeps its shares.
  void share_out(std::span<const double> terms) {
    for (std::size_t set = 0; set < table().sets(); ++set) {
      const std::size_t first = table().offsets[set], end = table().offsets[set + 1];
      const double total = log_sum(terms.subspan(first, end - first));
      for (std::size_t i = first; i < end && std::isfinite(total); ++i) {
        shares_[i] = static_cast<float>(std::exp(terms[i] - total));
      }
    }
  }

  /// In place of a gate, each kind has its mean share so far.
  void expect_from_marginals() {
    std::vector<double> sums(kinds_.size()), counts(kinds_.size());
    for (std::size_t i = 0; i < shares_.size(); ++i) {
      if (table().origins[i].kind == Origin::none) continue;
      sums[table().origins[i].kind] += shares_[i];
      ++counts[table().origins[i].kind];
    }
    auto terms = density_.log_terms(table(), eta_max_, sets_.objects);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const std::size_t kind = table().origins[i].kind;
      if (kind != Origin::none) terms[i] += std::log((sums[kind] + 1) / counts[kind]);
    }
    share_out(terms);
  }

  /// About `most` objects. Those of small weight are thinned out, and the rest weighted up.
  [[nodiscard]] KindSample sample_of(std::size_t kind, double most) const {
    const auto for_each = [&](const auto& visit) {
      for (std::size_t set = 0; set < table().sets(); ++set) {
        for (std::size_t i = table().offsets[set]; i < table().offsets[set + 1]; ++i) {
          if (table().origins[i].kind == kind && sets_.objects[set] != nullptr) visit(set, i);
        }
      }
    };
    double total = 0;
    for_each([&](std::size_t set, std::size_t i) { total += weights_[set] * shares_[i]; });
    // A kind that explains nothing still needs a density, and takes that of all objects.
    const bool is_starved = total < 20;
    const double least = is_starved ? 0.1 : std::max(0.1, total / most);
    KindSample sample;
    Random random = stages_.random(group_).keyed(kind);
    for_each([&](std::size_t set, std::size_t i) {
      const double weight = weights_[set] * (is_starved ? 1 : shares_[i]);
      if (random.uniform() * least > weight) return;
      sample.origins.push_back(i);
      sample.objects.push_back(sets_.objects[set]);
      sample.weights.push_back(std::max(weight, least));
    });
    if (sample.origins.size() < 2) {
      throw InputError(
          "reco.{} measures more particles than its events have members; shorten its `measures`",
          group_name());
    }
    return sample;
  }

  /// Where this is the first of several single objects from one particle, the cuts on the next.
  /// They leave the first a ring about that particle, with sharp edges.
  [[nodiscard]] std::optional<SecondProduct> second_product() const {
    const auto& own = topology_.groups[group_];
    const auto is_sibling = [&](const Topology::Group& other) {
      return !other.is_collection && !other.sources.empty() && other.sources == own.sources;
    };
    const std::span groups(topology_.groups), later = groups.subspan(group_ + 1);
    const auto next = std::ranges::find_if(later, is_sibling);
    if (!is_sibling(own) || std::ranges::any_of(groups.first(group_), is_sibling) ||
        next == later.end()) {
      return std::nullopt;
    }
    return SecondProduct{std::exp(next->log_pt_min), next->eta_max,
                         next == later.begin() && next->follows};
  }

  void fit_kind(std::size_t kind, const std::string& suffix, bool is_draft) {
    const auto second = second_product();
    const auto sample = sample_of(kind, INFINITY);
    auto& density = density_.kinds[kind] = {fit_chart(table(), eta_max_, sample, second)};
    const double events = std::accumulate(sample.weights.begin(), sample.weights.end(), 0.0);
    if (events < fewest_for_flows) return;

    const auto& [source, partners] = kinds_[kind];
    const auto name =
        formatted("{} from {}{}{}", group_name(), source ? topology_.names[*source] : "radiation",
                  partners > 0 ? formatted(" after {}", partners) : "", suffix);
    const OriginRows rows(density.chart, table(), eta_max_, sample.origins, sample.objects);
    const double epochs = is_draft ? 5 : 30;
    density.direction =
        stages_.flow({"direction of " + name, events, epochs, is_draft, {}, second.has_value()},
                     rows.directions, rows.inputs, sample.weights);
    density.momentum = stages_.flow({"pT of " + name, events, epochs, is_draft}, rows.momenta,
                                    rows.hinted_inputs, sample.weights);
  }

  const Topology& topology_;
  std::size_t group_;
  double eta_max_;
  GroupSets sets_;
  std::vector<OriginKind> kinds_;
  Stages& stages_;
  GroupDensity density_;
  std::vector<float> shares_;    ///< For each origin, the probability that it is the object's.
  std::vector<double> weights_;  ///< For each set.
};

}  // namespace

Transfer train_transfer(const Topology& topology, std::span<const Pair> pairs,
                        std::span<const double> weights, Stages& stages) {
  Transfer transfer;
  for (std::size_t group = 0; group < topology.groups.size(); ++group) {
    transfer.groups.push_back(GroupTrainer(topology, group, pairs, weights, stages).train());
  }
  return transfer;
}

}  // namespace unsmear
