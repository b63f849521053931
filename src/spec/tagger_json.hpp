#pragma once

#include "unsmear/spec/keys.hpp"

// The card's [tagger], and a tagger's [background].

namespace unsmear {

template <>
const std::vector<std::string>& spellings<TagMethod>();
template <>
const std::vector<std::string>& spellings<AdversaryKind>();

const KeyTable<TaggerSpec>& tagger_keys();

/// `analysis` has all its other tables. Throws InputError for what a tagger cannot use.
TaggerSpec read_tagger(const Setting& card, const Analysis& analysis);

void write_tagger(const TaggerSpec& tagger, Json& card);

}  // namespace unsmear
