#include "unsmear/measure/train_measurement.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/effective_events.hpp"
#include "unsmear/base/log_terms.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/weighted.hpp"

namespace unsmear {
namespace {

constexpr int marginal_rounds = 8;
constexpr int draft_rounds = 2;
/// Below this many objects of a kind, its marginals are all that can be learned.
constexpr double min_for_flows = 300;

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

/// The objects of one kind of source, each with the weight by which it counts as that.
struct KindSample {
  Indices sources;
  std::vector<const Momentum*> objects;
  std::vector<double> weights;
};

/// Returns whether each object leaves nothing but a massless partner of its anchor, to within 5%.
/// It does not where a neutrino is missing, where jets measure it, or where radiation has boosted
/// the anchor.
bool is_two_body_decay(const SourceTable& table, const KindSample& sample) {
  std::vector<double> left;
  for (std::size_t i = 0; i < sample.sources.size(); ++i) {
    const FourVector& anchor = table.sources[sample.sources[i]].references[0];
    left.push_back((anchor - sample.objects[i]->p).mass2() / std::max(anchor.mass2(), 1e-9));
  }
  const auto [median, width] = spread_of(left, sample.weights);
  return std::abs(median) < 0.05 && width < 0.05;
}

/// `second` is the next product of the particle of which these objects are the first.
SourceMapping fit_mapping(const SourceTable& table, const KindSample& sample,
                          const std::optional<SecondProduct>& second = {}) {
  const std::size_t count = sample.sources.size();
  SourceMapping mapping{.softness = {1e-3, 1e-3, 1e-3}};
  std::array<std::vector<double>, 3> residuals;
  std::array<std::vector<double>, ObjectSource::guesses> misses;
  const auto map_all = [&] {
    for (auto& values : residuals) values.resize(count);
    for (auto& values : misses) values.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
      double slope = 1;
      std::array<double, ObjectSource::guesses> guesses{};
      const auto values =
          mapping.residuals(table.sources[sample.sources[i]], *sample.objects[i], slope, guesses);
      for (std::size_t j = 0; j < values.size(); ++j) residuals[j][i] = values[j];
      for (std::size_t j = 0; j < guesses.size(); ++j) {
        misses[j][i] = sample.objects[i]->log_pt - guesses[j];
      }
    }
  };
  map_all();
  std::array<Spread, ObjectSource::guesses> spreads{};
  std::ranges::transform(misses, spreads.begin(),
                         [&](const auto& values) { return spread_of(values, sample.weights); });
  mapping.guess = std::ranges::min_element(spreads, {}, &Spread::width) - spreads.begin();
  mapping.offset = spreads[mapping.guess].median;
  // A flow can follow a moving cut only if the cut is spread over the distribution's own scale.
  mapping.softness = {spread_of(residuals[0], sample.weights).width,
                      spread_of(residuals[1], sample.weights).width, spreads[mapping.guess].width};
  for (double& softness : mapping.softness) softness = std::clamp(softness, 0.02, 1.0);
  if (second) {
    // The edges stay in their places only where both axes are left as they are.
    mapping.softness[0] = mapping.softness[1] = 0.1;
    mapping.is_polar = !is_two_body_decay(table, sample);
    if (!mapping.is_polar) mapping.second_product = second;
  }

  map_all();
  for (std::size_t j = 0; j < residuals.size(); ++j) {
    mapping.maps[j] =
        QuantileMap::fit(residuals[j], sample.weights, QuantileMap::PointMasses::keep_continuous);
  }
  std::vector<float> hints(count * SourceMapping::hints);
  for (std::size_t i = 0; i < count; ++i) {
    std::array<float, 3> point{};
    mapping.encode(table.sources[sample.sources[i]], *sample.objects[i], point.data(),
                   &hints[i * SourceMapping::hints]);
  }
  mapping.hint_scaler = Scaler::fit(hints, SourceMapping::hints);
  return mapping;
}

class GroupTrainer {
 public:
  GroupTrainer(const Topology& topology, std::size_t group, std::span<const EventPair> pairs,
               std::span<const double> weights, Stages& stages)
      : topology_(topology),
        group_(group),
        sets_(topology, group, pairs),
        kinds_(source_kinds(topology, group)),
        stages_(stages),
        density_{Scaler::fit(table().inputs, table().width()),
                 std::vector<SourceDensity>(kinds_.size())},
        shares_(table().sources.size()) {
    density_.scaler.apply(sets_.table.inputs);
    // In units in which the sum of the weights is the effective number of events.
    const double unit = effective_events(weights) / sum_of(weights);
    for (const auto pair : sets_.pairs) weights_.push_back(unit * weights[pair]);
    std::vector<double> equal(shares_.size());
    std::ranges::transform(table().sources, equal.begin(), [&](const ObjectSource& source) {
      const bool ends = source.kind == ObjectSource::none;
      return ends == (sets_.objects[source.set] == nullptr) ? 0 : -INFINITY;
    });
    share_out(equal);
  }

  GroupDensity train() && {
    const bool is_mixture = table().sources.size() > table().sets();
    for (int round = 0; round < marginal_rounds && is_mixture; ++round) {
      stages_.monitor().stop_if_cancelled();
      stages_.monitor().progress({"sources of " + group_name(), round, marginal_rounds});
      for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
        const auto sample = sample_of(kind, 10000);
        density_.kinds[kind] = {.mapping = fit_mapping(table(), sample),
                                .attributes = {marginals_of(sample)}};
      }
      expect_from_marginals();
    }
    for (int round = is_mixture ? 0 : draft_rounds; round <= draft_rounds; ++round) {
      const bool is_draft = round < draft_rounds;
      const auto suffix = is_draft ? formatted(", draft {}", round + 1) : "";
      for (std::size_t kind = 0; kind < kinds_.size(); ++kind) fit_kind(kind, suffix, is_draft);
      if (is_mixture) {
        // Models store this name, and reports name a plot by it.
        density_.gate = stages_.choice({formatted("origins of {}{}", group_name(), suffix),
                                        effective_events(weights_), is_draft ? 2.0 : 8.0, is_draft},
                                       {table().inputs, shares_, table().offsets}, weights_);
      }
      if (is_draft) share_out(density_.log_terms(table(), sets_.objects));
    }
    return std::move(density_);
  }

 private:
  [[nodiscard]] const SourceTable& table() const { return sets_.table; }
  [[nodiscard]] const std::string& group_name() const { return topology_.slot_of(group_).name; }

  /// Takes the expectation step. An object that no source explains keeps its shares.
  void share_out(std::span<const double> terms) {
    for (std::size_t set = 0; set < table().sets(); ++set) {
      const double total = log_sum(table().of_set(terms, set));
      for (std::size_t i = table().offsets[set];
           i < table().offsets[set + 1] && std::isfinite(total); ++i) {
        shares_[i] = static_cast<float>(std::exp(terms[i] - total));
      }
    }
  }

  /// In place of a gate, each kind has its mean share so far.
  void expect_from_marginals() {
    std::vector<double> sums(kinds_.size()), counts(kinds_.size());
    for (std::size_t i = 0; i < shares_.size(); ++i) {
      if (table().sources[i].kind == ObjectSource::none) continue;
      sums[table().sources[i].kind] += shares_[i];
      ++counts[table().sources[i].kind];
    }
    auto terms = density_.log_terms(table(), sets_.objects);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const std::size_t kind = table().sources[i].kind;
      if (kind != ObjectSource::none) terms[i] += std::log((sums[kind] + 1) / counts[kind]);
    }
    share_out(terms);
  }

  /// Returns about `max_objects` objects. Those of small weight are thinned out and weighted up.
  [[nodiscard]] KindSample sample_of(std::size_t kind, double max_objects) const {
    const auto for_each = [&](const auto& visit) {
      for (std::size_t i = 0; i < shares_.size(); ++i) {
        const auto& source = table().sources[i];
        if (source.kind == kind && sets_.objects[source.set] != nullptr) visit(source.set, i);
      }
    };
    double total = 0;
    for_each([&](std::size_t set, std::size_t i) { total += weights_[set] * shares_[i]; });
    // A kind that explains nothing still needs a density, and takes that of all objects.
    const bool is_starved = total < 20;
    const double min_weight = is_starved ? 0.1 : std::max(0.1, total / max_objects);
    KindSample sample;
    Random random = stages_.random(group_).keyed(kind);
    for_each([&](std::size_t set, std::size_t i) {
      const double weight = weights_[set] * (is_starved ? 1 : shares_[i]);
      if (random.uniform() * min_weight > weight) return;
      sample.sources.push_back(i);
      sample.objects.push_back(sets_.objects[set]);
      sample.weights.push_back(std::max(weight, min_weight));
    });
    if (sample.sources.size() < 2) {
      throw InputError(
          "reco.{} measures more particles than its events have objects; shorten its `measures`",
          group_name());
    }
    return sample;
  }

  /// Returns the `AttributeDensity::marginals`. Half an object on either side keeps them finite.
  [[nodiscard]] std::vector<double> marginals_of(const KindSample& sample) const {
    std::vector<AttributeBins::OfObject> bins(sample.objects.size());
    std::ranges::transform(sample.objects, bins.begin(), &Momentum::bins);
    const AttributeQuestions questions(table().attributes(), {}, bins);
    std::vector<double> above(AttributeQuestions::count_edges(table().attributes()), 0.5),
        below = above;
    for (std::size_t q = 0; q < questions.edges.size(); ++q)
      (questions.answers[q] > 0 ? above : below)[questions.edges[q]] +=
          sample.weights[questions.objects[q]];
    for (std::size_t edge = 0; edge < above.size(); ++edge)
      above[edge] = std::log(above[edge] / below[edge]);
    return above;
  }

  /// Where this is the first of several single objects from one particle, returns the cuts on the
  /// next. They leave the first a ring about that particle, with sharp edges.
  [[nodiscard]] std::optional<SecondProduct> second_product() const {
    const auto& own = topology_.groups[group_];
    const auto is_sibling = [&](const Topology::Group& other) {
      return !other.is_collection && !other.nodes.empty() && other.nodes == own.nodes;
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
    auto& density = density_.kinds[kind] = {.mapping = fit_mapping(table(), sample, second),
                                            .attributes = {marginals_of(sample)}};
    const double events = sum_of(sample.weights);
    if (events < min_for_flows) return;

    const auto& [node, partners] = kinds_[kind];
    const auto name =
        formatted("{} from {}{}{}", group_name(), node ? topology_.names[*node] : "radiation",
                  partners > 0 ? formatted(" after {}", partners) : "", suffix);
    const SourceRows rows(density.mapping, table(), sample.sources, sample.objects);
    const double epochs = is_draft ? 5 : 30;
    density.direction =
        stages_.flow({"direction of " + name, events, epochs, is_draft, {}, second.has_value()},
                     rows.directions, rows.inputs, sample.weights);
    density.momentum = stages_.flow({"pT of " + name, events, epochs, is_draft}, rows.momenta,
                                    rows.hinted_inputs, sample.weights);
    const auto questions = rows.questions(table().attributes(), sample.objects);
    if (questions.objects.empty()) return;
    std::vector<double> weights(questions.objects.size());
    std::ranges::transform(questions.objects, weights.begin(),
                           [&](auto i) { return sample.weights[i]; });
    density.attributes.network = stages_.classifier(
        {"attributes of " + name, sum_of(weights), is_draft ? 2.0 : 8.0, is_draft}, questions.rows,
        questions.answers, weights);
  }

  const Topology& topology_;
  std::size_t group_;
  GroupSets sets_;
  std::vector<SourceKind> kinds_;
  Stages& stages_;
  GroupDensity density_;
  std::vector<float> shares_;    ///< For each source, the probability that it is the object's.
  std::vector<double> weights_;  ///< For each set.
};

MissingDensity train_missing(const Topology& topology, std::span<const EventPair> pairs,
                             std::span<const double> weights, Stages& stages) {
  const auto width_of = [&](const MissingRows& rows) {
    return spread_of(rows.residuals[0], weights).width +
           spread_of(rows.residuals[1], weights).width;
  };
  MissingDensity density;
  MissingRows rows(topology, pairs, MissingGuess::balance),
      others(topology, pairs, MissingGuess::partons);
  if (width_of(others) < width_of(rows)) {
    density.guess = MissingGuess::partons;
    rows = std::move(others);
  }
  const auto& name = topology.reco.slots()[topology.missing.value().slot].name;
  constexpr double rounding = 0.1;
  if (width_of(rows) < rounding) {
    throw InputError("reco.{} follows exactly from {}, so it has no density to learn; leave it out",
                     name,
                     density.guess == MissingGuess::balance ? "the other objects"
                                                            : "the particles that it measures");
  }
  for (std::size_t i = 0; i < density.maps.size(); ++i)
    density.maps.at(i) =
        QuantileMap::fit(rows.residuals.at(i), weights, QuantileMap::PointMasses::keep_continuous);
  density.scaler = Scaler::fit(rows.inputs, rows.inputs.size() / pairs.size());
  density.scaler.apply(rows.inputs);
  density.flow = stages.flow({name, effective_events(weights), 30}, density.points(rows),
                             rows.inputs, weights);
  return density;
}

}  // namespace

Transfer train_transfer(const Topology& topology, std::span<const EventPair> pairs,
                        std::span<const double> weights, Stages& stages) {
  Transfer transfer;
  for (std::size_t group = 0; group < topology.groups.size(); ++group) {
    transfer.groups.push_back(GroupTrainer(topology, group, pairs, weights, stages).train());
  }
  if (topology.missing) transfer.missing = train_missing(topology, pairs, weights, stages);
  return transfer;
}

}  // namespace unsmear
