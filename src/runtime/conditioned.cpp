#include "unsmear/runtime/conditioned.hpp"

#include <algorithm>

#include "unsmear/base/log_terms.hpp"

namespace unsmear {

Conditioned::Conditioned(const ModelParts& model, std::span<const double> given,
                         std::span<std::uint8_t> flags, RecoProfile* profile,
                         std::span<const double> weights)
    : row_width_(model.coordinates.view_schema().width()),
      features_(model.coordinates.targets.size()),
      flow_width_(conditions_of(model.sampler)) {
  const Coordinates& c = model.coordinates;
  rows_.reserve(flags.size() * row_width_);
  for (std::size_t event = 0; event < flags.size(); ++event) {
    if ((flags[event] & flag::unusable) != 0) continue;
    const double* own = given.data() + event * c.given.width();
    const std::uint8_t found = c.given.flags(own);
    flags[event] |= found == flag::outside ? flag::crowded : found;
    if ((found & flag::unusable) != 0) continue;
    const AssignedEvent assigned(c.jet_assignment, c.given, own);
    events_.push_back({event, views(), assigned.assignments(), assigned.mirror()});
    log_shares_.resize(views() + assigned.assignments());
    for (std::size_t assignment = 0; assignment < assigned.assignments(); ++assignment)
      assigned.append_view(assignment, rows_);
  }

  const std::size_t width = c.conditions.size();

  conditions_.resize(views() * width);
  origins_.resize(views() * features_);
  std::vector<std::uint8_t> view_flags(views());
  for (std::size_t view = 0; view < views(); ++view) {
    view_flags[view] = c.condition(row(view), &conditions_[view * width]);
    c.origins(row(view), &origins_[view * features_]);
  }
  if (model.assignment_network) weigh_assignments(*model.assignment_network);

  for (const auto& usable : events_) {
    const std::size_t view = likeliest_view(usable);
    flags[usable.event] |= view_flags[view];
    if (profile != nullptr)
      profile->add({&conditions_[view * width], width}, weights[usable.event]);
  }
  conditions_ = encode_conditions(model.encoders, std::move(conditions_), width);
  if (const auto* inn = std::get_if<Inn>(&model.sampler)) {
    conditions_ = inn->coordinates.cartesian_points(rows_);
  }
}

std::size_t Conditioned::likeliest_view(const Usable& event) const {
  const auto shares = log_shares(event);
  return event.first_view + (std::ranges::max_element(shares) - shares.begin());
}

void Conditioned::weigh_assignments(const Mlp& classifier) {
  std::ranges::copy(classifier.evaluate(conditions_), log_shares_.begin());
  for (const auto& usable : events_) {
    const double total = log_sum(log_shares(usable));
    for (std::size_t i = 0; i < usable.views; ++i) log_shares_[usable.first_view + i] -= total;
  }
}

}  // namespace unsmear
