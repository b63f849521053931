#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "unsmear/base/event_source.hpp"
#include "unsmear/expr/column.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

/// What a column or a particle of a file is, as far as `init` can tell.
enum class ColumnRole : std::uint8_t {
  truth,
  reco,
  label,        ///< A class, a flavour or a match, which only a simulation knows.
  weight,       ///< An event weight or a scale factor.
  bookkeeping,  ///< An identifier, an index or a flag.
  unknown,
};

/// Returns a name in lower-case words: "nGenJet_pt2" is n, gen, jet, pt, 2.
std::vector<std::string> words_of(const std::string& name);

/// Returns whether the word is in a list of words, in which * stands for any letters at that end.
bool is_among(std::string_view word, std::string_view patterns);

/// Tells roles from the card that `simulate` has left in a file, or else from the names. Nothing is
/// reco without a sign of it, because truth among the inputs gives a model that only seems good.
class ColumnRoles {
 public:
  ColumnRoles(const EventSources& sources, const ColumnSchema& schema, bool has_particles);

  [[nodiscard]] ColumnRole of_particles(const std::string& name) const;
  [[nodiscard]] ColumnRole of_numbers(const std::string& name) const;

  /// Returns whether some name says "reco" or the like, so that one which does not is in doubt.
  [[nodiscard]] bool marks_reco() const { return marks_reco_; }

 private:
  /// Returns whether the file has the same name with a mark of the truth, as x_true is to x.
  [[nodiscard]] bool has_truth_twin(const std::vector<std::string>& words) const;

  std::map<std::string, ColumnRole> simulated_;
  /// The names of the truth without their mark: "top" for GenTop.
  std::vector<std::vector<std::string>> unmarked_truth_;
  bool marks_reco_ = false;
  bool has_particles_;
};

/// The card that `init` proposes for a file, before it is written as text.
struct CardDraft {
  struct Entry {
    [[nodiscard]] bool is_missing_pt() const { return active && from.starts_with("missing("); }

    std::string name;
    std::string from;
    bool is_particle = false;
    bool is_list = false;
    bool active = true;  ///< An inactive entry is written as a comment.
    std::string remark;
    std::vector<std::string> measures;
    std::vector<NamedExpression> attributes;
    bool is_neutrino = false;  ///< The generator's record says so.
  };

  /// Returns the name as an identifier that nothing else in the draft has.
  std::string new_name(std::string name);

  std::vector<std::string> sources;
  bool is_tagger = false;  ///< In a tagger's draft, `truth` holds the label.
  bool in_mev = false;
  std::string weight;
  std::vector<std::string> identifiers;
  std::vector<NamedExpression> definitions;
  std::vector<Entry> truth, reco;
  std::vector<ResonanceSpec> resonances;
  std::vector<Entry> unplaced;  ///< Particles that may be of either level.
  /// The columns that no entry reads, and those that hold no numbers.
  std::map<ColumnRole, std::vector<std::string>> unused;
  std::vector<std::string> unreadable;
  std::set<std::string> names;
};

/// Returns the draft as a card, with comments.
std::string draft_text(const CardDraft& draft);

}  // namespace unsmear
