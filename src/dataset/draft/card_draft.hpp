#pragma once

#include <map>
#include <string>
#include <vector>

#include "unsmear/dataset/draft/column_roles.hpp"

namespace unsmear {

/// The card that `init` proposes for a file, before it is written as text.
struct CardDraft {
  struct Entry {
    std::string name;
    std::string from;
    bool is_particle = false;
    bool is_list = false;
    bool active = true;  ///< An inactive entry is written as a comment.
    std::string remark;
    std::vector<std::string> measures;
  };

  std::vector<std::string> sources;
  bool is_tagger = false;  ///< In a tagger's draft, `truth` holds the label.
  bool in_mev = false;
  std::string weight;
  std::vector<std::string> identifiers;
  std::vector<Entry> truth, reco;
  std::vector<Entry> unplaced;  ///< Particles that may be of either level.
  /// The columns that no entry reads, and those that hold no numbers.
  std::map<ColumnRole, std::vector<std::string>> unused;
  std::vector<std::string> unreadable;
};

/// Returns the draft as a card, with comments.
std::string draft_text(const CardDraft& draft);

}  // namespace unsmear
