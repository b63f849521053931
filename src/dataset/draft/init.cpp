#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>
#include <utility>

#include "unsmear/base/format.hpp"
#include "unsmear/base/identifier.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/dataset/bound_reader.hpp"
#include "unsmear/dataset/commands.hpp"
#include "unsmear/dataset/draft/card_draft.hpp"
#include "unsmear/io/numbers.hpp"

namespace unsmear {
namespace {

constexpr std::size_t examined_events = 1000;
constexpr std::size_t max_active = 8, max_active_numbers = 50;

/// Letter case and separators do not count.
bool is_one_of(const std::string& name, std::string_view names) {
  return is_among(join(words_of(name), ""), names);
}

/// Particles, however the file stores them.
struct FileParticles {
  std::string name;
  std::string from;
  bool is_list = false;
  std::size_t length = 0;  ///< The length of the lists, if it is fixed.
};

/// Returns whether it is a coordinate of one of ROOT's vectors, which the reader also offers whole.
bool is_coordinate(const std::string& column, const Reader& reader) {
  for (auto at = column.find(".f"); at != column.npos; at = column.find(".f", at + 1)) {
    const auto* vector = reader.find(column.substr(0, at));
    if (vector != nullptr && vector->four_vectors) return true;
  }
  return false;
}

/// Returns whether an analysis is likely to start from this collection.
bool is_usual(const FileParticles& own) {
  const auto name = lower_case(own.name);
  return is_among(name, "*jet* *muon* *electron* *lep*") &&
         !is_among(name, "*fat* *sub* *soft* *ak8* *lowpt* *corr* *vis* *track*");
}

std::vector<FileParticles> particles_in(const Reader& reader) {
  std::vector<FileParticles> all;
  const auto recognised = recognise_particles(reader.schema());
  for (const auto& column : reader.schema()) {
    // A member such as Delphes' Jet.Area or Tower.Edges has four numbers, but is no particle.
    const auto owner = column.name.substr(0, column.name.find('.'));
    const bool is_member = owner != column.name &&
                           (!column.four_vectors ||
                            std::ranges::count(recognised, owner, &RecognisedParticle::name) > 0);
    if (!holds_particles(column) || is_member) continue;
    const bool is_array = !column.jagged && !column.four_vectors;
    all.push_back({column.name, quote_name(column.name), column.jagged || is_array,
                   is_array ? column.shape[0] : 0});
  }
  for (const auto& own : recognised) {
    // A generator's record, and an RNTuple's unnamed collections, are there under other names too.
    if ((own.name == "p" && reader.find("particles") != nullptr) ||
        own.prefix.starts_with("_collection") || is_coordinate(own.columns[0], reader)) {
      continue;
    }
    all.push_back({own.name, own.has_mass ? quote_name(own.name) : own.expression, own.is_list,
                   own.shape.size() == 1 ? own.shape[0] : 0});
  }
  return all;
}

/// Guesses from the columns' names and the first events. The user has the last word.
class Drafter {
 public:
  explicit Drafter(const EventSources& sources)
      : reader_(sources, std::nullopt, {}),
        schema_(reader_.reader().schema()),
        particles_(particles_in(reader_.reader())),
        roles_(sources, schema_, !particles_.empty()),
        draft_{.sources = sources.names()} {
    find_weight_and_identifiers();
    if (const auto* label = tagger_label()) {
      draft_tagger(*label);
    } else {
      for (const auto& particles : particles_) add_particles(particles);
      if (draft_.reco.empty() && draft_.unplaced.empty()) add_numbers();
      examine();
    }
    list_unused();
  }

  [[nodiscard]] const CardDraft& draft() const { return draft_; }

 private:
  using Entry = CardDraft::Entry;

  void find_weight_and_identifiers() {
    for (const auto& column : schema_) {
      if (!column.shape.empty() || (column.jagged && column.name != "Event.Weight")) continue;
      if (is_one_of(column.name,
                    "weight genweight eventweight evtweight mcweight mceventweight weightmc")) {
        if (draft_.weight.empty()) draft_.weight = column.name;
      } else if (!io::is_real(column.storage) &&
                 is_one_of(column.name,
                           "event evt run lumi lumiblock eventid luminosityblock eventnumber "
                           "runnumber")) {
        draft_.identifiers.push_back(column.name);
      }
    }
  }

  /// A table with a class label, and with no truth particles or collections, is for a tagger.
  [[nodiscard]] const ColumnInfo* tagger_label() const {
    const auto label = std::ranges::find_if(schema_, [](const ColumnInfo& column) {
      return !column.jagged && column.shape.empty() &&
             is_one_of(column.name, "label labels issignal signal class");
    });
    const bool is_table = std::ranges::none_of(particles_, [&](const FileParticles& own) {
      return own.is_list || roles_.of_particles(own.name) == ColumnRole::truth;
    });
    return label != schema_.end() && is_table && schema_.size() > 2 ? &*label : nullptr;
  }

  void draft_tagger(const ColumnInfo& label) {
    draft_.is_tagger = true;
    add(draft_.truth, {label.name, quote_name(label.name)});
    for (const auto& column : schema_) {
      const auto role = roles_.of_numbers(column.name);
      if (role == ColumnRole::reco || (role == ColumnRole::unknown && !roles_.marks_reco())) {
        add_number(draft_.reco, column);
      }
    }
    set_aside_copies_of_label();
  }

  /// A number that alone tells all signal from all background is the label under another name.
  void set_aside_copies_of_label() {
    constexpr std::size_t min_of_a_class = 20;
    const auto label = reader_.bind_as_stored("label", draft_.truth[0].from);
    std::vector<Expression> inputs;
    inputs.reserve(draft_.reco.size());
    for (const auto& entry : draft_.reco)
      inputs.push_back(reader_.bind_as_stored(entry.name, entry.from));
    const Batch events = reader_.read(examined_events);
    const auto labels = evaluate_numbers(label, events);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Column column = evaluate(inputs[i], events);
      std::vector<double> signal, background;
      for (std::size_t e = 0; e < events.events && !column.is_list(); ++e) {
        if (!std::isnan(column.values[e]))
          (labels[e] > 0 ? signal : background).push_back(column.values[e]);
      }
      if (std::min(signal.size(), background.size()) < min_of_a_class) continue;
      const auto one = std::ranges::minmax(signal), other = std::ranges::minmax(background);
      if (one.min <= other.max && other.min <= one.max) continue;
      draft_.reco[i].active = false;
      draft_.reco[i].remark = "it alone gives the label";
    }
  }

  void add(std::vector<Entry>& entries, Entry entry) {
    std::ranges::replace_if(entry.name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    if (!is_identifier(entry.name)) entry.name.insert(0, "x");
    while (!names_.insert(entry.name).second) entry.name += '_';
    if (entry.is_particle &&
        std::cmp_greater_equal(std::ranges::count(entries, true, &Entry::active), max_active)) {
      entry.active = false;
    }
    entries.push_back(std::move(entry));
  }

  void add_number(std::vector<Entry>& entries, const ColumnInfo& column) {
    if (column.jagged || holds_particles(column) || entries.size() >= max_active_numbers) return;
    add(entries, {column.name, quote_name(column.name)});
  }

  /// Plain columns are entries only at a level that has no particles.
  void add_numbers() {
    const bool has_truth = !draft_.truth.empty();
    for (const auto& column : schema_) {
      const auto role = roles_.of_numbers(column.name);
      if (role == ColumnRole::reco) add_number(draft_.reco, column);
      if (role == ColumnRole::truth && !has_truth) add_number(draft_.truth, column);
    }
  }

  [[nodiscard]] std::string first_column(const std::string& name,
                                         std::initializer_list<const char*> endings) const {
    for (const char* ending : endings) {
      if (const auto* column = reader_.reader().find(name + ending)) {
        return quote_name(column->name);
      }
    }
    return "";
  }

  [[nodiscard]] bool has_usual_reco() const {
    return std::ranges::any_of(particles_, [&](const FileParticles& own) {
      return is_usual(own) && roles_.of_particles(own.name) == ColumnRole::reco;
    });
  }

  void add_particles(const FileParticles& particles) {
    const auto& [name, from, is_list, length] = particles;
    const auto role = roles_.of_particles(name);
    const auto prefix = name == "particles" ? "" : name;
    const auto id = first_column(prefix, {"_pdgId", ".PID", "id"}),
               status = first_column(prefix, {"_status", ".Status", "status"});
    auto &truth = draft_.truth, &reco = draft_.reco;
    if (role == ColumnRole::unknown) {
      add(draft_.unplaced, {name, from, true, is_list, false});
    } else if (!is_list) {
      add(role == ColumnRole::truth ? truth : reco, {name, from, true});
    } else if (role == ColumnRole::reco) {
      add(reco, {name, from, true, true,
                 is_usual(particles) || length > 0 || (reco.empty() && !has_usual_reco())});
    } else if (length > 0) {
      for (std::size_t i = 0; i < std::min(length, 2 * max_active); ++i) {
        add(truth, {formatted("{}_{}", name, i), formatted("{}[{}]", from, i), true});
      }
    } else if (!id.empty() && !status.empty()) {
      const bool is_first = std::ranges::none_of(truth, &Entry::active);
      for (const auto& [lepton, sign] : {std::pair{"lm", ""}, {"lp", "-"}}) {
        add(truth, {lepton,
                    formatted("sort({0}[({1} == {3}11 or {1} == {3}13) and {2} == 1])[0]", from, id,
                              status, sign),
                    true, false, is_first, "an example: choose by PDG id and status"});
      }
    } else {
      add(truth, {name + "_0", formatted("sort({})[0]", from), true, false, is_usual(particles),
                  "the hardest"});
    }
  }

  /// Finds the unit and any padding with NaN, and pairs each truth particle with a reco one that
  /// usually points its way.
  void examine() {
    struct Candidate {
      Entry* entry;
      std::size_t index;
      Expression expression;
    };
    std::vector<Candidate> truth, reco;
    for (auto& entry : draft_.truth) {
      if (entry.active && entry.is_particle) {
        truth.push_back({&entry, 0, reader_.bind_as_stored(entry.name, entry.from)});
      }
    }
    for (auto& entry : draft_.reco) {
      for (std::size_t i = 0;
           entry.active && entry.is_particle && i < (entry.is_list ? max_active : 1); ++i) {
        reco.push_back(
            {&entry, i,
             reader_.bind_as_stored(
                 entry.name, entry.is_list ? formatted("{}[{}]", entry.from, i) : entry.from)});
      }
    }
    draft_.in_mev = reader_.unit() == Unit::mev;
    const Entry* telling = !reco.empty()              ? reco[0].entry
                           : !truth.empty()           ? truth[0].entry
                           : !draft_.unplaced.empty() ? draft_.unplaced.data()
                                                      : nullptr;
    if (telling == nullptr) return;
    const auto leading =
        reader_.bind_as_stored(telling->name, telling->from + (telling->is_list ? "[0]" : ""));
    const Batch events = reader_.read(examined_events);
    const auto typical = [&](const char* function, std::vector<Expression> arguments) {
      return median(evaluate_numbers(Expression::call(function, std::move(arguments)), events));
    };
    if (!reader_.reader().unit()) draft_.in_mev = typical("pt", {leading}) > 5000;
    for (const auto& candidate : reco) {
      if (truth.empty() || candidate.entry->measures.size() != candidate.index) continue;
      const auto distance = [&](const Candidate& other) {
        return std::fmin(typical("delta_r", {candidate.expression, other.expression}), 9);
      };
      const auto nearest = std::ranges::min_element(truth, {}, distance);
      if (distance(*nearest) > 0.4) continue;
      candidate.entry->measures.push_back(nearest->entry->name);
      truth.erase(nearest);
    }
    for (auto& entry : draft_.reco) {
      if (!entry.active || !entry.is_list) continue;
      // The count of particles is missing where one is all NaN, and padding is in many events.
      const auto counts =
          evaluate_numbers(reader_.bind_unscaled("count(" + entry.from + ")"), events);
      const auto padded = std::ranges::count_if(counts, [](double n) { return std::isnan(n); });
      if (std::cmp_greater(20 * padded, events.events)) entry.from = "finite(" + entry.from + ")";
    }
  }

  void list_unused() {
    std::vector<std::string> used = draft_.identifiers;
    used.push_back(draft_.weight);
    for (const auto* entries : {&draft_.truth, &draft_.reco, &draft_.unplaced}) {
      for (const auto& entry : *entries) collect_names(reader_.bind_unscaled(entry.from), used);
    }
    for (const auto& column : schema_) {
      if (std::ranges::count(used, column.name) > 0 || is_coordinate(column.name, reader_.reader()))
        continue;
      const auto role = roles_.of_numbers(column.name);
      const bool is_of_record = role == ColumnRole::unknown && column.jagged &&
                                reader_.reader().find("particles") != nullptr;
      draft_.unused[is_of_record ? ColumnRole::truth : role].push_back(column.name);
    }
    for (const auto& column : reader_.reader().skipped()) draft_.unreadable.push_back(column.name);
  }

  BoundReader reader_;
  const ColumnSchema& schema_;
  std::vector<FileParticles> particles_;
  ColumnRoles roles_;
  CardDraft draft_;
  std::set<std::string> names_;
};

}  // namespace

std::string init(const InitOptions& options, const Monitor&) {
  return draft_text(Drafter(options.data).draft());
}

}  // namespace unsmear
