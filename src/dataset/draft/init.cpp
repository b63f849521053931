#include <algorithm>
#include <cmath>
#include <utility>

#include "unsmear/base/format.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/dataset/bound_reader.hpp"
#include "unsmear/dataset/commands.hpp"
#include "unsmear/dataset/draft/guesses.hpp"
#include "unsmear/event/process.hpp"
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
      : sources_(sources),
        reader_(sources, std::nullopt, {}),
        schema_(reader_.reader().schema()),
        particles_(particles_in(reader_.reader())),
        roles_(sources, schema_, !particles_.empty()),
        draft_{.sources = sources.names()} {
    find_weight_and_identifiers();
    if (const auto* label = tagger_label()) {
      draft_tagger(*label);
    } else {
      const bool has_decays = std::ranges::any_of(
          particles_, [&](const FileParticles& own) { return add_decays_of(own); });
      for (const auto& particles : particles_) add_particles(particles, has_decays);
      if (draft_.reco.empty() && draft_.unplaced.empty()) add_numbers();
      if (has_decays) merge_leptons();
      add_missing_pt();
      find_unit_and_padding();
      if (!has_decays) add_resonances(sources, draft_);
      add_measured_particles(sources, draft_);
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
    entry.name = draft_.new_name(entry.name);
    if (entry.is_particle &&
        std::cmp_greater_equal(std::ranges::count(entries, true, &Entry::active),
                               &entries == &draft_.truth ? Process::max_particles : max_active)) {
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

  [[nodiscard]] std::string first_column(const FileParticles& particles,
                                         std::initializer_list<const char*> endings) const {
    const auto prefix = particles.name == "particles" ? "" : particles.name;
    for (const char* ending : endings) {
      if (const auto* column = reader_.reader().find(prefix + ending)) {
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

  [[nodiscard]] std::string id_of(const FileParticles& particles) const {
    return first_column(particles, {"_pdgId", ".PID", "id", "_pid"});
  }

  /// Returns whether the particles are a generator's record, and the draft has got its decays.
  bool add_decays_of(const FileParticles& particles) {
    const auto id = id_of(particles), mother = first_column(particles, {"mother1_id"}),
               index = first_column(particles, {"_genPartIdxMother", ".M1"});
    if (!particles.is_list || roles_.of_particles(particles.name) != ColumnRole::truth ||
        id.empty() || (mother + index).empty()) {
      return false;
    }
    return add_recorded_decays(
        sources_,
        {particles.from, id, mother.empty() ? formatted("take({}, {})", id, index) : mother},
        draft_);
  }

  void add_reco(const FileParticles& particles) {
    const auto& [name, from, is_list, length] = particles;
    if (names_missing_pt(name) && length <= 1) {
      const bool is_first = std::ranges::none_of(draft_.reco, &Entry::is_missing_pt);
      add(draft_.reco, {name, formatted("missing({})", from), true, false, is_first});
      return;
    }
    Entry entry{name, from, true, is_list,
                !is_list || is_usual(particles) ||
                    (draft_.names.contains("gamma") && is_one_of(name, "photon photons")) ||
                    length > 0 || (draft_.reco.empty() && !has_usual_reco())};
    ColumnInfo form{.jagged = is_list && length == 0};
    if (length > 0) form.shape = {length};
    if (entry.active) entry.attributes = attributes_among(schema_, roles_, name, form);
    add(draft_.reco, std::move(entry));
  }

  /// Beside the decays of a record, further truth particles are only suggestions.
  void add_particles(const FileParticles& particles, bool has_decays) {
    const auto& [name, from, is_list, length] = particles;
    const auto id = id_of(particles),
               status = first_column(particles, {"_status", ".Status", "status"});
    auto role = roles_.of_particles(name);
    // Of a single particle, only a generator knows the PDG code.
    if (role == ColumnRole::unknown && !is_list && !id.empty()) role = ColumnRole::truth;
    auto& truth = draft_.truth;
    if (role == ColumnRole::unknown) {
      add(draft_.unplaced, {name, from, true, is_list, false});
    } else if (role == ColumnRole::reco) {
      add_reco(particles);
    } else if (!is_list) {
      add(truth, {name, from, true, false, !has_decays});
    } else if (length > 0) {
      for (std::size_t i = 0; i < std::min(length, Process::max_particles); ++i) {
        add(truth,
            {formatted("{}_{}", name, i), formatted("{}[{}]", from, i), true, false, !has_decays});
      }
    } else if (id.empty() || status.empty()) {
      add(truth, {name + "_0", formatted("sort({})[0]", from), true, false,
                  is_usual(particles) && !has_decays, "the hardest"});
    } else if (!has_decays) {
      const bool is_first = std::ranges::none_of(truth, &Entry::active);
      for (const auto& [lepton, sign] : {std::pair{"lm", ""}, {"lp", "-"}}) {
        add(truth, {lepton,
                    formatted("sort({0}[({1} == {3}11 or {1} == {3}13) and {2} == 1])[0]", from, id,
                              status, sign),
                    true, false, is_first, "an example: choose by PDG id and status"});
      }
    }
  }

  /// A record's lepton is an electron in some events and a muon in others.
  void merge_leptons() {
    auto& reco = draft_.reco;
    const auto named = [&](std::string_view names) {
      return std::ranges::find_if(reco, [&](const Entry& own) {
        return own.active && own.is_list && is_one_of(own.name, names);
      });
    };
    const auto electrons = named("electron electrons"), muons = named("muon muons");
    if (electrons == reco.end() || muons == reco.end()) return;
    Entry leptons{draft_.new_name("leptons"),
                  formatted("sort(merge({}, {}))", electrons->from, muons->from), true, true};
    if (!electrons->attributes.empty() && !muons->attributes.empty()) {
      leptons.attributes.push_back(
          {"charge",
           formatted("merge({}, {})", electrons->attributes[0].text, muons->attributes[0].text)});
    }
    leptons.attributes.push_back({"flavour", "merge(11, 13)"});
    *electrons = std::move(leptons);
    reco.erase(muons);
  }

  void add_missing_pt() {
    if (std::ranges::none_of(draft_.reco, &Entry::is_particle) ||
        std::ranges::any_of(draft_.reco, &Entry::is_missing_pt)) {
      return;
    }
    if (const auto from = missing_pt_among(schema_, roles_)) add(draft_.reco, {"met", *from, true});
  }

  void find_unit_and_padding() {
    std::vector<Entry*> particles;
    std::vector<std::string> expressions;
    for (auto* entries : {&draft_.reco, &draft_.truth, &draft_.unplaced}) {
      for (auto& entry : *entries) {
        if (!entry.is_particle ||
            (!entry.active && !(entries == &draft_.unplaced && particles.empty())))
          continue;
        particles.push_back(&entry);
        expressions.push_back(formatted("count({})", entry.from));
      }
    }
    draft_.in_mev = reader_.unit() == Unit::mev;
    if (particles.empty()) return;
    expressions.push_back(
        formatted("pt({}{})", particles[0]->from, particles[0]->is_list ? "[0]" : ""));
    const auto columns = first_values(sources_, draft_, expressions);
    if (!reader_.reader().unit()) draft_.in_mev = median(columns.back().values) > 5000;
    for (std::size_t i = 0; i < particles.size(); ++i) {
      // The count of particles is missing where one is all NaN, and padding is in many events.
      const auto& counts = columns[i].values;
      const auto padded = std::ranges::count_if(counts, [](double n) { return std::isnan(n); });
      if (particles[i]->is_list && particles[i]->active && 20 * padded > std::ssize(counts))
        particles[i]->from = formatted("finite({})", particles[i]->from);
    }
  }

  void list_unused() {
    std::vector<std::string> used = draft_.identifiers;
    used.push_back(draft_.weight);
    const BoundReader reader(sources_, std::nullopt, draft_.definitions);
    for (const auto* entries : {&draft_.truth, &draft_.reco, &draft_.unplaced}) {
      for (const auto& entry : *entries) {
        collect_names(reader.bind_unscaled(entry.from), used);
        for (const auto& own : entry.attributes)
          collect_names(reader.bind_unscaled(own.text), used);
      }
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

  const EventSources& sources_;
  BoundReader reader_;
  const ColumnSchema& schema_;
  std::vector<FileParticles> particles_;
  ColumnRoles roles_;
  CardDraft draft_;
};

}  // namespace

std::vector<Column> first_values(const EventSources& sources, const CardDraft& draft,
                                 std::span<const std::string> expressions) {
  std::vector<Column> columns;
  if (expressions.empty()) return columns;
  BoundReader reader(sources, std::nullopt, draft.definitions);
  std::vector<Expression> bound;
  for (const auto& text : expressions) bound.push_back(reader.bind_as_stored(text, text));
  const Batch events = reader.read(examined_events);
  columns.reserve(bound.size());
  for (const auto& expression : bound) columns.push_back(evaluate(expression, events));
  return columns;
}

std::vector<Examined> examined(const EventSources& sources, const CardDraft& draft,
                               std::vector<CardDraft::Entry>& entries) {
  std::vector<Examined> all;
  std::vector<std::string> expressions;
  for (auto& entry : entries) {
    if (!entry.active || !entry.is_particle) continue;
    all.push_back({&entry});
    expressions.push_back(entry.from);
  }
  for (std::size_t i = 0; auto& values : first_values(sources, draft, expressions))
    all[i++].values = std::move(values);
  return all;
}

std::string init(const InitOptions& options, const Monitor&) {
  return draft_text(Drafter(options.data).draft());
}

}  // namespace unsmear
