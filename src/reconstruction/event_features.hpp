#pragma once

#include "unsmear/reconstruction/matching.hpp"

// The features of a whole truth event, for the networks that follow the steps' flows.

namespace unsmear {

/// One choice in labelling a canonical event: which of an exchange's members, from `place` on, goes
/// to that place.
struct LabelChoice {
  std::size_t exchange = 0, place = 0;
};

/// Returns the choices in the order in which they are made. Sorted particles need none.
std::vector<LabelChoice> label_choices(const DecayChains& chains);

/// Appends a row for each option of a choice, and returns their number. Here and below, `built` is
/// the row of the event's plain numbers.
std::size_t describe_labels(const DecayChains& chains, const RecoObjects& reco, const double* built,
                            const MatchedEvent& event, LabelChoice choice,
                            std::vector<float>& features);

/// Returns the option that gives the event back the `labels` that it had before it was matched.
std::size_t true_label(const DecayChains& chains, const MatchedEvent& event, LabelChoice choice);
void take_label(const DecayChains& chains, LabelChoice choice, std::size_t option,
                MatchedEvent& event);

/// Turns a labelled event into the truth that the card means: before any recoil, and with its
/// sorted particles in their order.
void finish_truth(const DecayChains& chains, const double* built, MatchedEvent& event);

/// Appends what the correction sees of an event: all that no coordinate shows, such as the pT that
/// the masses have decided, the helicity angles and the balance of the whole.
void describe_event(const DecayChains& chains, const RecoObjects& reco, const double* built,
                    const MatchedEvent& canonical, const MatchedEvent& finished,
                    std::vector<float>& features);

}  // namespace unsmear
