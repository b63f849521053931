#include "unsmear/spec/card_keys.hpp"

namespace unsmear {

const KeyTable<DataSpec>& data_keys() {
  using Own = DataSpec;
  static const KeyTable<Own> table{
      "[data]",
      {
          Key("files", &Own::files, takes::texts(),
              "[Sources of events](files.md), relative to the card. `--data` replaces them."),
          Key("unit", &Own::unit, takes::choice<Unit>(),
              "Of the momenta in the files. A file that looks a thousand times off is refused.")
              .by_default("What the file states, or else GeV"),
          Key("weight", &Own::weight, takes::text(),
              "An expression for the event weight, of either sign. Where a file to unfold lacks "
              "it, as real data does, events count equally, with a warning."),
          Key("keep", &Own::keep, takes::texts(),
              "Columns that `unfold` copies to its output. Integers stay exact."),
          Key("truth_files", &Own::truth_files, takes::texts(),
              "Other files that hold the truth, or `\":TREE\"` for another tree of the same files. "
              "`--truth` replaces them. The truth is held in memory."),
          Key("join", &Own::join, takes::texts(),
              "The columns that identify an event in both. Reco events without a truth event are "
              "unselected. An identifier that occurs twice is refused."),
          Key("event_number", &Own::event_number, takes::text(),
              "An expression for the number by which a [k-fold model](unfold.md#k-fold-models) "
              "chooses an event's network."),
      }};
  return table;
}

const KeyTable<CollectionSpec>& collection_keys() {
  using Own = CollectionSpec;
  static const KeyTable<Own> table{
      "[collections]",
      {
          Key("order", &Own::order, takes::choice<ObjectOrder>(),
              "Which jets stand for the measured particles: the first ones, with a plain flow, or "
              "[any](#which-jet-is-which).")
              .by_default("`\"classifier\"` in the cases above"),
          Key("encoding", &Own::encoding, takes::choice<ObjectEncoding>(),
              "How a plain flow sees the other jets: each in its place with zeros for absent "
              "ones, or through a [set encoder](#the-set-encoder). Both come with their number."),
          Key("balance", &Own::balance, takes::flag(),
              "Draws each multiplicity equally often in training, but an event at most ten times "
              "as often as without. The factor depends on the reco event alone, so it cancels in "
              "the posterior."),
          Key("pretrain", &Own::pretrain, takes::flag(),
              "First trains a plain flow's conditioning network as the encoder of an autoencoder "
              "of the "
              "conditions. It needs `\"padded\"`."),
      }};
  return table;
}

const KeyTable<BackgroundSpec>& background_keys() {
  using Own = BackgroundSpec;
  static const KeyTable<Own> table{
      "[background]",
      {
          Key("files", &Own::files, takes::texts(),
              "Simulated background events, with the same reco columns."),
          Key("weight", &Own::weight, takes::text(), "An expression for their weight.")
              .by_default("`data.weight`"),
      }};
  return table;
}

KeyTable<ObjectSpec> object_keys(ObjectRights may) {
  using Own = ObjectSpec;
  const auto limit = [=](Key<Own> key) {
    return std::move(key).needs(
        "an object that the model samples: one of [truth], or in a fold one of [reco]; a tagger "
        "has none",
        [=](const Own&) { return may.limits; });
  };
  return {
      "[LEVEL.NAME]",
      {
          Key("from", &Own::from, takes::text(), "The expression.").required(),
          Key("measures", &Own::measures, takes::texts(),
              "Only in `[reco]`. The truth object or resonance of which this is the detector's "
              "view. A collection's members go to a resonance's particles, or to a list of names: "
              "in order, or [by a classifier](jets.md) where there are more. "
              "[Missing pT](#missing-pt) measures the sum of a list.")
              .needs("an object of [reco], and a task other than \"tag\"",
                     [=](const Own&) { return may.measures; }),
          Key("attributes", &Own::attributes, takes::named_expressions(),
              "[Further numbers](#attributes) of a particle, or of each member of a collection, "
              "such as a b-tag.")
              .needs("an object that the model is given: one of [reco], or in a fold one of "
                     "[truth]; a tagger takes none",
                     [=](const Own&) { return may.attributes; }),
          limit(Key("range", &Own::range, takes::interval(),
                    "Limits on plain numbers, with `inf` for an open side.")),
          limit(
              Key("pt_min", &Own::pt_min, takes::number(0, 1e6), "A particle's lowest pT in GeV.")),
          limit(Key("eta_max", &Own::eta_max, takes::number(1e-3, 100),
                    "A particle's largest \\|η\\|.")),
      }};
}

const KeyTable<TheorySpec>& theory_keys() {
  using Own = TheorySpec;
  static const KeyTable<Own> table{
      "[theory]",
      {
          Key("matrix_element", &Own::matrix_element, takes::text(),
              "The name of a built-in one. `--plugin` replaces it."),
          Key("pdf", &Own::pdf, takes::text(), "An LHAPDF set, or `\"SET/MEMBER\"`."),
          Key("energy", &Own::energy, takes::number(10, 1e6), "√s in GeV."),
          Key("scale", &Own::scale, takes::number(1, 1e6), "A fixed μ_F in GeV.")
              .by_default("Σ mT / 2 of the outgoing particles"),
      }};
  return table;
}

}  // namespace unsmear
