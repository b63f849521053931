#include "unsmear/runtime/conditioned.hpp"

#include <algorithm>

#include "unsmear/base/log_terms.hpp"

namespace unsmear {

Conditioned::Conditioned(const ModelContent& model, std::span<const double> reco,
                         std::span<std::uint8_t> flags, RecoProfile* profile,
                         std::span<const double> weights)
    : row_width_(model.coordinates.view_side().width()),
      features_(model.coordinates.targets.size()),
      flow_width_(conditions_of(model.sampler)) {
  const Coordinates& c = model.coordinates;
  rows_.reserve(flags.size() * row_width_);
  for (std::size_t event = 0; event < flags.size(); ++event) {
    if ((flags[event] & flag::unusable) != 0) continue;
    const double* own = &reco[event * c.reco.width()];
    const std::uint8_t found = c.reco.flags(own);
    flags[event] |= found == flag::outside ? flag::crowded : found;
    if ((found & flag::unusable) != 0) continue;
    const DealtEvent dealt(c.dealing, c.reco, own);
    events_.push_back({event, rows_.size() / row_width_, dealt.deals(), dealt.mirror()});
    for (std::size_t deal = 0; deal < dealt.deals(); ++deal) dealt.append_view(deal, rows_);
  }

  const std::size_t width = c.conditions.size();
  log_shares_.resize(rows_.size() / row_width_);
  conditions_.resize(views() * width);
  origins_.resize(views() * features_);
  std::vector<std::uint8_t> view_flags(views());
  for (std::size_t view = 0; view < views(); ++view) {
    view_flags[view] = c.condition(row(view), &conditions_[view * width]);
    c.origins(row(view), &origins_[view * features_]);
  }
  if (model.dealer) weigh_deals(*model.dealer);

  for (const auto& usable : events_) {
    const std::size_t view = likeliest_view(usable);
    flags[usable.event] |= view_flags[view];
    if (profile != nullptr)
      profile->add({&conditions_[view * width], width}, weights[usable.event]);
  }
  conditions_ = encode_sets(model.encoders, std::move(conditions_), width);
  if (const auto* inn = std::get_if<Inn>(&model.sampler)) {
    conditions_ = inn->coordinates.cartesian_points(rows_);
  }
}

std::size_t Conditioned::likeliest_view(const Usable& event) const {
  const auto shares = log_shares(event);
  return event.first_view + (std::ranges::max_element(shares) - shares.begin());
}

void Conditioned::weigh_deals(const Mlp& classifier) {
  std::ranges::copy(classifier.evaluate(conditions_), log_shares_.begin());
  for (const auto& usable : events_) {
    const double total = log_sum(log_shares(usable));
    for (std::size_t i = 0; i < usable.views; ++i) log_shares_[usable.first_view + i] -= total;
  }
}

}  // namespace unsmear
