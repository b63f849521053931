#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "unsmear/base/log_terms.hpp"
#include "unsmear/event/sample_cuts.hpp"
#include "unsmear/runtime/conditioned.hpp"
#include "unsmear/runtime/model_parts.hpp"
#include "unsmear/runtime/reconstructed_rows.hpp"

namespace unsmear {
namespace {

/// How often a sample that is unphysical or fails a cut is drawn again.
constexpr int max_draws = 200;
/// Later draws are of so few samples that waiting for an accelerator takes longer than making them.
/// The round decides, and not their number, so that a sample does not depend on the others.
constexpr int accelerated_draws = 2;

/// Judges the draws of a model's samples, round after round.
///
/// A sample that only the learned thresholds have held back for `max_draws` rounds belongs to an
/// event beyond the training sample, which is flagged. Its next draws are blurred more and more, to
/// reach into the thresholds. If as many fail again, it gets a last run of draws that may break
/// them.
class DrawJudge {
 public:
  DrawJudge(const ModelParts& model, std::size_t samples)
      : thresholds_(model.coordinates.thresholds),
        cuts_(model.analysis, model.coordinates.sampled),
        is_held_back_(samples) {}

  static void blur(int round, Random& random, std::span<float> point) {
    if (round < max_draws || round >= 2 * max_draws) return;
    // The coordinates are standard normal. Cauchy noise moves one of them far and spares the rest.
    constexpr double farthest = 8;
    const double width = 1.0 * (round - max_draws) / max_draws;
    for (float& value : point) {
      const double noise = width * std::tan(std::numbers::pi * (random.uniform() - 0.5));
      value += static_cast<float>(std::clamp(noise, -farthest, farthest));
    }
  }

  bool accepts(int round, std::size_t sample, double* row) {
    if (round >= 2 * max_draws) clamp_numbers(thresholds_, row);
    if (!cuts_.admit(row)) return false;
    if (round >= 2 * max_draws || keeps_thresholds(thresholds_, row)) return true;
    is_held_back_[sample] = true;
    return false;
  }

  [[nodiscard]] bool gives_up(int round, std::size_t sample) const {
    return round + 1 == (is_held_back_[sample] ? 3 * max_draws : max_draws);
  }

 private:
  std::span<const Threshold> thresholds_;
  SampleCuts cuts_;
  std::vector<bool> is_held_back_;
};

/// Draws each point given its own view.
void draw_each(const Sampler& sampler, const Conditioned& usable, const Indices& views,
               std::span<Random> streams, std::span<float> points) {
  constexpr std::size_t stretch = 2048;
  const std::size_t features = points.size() / views.size();
  std::vector<float> conditions;
  for (std::size_t first = 0; first < views.size(); first += stretch) {
    const auto own = std::span(views).subspan(first, std::min(stretch, views.size() - first));
    conditions.clear();
    for (const auto view : own) {
      conditions.insert(conditions.end(), usable.conditions(view).begin(),
                        usable.conditions(view).end());
    }
    draw_points(sampler, conditions, 1, streams.subspan(first, own.size()),
                points.subspan(first * features, own.size() * features));
  }
}

/// Returns the number of truth rows for each of the `events`.
std::size_t repeats_of(const Coordinates& c, std::span<const double> truth,
                       std::span<const double> reco, std::size_t events) {
  const std::size_t width = c.sampled.width();
  const std::size_t repeats = events == 0 ? 0 : truth.size() / width / events;
  if (reco.size() != events * c.given.width() || truth.size() != events * repeats * width) {
    throw InputError("{} truth values and {} reco values are not whole events", truth.size(),
                     reco.size());
  }
  return repeats;
}

}  // namespace

std::span<const Flow> ModelParts::flows() const {
  if (flows_of(sampler).empty()) {
    throw InputError(
        "this needs the density of a flow, which an INN, a GAN or a VAE does not have");
  }
  return flows_of(sampler);
}

void ModelParts::require_one_for_all_events() const {
  if (k_folds.empty()) return;
  throw InputError(
      "this needs one network for all events, and not a k-fold model; leave out training.k_folds, "
      "or in C++ call for_event(number) first");
}

void ModelParts::require_one_density() const {
  require_one_for_all_events();
  const auto* own = reconstruction_of(sampler);
  if ((own != nullptr ? own->ensemble_size() : flows().size()) > 1)
    throw InputError("this needs a single flow, and not an ensemble; leave out network.ensemble");
}

const Flow& ModelParts::flow() const {
  require_one_density();
  return flows().front();
}

Model::Model(ModelParts parts) : parts_(std::make_shared<ModelParts>(std::move(parts))) {}

const ModelContent& Model::content() const { return *parts_; }
const EventSchema& Model::sampled_schema() const { return parts_->coordinates.sampled; }
const EventSchema& Model::given_schema() const { return parts_->coordinates.given; }
const EventSchema& Model::truth_schema() const {
  return parts_->analysis.task == Task::fold ? given_schema() : sampled_schema();
}
const EventSchema& Model::reco_schema() const {
  return parts_->analysis.task == Task::fold ? sampled_schema() : given_schema();
}
Event Model::reco_event() const { return Event({parts_, &given_schema()}); }
Event Model::truth_event() const { return Event({parts_, &sampled_schema()}); }

bool Model::is_bayesian() const {
  const auto* own = reconstruction_of(parts_->sampler);
  return own != nullptr ? own->is_bayesian()
                        : std::ranges::any_of(flows_of(parts_->sampler), &Flow::is_bayesian);
}

void Model::sample_rows(std::span<const double> reco, const Draw& draw, std::span<double> truth,
                        std::span<std::uint8_t> flags, RecoProfile* profile,
                        std::span<const double> weights, BestAssignments* best) const {
  parts_->require_one_for_all_events();
  const Coordinates& c = parts_->coordinates;
  const std::size_t k = draw.samples, features = c.targets.size(), width = c.sampled.width();
  if (reco.size() != flags.size() * c.given.width() || truth.size() != flags.size() * k * width ||
      (profile != nullptr && weights.size() != flags.size())) {
    throw InputError("the arrays do not fit {} events with {} samples each", flags.size(), k);
  }
  if (reconstruction_of(parts_->sampler) != nullptr)
    return ReconstructedRows(*parts_, reco, flags, profile, weights)
        .sample(draw, truth, flags, best);
  if (best != nullptr) *best = {};
  const Conditioned usable(fastest(), reco, flags, profile, weights);

  std::vector<Random> streams;
  streams.reserve(usable.events().size() * k);
  for (const auto& event : usable.events()) {
    const Random own = Random(draw.seed).keyed(draw.event + event.event);
    for (std::size_t sample = 0; sample < k; ++sample) streams.push_back(own.keyed(sample));
  }

  DrawJudge judge(*parts_, streams.size());
  Indices pending(streams.size()), views;
  std::iota(pending.begin(), pending.end(), 0);
  std::vector<float> points;
  const bool assigns = c.jet_assignment.is_active();
  for (int round = 0; !pending.empty(); ++round) {
    views.resize(pending.size());
    for (std::size_t j = 0; j < pending.size(); ++j) {
      const auto& event = usable.events()[pending[j] / k];
      views[j] =
          event.first_view + (assigns ? draw_index(usable.log_shares(event), streams[j]) : 0);
    }
    points.resize(pending.size() * features);
    const Sampler& sampler = (round < accelerated_draws ? fastest() : *parts_).sampler;
    if (round == 0 && !assigns) {
      draw_points(sampler, usable.conditions(0, usable.views()), k, streams, points);
    } else {
      draw_each(sampler, usable, views, streams, points);
    }

    std::size_t left = 0;
    for (std::size_t j = 0; j < pending.size(); ++j) {
      const auto& event = usable.events()[pending[j] / k];
      double* row = &truth[(event.event * k + pending[j] % k) * width];
      const auto point = std::span(points).subspan(j * features, features);
      DrawJudge::blur(round, streams[j], point);
      if (round == max_draws) flags[event.event] |= flag::outside;
      if (c.decode(point.data(), usable.row(views[j]), usable.origins(views[j]), row)) {
        event.mirror.apply(c.sampled, row);
        if (judge.accepts(round, pending[j], row)) continue;
      }
      if (judge.gives_up(round, pending[j])) {
        flags[event.event] |= flag::invalid;
        continue;
      }
      streams[left] = streams[j];
      pending[left++] = pending[j];
    }
    pending.resize(left);
    streams.erase(streams.begin() + static_cast<std::ptrdiff_t>(left), streams.end());
  }

  for (std::size_t event = 0; event < flags.size(); ++event) {
    if ((flags[event] & flag::unusable) != 0) {
      std::ranges::fill(truth.subspan(event * k * width, k * width), std::nan(""));
    }
  }
}

std::vector<double> Model::log_density_rows(std::span<const double> truth,
                                            std::span<const double> reco) const {
  parts_->require_one_for_all_events();
  const Coordinates& c = parts_->coordinates;
  const std::size_t features = c.targets.size(), width = c.sampled.width();
  std::vector<std::uint8_t> flags(c.given.width() > 0 ? reco.size() / c.given.width() : 1);
  const std::size_t repeats = repeats_of(c, truth, reco, flags.size());
  if (reconstruction_of(parts_->sampler) != nullptr)
    return ReconstructedRows(*parts_, reco, flags).log_densities(truth, repeats);
  const auto flows = fastest().flows();
  const Conditioned usable(fastest(), reco, flags);

  // Samples are sorted, so the density of identical particles is the sum over their labellings.
  std::vector<float> points;
  std::vector<double> log_factors, row;
  for (const auto& event : usable.events()) {
    for (std::size_t assignment = 0; assignment < event.views; ++assignment) {
      const std::size_t view = event.first_view + assignment;
      const auto add = [&](const std::vector<double>& labelled) {
        points.resize(points.size() + features);
        log_factors.push_back(usable.log_shares(event)[assignment] +
                              c.encode(labelled.data(), usable.row(view), usable.origins(view),
                                       nullptr, &points[points.size() - features]));
      };
      for (std::size_t r = 0; r < repeats; ++r) {
        const auto given = truth.subspan((event.event * repeats + r) * width, width);
        row.assign(given.begin(), given.end());
        event.mirror.apply(c.sampled, row.data());
        if (c.mapping.sorted.empty()) {
          add(row);
        } else {
          std::ranges::for_each(c.mapping.labellings(row, usable.row(view)), add);
        }
      }
    }
  }
  std::vector<double> result(flags.size() * repeats, std::nan(""));
  if (log_factors.empty()) return result;
  const std::size_t labellings = log_factors.size() / (usable.views() * repeats);
  const auto latent = mixture_log_densities(flows, usable.conditions(0, usable.views()),
                                            repeats * labellings, points);

  std::vector<double> terms;
  for (std::size_t j = 0; j < usable.events().size() * repeats; ++j) {
    const auto& event = usable.events()[j / repeats];
    const std::size_t place = event.event * repeats + j % repeats;
    if (c.sampled.flags(&truth[place * width]) != 0) continue;
    terms.clear();
    for (std::size_t view = event.first_view; view < event.first_view + event.views; ++view) {
      const std::size_t first = (view * repeats + j % repeats) * labellings;
      for (std::size_t l = first; l < first + labellings; ++l) {
        if (const double term = latent[l] + log_factors[l]; std::isfinite(term))
          terms.push_back(term);
      }
    }
    result[place] =
        !terms.empty() && c.mapping.admits(&truth[place * width]) ? log_sum(terms) : -INFINITY;
  }
  return result;
}

std::vector<AssignedCollection> Model::assigned_collections() const {
  const auto* own = reconstruction_of(parts_->sampler);
  return own != nullptr ? collections_of(own->chains) : std::vector<AssignedCollection>();
}

std::vector<int> Model::match_rows(std::span<const double> truth,
                                   std::span<const double> reco) const {
  if (assigned_collections().empty()) return {};
  std::vector<std::uint8_t> flags(reco.size() / given_schema().width());
  const std::size_t repeats = repeats_of(parts_->coordinates, truth, reco, flags.size());
  return ReconstructedRows(*parts_, reco, flags).match(truth, repeats);
}

BestAssignments Model::best_assignments(std::span<const double> reco) const {
  parts_->require_one_for_all_events();
  if (assigned_collections().empty()) return {};
  std::vector<std::uint8_t> flags(reco.size() / given_schema().width());
  std::ignore = repeats_of(parts_->coordinates, {}, reco, flags.size());
  return ReconstructedRows(*parts_, reco, flags).best();
}

const Model& Model::for_event(std::int64_t number) const {
  const auto& members = parts_->k_folds;
  return members.empty() ? *this : members[k_fold_of(number, members.size())];
}

template <class Change>
Model Model::with_members(const Change& change) const {
  std::vector<Model> members;
  std::ranges::transform(parts_->k_folds, std::back_inserter(members), change);
  ModelParts parts = members[0].parts();
  parts.k_folds = std::move(members);
  return Model(std::move(parts));
}

Model Model::sampled(std::uint64_t network) const {
  if (!parts_->k_folds.empty())
    return with_members([&](const Model& member) { return member.sampled(network); });
  const auto* reconstruction = reconstruction_of(parts_->sampler);
  const auto flows = flows_of(parts_->sampler);
  const std::size_t members =
      reconstruction != nullptr ? reconstruction->ensemble_size() : flows.size();
  if (members > 1 && network >= members)
    throw InputError("the ensemble has the networks 0 to {}, and no {}", members - 1, network);
  if (members <= 1 && !is_bayesian()) {
    throw InputError(
        "the model has no sampled networks; train it with network.bayesian = true to get them");
  }
  ModelParts parts = *parts_;
  const Random random = Random(parts.analysis.training.seed).keyed(~2ULL).keyed(network);
  if (reconstruction != nullptr) {
    parts.sampler = std::make_shared<Reconstruction>(reconstruction->sampled(network, random));
  } else {
    parts.sampler = flows[network % members].sampled(random);
  }
  if (parts.assignment_network)
    parts.assignment_network = parts.assignment_network->sampled(random.keyed(~0ULL));
  return Model(std::move(parts));
}

Model Model::folding() const {
  if (!std::holds_alternative<Inn>(parts_->sampler) || parts_->analysis.task != Task::unfold) {
    throw InputError("only an INN's unfolding can be turned into a fold");
  }
  ModelParts parts = *parts_;
  auto& inn = std::get<Inn>(parts.sampler);
  parts.analysis = parts.analysis.as_fold();
  inn.direction = Direction::to_latent;
  std::swap(parts.coordinates, inn.coordinates);
  std::swap(parts.outputs, inn.outputs);
  std::swap(parts.profile, inn.profile);
  return Model(std::move(parts));
}

Model Model::on(const Accelerator& accelerator) const {
  if (!parts_->k_folds.empty())
    return with_members([&](const Model& member) { return member.on(accelerator); });
  // A reconstruction's time goes into the kinematics between its small networks.
  if (reconstruction_of(parts_->sampler) != nullptr) return *this;
  ModelParts parts = *parts_;
  const auto move = [&](auto& network) { network = network.on(accelerator); };
  if (auto* flow = std::get_if<Flow>(&parts.sampler)) move(*flow);
  if (auto* generator = std::get_if<Generator>(&parts.sampler)) move(generator->network);
  if (auto* inn = std::get_if<Inn>(&parts.sampler)) move(inn->flow);
  if (auto* flows = std::get_if<FlowEnsemble>(&parts.sampler)) std::ranges::for_each(*flows, move);
  if (parts.assignment_network) move(*parts.assignment_network);
  for (auto& encoder : parts.encoders) encoder = encoder->on(accelerator);
  Model model = *this;
  model.accelerated_ = std::make_shared<ModelParts>(std::move(parts));
  return model;
}

Posterior Model::unfold(const Event& reco, const Draw& draw) const {
  const std::size_t width = sampled_schema().width();
  Posterior posterior;
  std::vector<double> rows(draw.samples * width);
  sample_rows(reco.row_for(given_schema()), draw, rows, {&posterior.flags, 1});
  if ((posterior.flags & flag::unusable) != 0) return posterior;
  posterior.samples.reserve(draw.samples);
  for (std::size_t i = 0; i < draw.samples; ++i) {
    posterior.samples.emplace_back(std::shared_ptr<const EventSchema>(parts_, &sampled_schema()),
                                   std::span(rows).subspan(i * width, width));
  }
  return posterior;
}

double Model::log_density(const Event& truth, const Event& reco) const {
  return log_density_rows(truth.row_for(sampled_schema()), reco.row_for(given_schema())).at(0);
}

}  // namespace unsmear
