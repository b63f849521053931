#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/spec/measurement.hpp"
#include "unsmear/spec/network.hpp"
#include "unsmear/spec/tagger.hpp"

namespace unsmear {

enum class Task { unfold, measure, fold, generate, tag };

enum class Unit { gev, mev };

/// A momentum in `unit`, times this, is in GeV.
constexpr double in_gev(Unit unit) { return unit == Unit::mev ? 1e-3 : 1; }

struct NamedExpression {
  std::string name;
  std::string text;
};

/// The card's [data].
struct DataSpec {
  std::vector<std::string> files;
  std::optional<Unit> unit;  ///< Of the momenta in the files. Empty: as a file states, or else GeV.
  std::string weight;        ///< An expression. Empty for unweighted events.
  std::vector<std::string> keep;  ///< Columns that pass through to the output unchanged.
  /// Files that hold the truth, where `files` do not, and the columns that identify an event in
  /// both.
  std::vector<std::string> truth_files;
  std::vector<std::string> join;
};

/// An entry of [truth] or [reco]: a particle, a collection of particles, or plain numbers.
struct ObjectSpec {
  std::string name;
  std::string from;                   ///< An expression in the file's columns.
  std::vector<std::string> measures;  ///< Reco only: truth objects or resonances.
  // Truth only: limits that every training event and every sample obeys.
  std::optional<std::array<double, 2>> range;
  std::optional<double> pt_min;  ///< [GeV]
  std::optional<double> eta_max;
};

struct ResonanceSpec {
  std::string name;
  std::vector<std::string> daughters;  ///< Truth particles or other resonances.
};

/// Which members of a collection stand for the particles that it measures.
enum class MemberOrder {
  given,       ///< The first ones.
  classifier,  ///< Any, with the probabilities that a classifier gives.
};

/// How the networks see the members that measure nothing.
enum class MemberEncoding {
  padded,  ///< Each in its place, with zeros for absent ones, beside their number.
  set,     ///< As the sum of one network's outputs for each.
};

/// The card's [collections].
struct CollectionSpec {
  std::optional<MemberOrder> order;  ///< Empty: a classifier, where there are members to spare.
  MemberEncoding encoding = MemberEncoding::padded;
  bool balance = false;   ///< Whether each multiplicity gets the same share of the training.
  bool pretrain = false;  ///< Whether the conditioning network starts as an autoencoder's encoder.
};

/// A card.
struct Analysis {
  Task task = Task::unfold;
  DataSpec data;
  std::vector<NamedExpression> definitions;  ///< Shorthands for expressions in the file's columns.
  std::vector<ObjectSpec> truth;
  std::vector<ObjectSpec> reco;
  std::vector<ResonanceSpec> resonances;
  std::vector<NamedExpression> selection;    ///< Reco-level cuts, applied in this order.
  std::vector<NamedExpression> observables;  ///< Of the truth objects and resonances.
  std::vector<NamedExpression> slices;       ///< Conditions on the reco objects.
  NetworkSpec network;
  TrainingSpec training;
  MeasurementSpec measurement;
  CollectionSpec collections;
  MmdSpec mmd;
  TaggerSpec tagger;
};

}  // namespace unsmear
