#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "unsmear/base/card_source.hpp"
#include "unsmear/base/json_fwd.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

/// Files of one process, or of data.
struct SampleSpec {
  enum class Role { data, pseudo_data, simulation, background, prediction };

  std::string name;  ///< Its table in the card, such as "backgrounds.z_jets".
  Role role = Role::data;
  EventSources files;
  EventSources truth_files;
  std::vector<std::string> overrides;  ///< They change the analysis for these files.
  std::vector<std::string> id;         ///< Columns that identify an event. Empty for its row.
  // Expressions, each empty by default.
  std::string weight;        ///< The generator's weight.
  std::string truth_weight;  ///< The same in `truth_files`, where it differs.
  std::string reweight;      ///< A factor on truth and reco.
  std::string scale_factor;  ///< A factor on reco alone.
  // The normalisation.
  std::optional<double> cross_section;  ///< [pb]
  std::optional<double> sum_of_weights;
  std::optional<double> events;  ///< The selected ones that are expected.
  bool is_complete = false;      ///< The user vouches that no event which fails is missing.

  [[nodiscard]] bool has_truth() const { return role != Role::data && role != Role::background; }
};

/// A spectrum, which is double-differential if it has `slices`.
struct BinnedObservable {
  /// Ranges of a second variable, each with its own bins of the first.
  struct Slices {
    std::string expression;
    std::vector<double> edges;
    std::optional<std::string> unit;
    std::vector<std::vector<double>> own_edges;  ///< The first variable's, in each slice.
  };

  std::string name;
  std::string expression;
  std::vector<double> edges;  ///< Empty where there are slices.
  std::optional<std::string> unit;
  std::optional<Slices> slices;

  [[nodiscard]] std::size_t bins() const;
};

/// How the members of a systematic source make its covariance. xsec/sources.hpp has the formulas.
enum class SourceRule { up_down, one_sided, envelope, replicas, hessian, hessian_pairs };
constexpr const char* spelled(SourceRule) {
  return "up_down one_sided envelope replicas hessian hessian_pairs";
}

struct SystematicSpec {
  std::string name;
  SourceRule rule = SourceRule::up_down;
  std::vector<std::string> members;  ///< "up" and "down", one of these, or the card's own names.
  double scale = 1;                  ///< Turns a member's shift into one standard deviation.
  bool profile = false;              ///< Whether the fit may constrain it.
};

/// One member of a systematic source.
struct VariationSpec {
  std::string source;
  std::string member;
  std::vector<SampleSpec> samples;  ///< In place of those of the same names.

  [[nodiscard]] std::string name() const { return source + "_" + member; }
};

/// What the result is compared with: the truth of a sample, or given values.
struct PredictionSpec {
  std::string name;
  std::optional<SampleSpec> sample;
  /// By observable or "fiducial", in pb over the bins' widths. The errors are uncorrelated.
  std::map<std::string, std::vector<double>> values, errors;
};

enum class UnfoldingMethod { fit, omnifold };
constexpr const char* spelled(UnfoldingMethod) { return "fit omnifold"; }

struct CrossSectionSpec {
  std::string analysis;                ///< An unfolding's card, or a model.
  std::vector<std::string> overrides;  ///< They change the analysis.
  std::string corrections;             ///< Those of an earlier run. Empty to train them.
  double luminosity = 1;               ///< [pb⁻¹]
  double luminosity_uncertainty = 0;   ///< Relative.
  /// The data; or the pseudo-data's signal, and then the backgrounds that are added to it.
  std::vector<SampleSpec> data;
  SampleSpec simulation;
  std::vector<SampleSpec> backgrounds;
  std::vector<NamedExpression> fiducial;
  std::vector<BinnedObservable> observables;
  std::vector<SystematicSpec> systematics;
  std::vector<VariationSpec> variations;  ///< The members of `systematics`, in the same order.
  std::vector<PredictionSpec> predictions;
  std::vector<NamedExpression> stresses;  ///< Weights of the truth, beside the built-in tilts.

  // [method]
  UnfoldingMethod method = UnfoldingMethod::fit;
  std::size_t iterations = 8;  ///< Only for OmniFold as the method.
  bool adapt = true;
  std::size_t samples = 10;  ///< Drawn from each event's posterior.

  // [uncertainties]
  std::size_t replicas = 100;  ///< For the data, and as many for the simulation.
  bool from_scratch = false;   ///< Whether each replica repeats the whole method.
  std::size_t trainings = 4;   ///< Beside the nominal one.
  std::size_t priors = 100;

  // [checks]
  std::size_t closure_replicas = 50;
  bool stress = true;
  std::size_t pseudo_experiments = 50;
  std::size_t bayes_iterations = 4;
  std::size_t omnifold_iterations = 4;

  // [output]
  std::string events_file = "events.h5";  ///< Empty for none.
  bool writes_weights = true;
  std::string title = "Fiducial cross sections";
  std::string reaction;
  std::string rivet = "UNSMEAR";  ///< The analysis's name in the paths of the YODA file.
  std::optional<double> energy;   ///< √s [GeV].

  /// Returns whether the fit finds the weights. Otherwise OmniFold does.
  [[nodiscard]] bool is_fitted() const { return method == UnfoldingMethod::fit && adapt; }
  /// OmniFold has no flow to unfold single events with.
  [[nodiscard]] bool writes_events() const {
    return method == UnfoldingMethod::fit && !events_file.empty();
  }
};

/// Throws an InputError that names the key which is wrong. Patterns must have been expanded.
CrossSectionSpec cross_section_from_json(const Json& card);

/// Returns the tables of an `xsec` card, checked, for `cross_section_from_json`. The files that it
/// names lie relative to the card, and those in overrides relative to the working folder. `expand`
/// writes out their patterns before the check.
Json read_cross_section_card(const CardSource& source, std::span<const std::string> overrides,
                             const std::function<void(Json&)>& expand = {});

/// Returns the same tables without the names of files, which differ between machines.
Json without_files(Json tables);

}  // namespace unsmear
