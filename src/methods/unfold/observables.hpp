#pragma once

#include <span>
#include <vector>

#include "unsmear/expr/definitions.hpp"
#include "unsmear/runtime/model_parts.hpp"
#include "unsmear/unfold/checks/unfolded_sample.hpp"

namespace unsmear {

/// The card's observables and slices, and the basic observables that are always checked.
class Observables {
 public:
  enum class Basic {
    spectra,  ///< Each object's mass, pT and direction, the total mass, and the plain numbers.
    all,      ///< Those, and then the total pT and each decay's helicity angle.
  };

  /// Throws InputError for an expression that does not fit the objects.
  Observables(const Analysis& analysis, const Coordinates& coordinates, Basic basic = Basic::all);

  /// Returns the observables with their names, but without values.
  [[nodiscard]] const std::vector<ObservableValues>& blank() const { return blank_; }
  /// Returns their expressions, with the definitions written out.
  [[nodiscard]] const std::vector<Expression>& expressions() const { return expressions_; }

  /// Appends the values of some events. `samples` holds the same number of truth rows for each.
  void append(std::span<const double> truth, std::span<const double> reco,
              std::span<const double> samples, std::vector<ObservableValues>& values) const;

  /// Appends the values of some samples from one sampled network.
  void append_network(std::span<const double> samples, std::size_t network,
                      std::vector<ObservableValues>& values) const;

  /// Returns the values of the card's own observables for each of these sampled rows.
  [[nodiscard]] std::vector<std::vector<double>> of_card(std::span<const double> samples) const;

  /// Returns the card's slices, and then those by the sizes of collections.
  [[nodiscard]] std::vector<SliceMask> slices(std::span<const double> reco) const;

 private:
  void add(const std::string& name, const std::string& text, bool from_card);
  void add_basic(Basic which);
  [[nodiscard]] Batch sampled_objects(std::span<const double> rows) const;
  /// Returns what measures each sampled object, under the name of that.
  [[nodiscard]] Batch given_counterparts(std::span<const double> rows) const;

  const Analysis& analysis_;
  const Coordinates& coordinates_;
  Process process_;
  ObjectBinder sampled_binder_, given_binder_;
  std::vector<ObservableValues> blank_;
  std::vector<Expression> expressions_;
};

/// Returns a slice for each size of each collection whose size varies. Sizes with too few events
/// for a check are joined with their neighbours.
std::vector<NamedExpression> multiplicity_slices(const EventSchema& reco,
                                                 std::span<const double> rows);

}  // namespace unsmear
