#pragma once

#include <span>
#include <vector>

#include "unsmear/runtime/model_parts.hpp"

namespace unsmear {

/// Holds what depends on the given event alone, for the usable events of a batch. An event has a
/// view for each of its jet assignments, and so only one where the model assigns nothing.
class Conditioned {
 public:
  /// Adds to `flags`, and passes over the events that come flagged as unusable. `profile`, unless
  /// null, takes in the others with `weights`. An event is judged by its likeliest view.
  Conditioned(const ModelParts& model, std::span<const double> given, std::span<std::uint8_t> flags,
              RecoProfile* profile = nullptr, std::span<const double> weights = {});

  struct Usable {
    std::size_t event;
    std::size_t first_view;
    std::size_t views;
    Mirror mirror;
  };
  [[nodiscard]] const std::vector<Usable>& events() const { return events_; }
  [[nodiscard]] std::size_t views() const { return log_shares_.size(); }

  /// Returns log p(assignment | reco) for each view of an event.
  [[nodiscard]] std::span<const double> log_shares(const Usable& event) const {
    return std::span(log_shares_).subspan(event.first_view, event.views);
  }
  [[nodiscard]] std::size_t likeliest_view(const Usable& event) const;
  [[nodiscard]] const double* row(std::size_t view) const {
    return rows_.data() + view * row_width_;
  }
  [[nodiscard]] const double* origins(std::size_t view) const {
    return &origins_[view * features_];
  }
  /// Returns the conditions of `count` views, as the flow takes them.
  [[nodiscard]] std::span<const float> conditions(std::size_t view, std::size_t count = 1) const {
    return std::span(conditions_).subspan(view * flow_width_, count * flow_width_);
  }

 private:
  void weigh_assignments(const Mlp& classifier);

  std::size_t row_width_, features_, flow_width_;
  std::vector<Usable> events_;
  std::vector<double> rows_, origins_, log_shares_;
  std::vector<float> conditions_;
};

}  // namespace unsmear
