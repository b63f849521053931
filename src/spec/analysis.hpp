#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/base/event_source.hpp"
#include "unsmear/spec/network.hpp"

// A card's tables as plain structs. docs/card.md describes each key. Beside each enumeration,
// `spelled` returns the card's words for its values, in their order.

namespace unsmear {

/// What a model is trained for.
enum class Task { unfold, measure, fold, generate, tag };
constexpr const char* spelled(Task) { return "unfold measure fold generate tag"; }

/// The two levels at which an event is described.
enum class Level { truth, reco };
constexpr const char* spelled(Level) { return "truth reco"; }
/// Returns the level that is not this one.
constexpr Level other(Level level) { return level == Level::truth ? Level::reco : Level::truth; }

/// The unit of a file's momenta.
enum class Unit { gev, mev };
constexpr const char* spelled(Unit) { return "GeV MeV"; }

/// Returns the factor that turns a momentum in `unit` into GeV.
constexpr double in_gev(Unit unit) { return unit == Unit::mev ? 1e-3 : 1; }

/// An entry of a table of expressions, such as [selection].
struct NamedExpression {
  std::string name;  ///< Its key in the table.
  std::string text;  ///< The expression as the card has it.

  /// Compares both the name and the text.
  bool operator==(const NamedExpression&) const = default;
};

/// The card's [data].
struct DataSpec {
  EventSources files;             ///< The sources of the training events.
  std::optional<Unit> unit;       ///< That of momenta. If empty, as a file states, or else GeV.
  std::string weight;             ///< An expression, which is empty for unweighted events.
  std::vector<std::string> keep;  ///< Columns that pass through to the output unchanged.

  EventSources truth_files;       ///< Files that hold the truth, where `files` do not.
  std::vector<std::string> join;  ///< The columns that identify an event in both.
  std::string event_number;       ///< An expression, which only `training.k_folds` needs.
};

/// The card's [background], of a measurement or a tagger.
struct BackgroundSpec {
  EventSources files;  ///< The sources of simulated background events.
  std::string weight;  ///< An expression. If empty, that of [data] serves.
};

/// An entry of [truth] or [reco]: a particle, a collection of particles, or plain numbers.
struct ObjectSpec {
  std::string name;  ///< Its name in an `Event` and in expressions.
  std::string from;  ///< An expression in the file's columns.
  /// The truth objects or resonances that a reco object measures.
  std::vector<std::string> measures;
  // The sampled level may have these limits, which every training event and every sample obeys.
  std::optional<std::array<double, 2>> range;  ///< The lower and the upper limit of plain numbers.
  std::optional<double> pt_min;                ///< A particle's lowest pT [GeV].
  std::optional<double> eta_max;               ///< A particle's largest |η|.

  /// Further numbers of each given particle, such as a b-tag, in the columns of the stored list.
  std::vector<NamedExpression> attributes;
};

/// Returns the name of an object's attribute in expressions, such as "jets.btag".
inline std::string attribute_name(const std::string& object, const std::string& attribute) {
  return object + "." + attribute;
}

/// An entry of [resonances].
struct ResonanceSpec {
  std::string name;                    ///< In expressions it means the sum of the daughters.
  std::vector<std::string> daughters;  ///< Truth particles or other resonances.
};

/// Which objects of a collection stand for the particles that it measures.
enum class ObjectOrder {
  given,       ///< The first ones.
  classifier,  ///< Any, with the probabilities that a classifier gives.
};
constexpr const char* spelled(ObjectOrder) { return "given classifier"; }

/// How the networks see the objects that measure nothing.
enum class ObjectEncoding {
  padded,  ///< Each in its place, with zeros for absent ones, beside their number.
  set,     ///< As the sum of one network's outputs for each.
};
constexpr const char* spelled(ObjectEncoding) { return "padded set"; }

/// The card's [collections].
struct CollectionSpec {
  std::optional<ObjectOrder> order;  ///< If empty, a classifier where there are jets to spare.
  ObjectEncoding encoding = ObjectEncoding::padded;  ///< It applies to the objects without a role.
  bool balance = false;   ///< Whether each multiplicity gets the same share of the training.
  bool pretrain = false;  ///< Whether the conditioning network starts as an autoencoder's encoder.
};

/// A card, which every model keeps. docs/card.md describes its tables.
struct Analysis {
  Task task = Task::unfold;                  ///< What the model is trained for.
  DataSpec data;                             ///< Where the events come from.
  std::vector<NamedExpression> definitions;  ///< Shorthands for expressions in the file's columns.
  std::vector<ObjectSpec> truth;             ///< The objects before the detector.
  std::vector<ObjectSpec> reco;              ///< The objects that the detector gives.
  std::vector<ResonanceSpec> resonances;     ///< The decay chains of the truth particles.
  std::vector<NamedExpression> selection;    ///< Reco-level cuts, applied in this order.
  std::vector<NamedExpression> observables;  ///< What reports show of the sampled objects.
  std::vector<NamedExpression> slices;       ///< Conditions on the given objects, for reports.
  NetworkSpec network;                       ///< The network's shape.
  TrainingSpec training;                     ///< How the network is trained.
  CollectionSpec collections;                ///< How collections of jets are treated.
  BackgroundSpec background;                 ///< The background events, if there are any.
  /// The tables that only the card's method reads, such as [tagger], [fit] or [mmd], as JSON.
  std::string method_tables = "{}";

  /// Returns `truth` or `reco`.
  [[nodiscard]] const std::vector<ObjectSpec>& objects(Level level) const {
    return level == Level::truth ? truth : reco;
  }

  /// Returns the level that the model samples. A fold samples reco objects given the truth, and
  /// every other sampler draws the truth. A generator is given nothing.
  [[nodiscard]] Level sampled_level() const {
    return task == Task::fold ? Level::reco : Level::truth;
  }
  /// Returns the level on which the model is conditioned.
  [[nodiscard]] Level given_level() const { return other(sampled_level()); }
  /// Returns the objects of `sampled_level()`.
  [[nodiscard]] const std::vector<ObjectSpec>& sampled() const { return objects(sampled_level()); }
  /// Returns the objects of `given_level()`.
  [[nodiscard]] const std::vector<ObjectSpec>& given() const { return objects(given_level()); }

  /// Returns the names of what a given object tells about. In an unfolding that is what it
  /// measures, and in a fold the reco object that measures it.
  [[nodiscard]] std::vector<std::string> counterparts(const ObjectSpec& given) const;

  /// Returns whether the model draws samples, as an unfolding, a fold and a generator do.
  [[nodiscard]] bool draws_samples() const { return task == Task::unfold || selects_samples(); }
  /// Returns whether the selection cuts on what is sampled, and so applies to the samples.
  [[nodiscard]] bool selects_samples() const {
    return task == Task::fold || task == Task::generate;
  }

  /// Returns the fold between the same objects as this unfolding, without its observables and
  /// slices. Throws InputError unless its objects match one to one.
  [[nodiscard]] Analysis as_fold() const;
};

}  // namespace unsmear
