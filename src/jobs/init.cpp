#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "unsmear/base/json.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/events/four_vector.hpp"
#include "unsmear/jobs/bound_reader.hpp"
#include "unsmear/jobs/jobs.hpp"

namespace unsmear {
namespace {

constexpr std::size_t examined_events = 1000;
constexpr std::size_t most_active = 8;

bool has_any(const std::string& name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [lower = lower_case(name)](auto word) {
    return lower.find(word) != std::string::npos;
  });
}

bool sounds_like_truth(const std::string& name) {
  return has_any(name,
                 {"gen", "truth", "true", "parton", "particle", "lhe", "hard", "mc", "theta"});
}

double median(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  std::ranges::sort(values);
  return values.empty() ? NAN : values[values.size() / 2];
}

struct Entry {
  std::string name;
  std::string from;
  bool is_particle = false;
  bool is_list = false;
  bool active = true;
  std::string remark;
  std::vector<std::string> measures;
};

/// Guesses from the columns' names and the first events. The user has the last word.
class Draft {
 public:
  explicit Draft(const std::vector<std::string>& sources)
      : sources_(sources), reader_(sources, std::nullopt, {}) {
    const Schema& schema = reader_.reader().schema();
    const auto recognised = recognise_particles(schema);
    for (const auto& column : schema) {
      // A member such as Delphes' Jet.Area or Tower.Edges has four numbers, but is no particle.
      const auto owner = column.name.substr(0, column.name.find('.'));
      const bool is_member = owner != column.name &&
                             (!column.four_vectors ||
                              std::ranges::count(recognised, owner, &RecognisedParticle::name) > 0);
      if (!holds_particles(column) || is_member) continue;
      add_particles(column.name, quote_name(column.name), column.jagged || !column.four_vectors,
                    column.jagged ? 0 : column.shape[0]);
    }
    for (const auto& particle : recognised) {
      // A generator's record is there already as four-vectors.
      if (particle.name == "p" && reader_.reader().find("particles") != nullptr) continue;
      add_particles(particle.name,
                    particle.has_mass ? quote_name(particle.name) : particle.expression,
                    particle.is_list, 0);
    }
    const bool has_particles = !truth_.empty() || !reco_.empty();
    for (const auto& column : schema) {
      if (!column.jagged || lower_case(column.name) == "event.weight") {
        add_plain(column, has_particles);
      }
    }
    if (!has_particles) find_label();
    if (!has_particles && label_.empty() && truth_.empty() && reco_.size() > 1) {
      truth_.push_back(reco_.back());
      truth_.back().remark = "a guess: the names do not say which columns are the truth";
      reco_.pop_back();
    }
    examine();
  }

  [[nodiscard]] std::string text() const {
    std::string text = formatted(
        "# A draft. Check each guess, then: unsmear train CARD -o MODEL\ntask = "
        "\"{}\"\n\n[data]\nfiles = {}  # relative to this card\n",
        label_.empty() ? "unfold" : "tag", json_text(sources_));
    if (label_.empty())
      text += formatted("unit = \"{}\"  # of the momenta in the files\n", in_mev_ ? "MeV" : "GeV");
    text += weight_.empty() ? "# weight = \"COLUMN\"\n"
                            : formatted("weight = {}\n", json_text(weight_));
    if (!identifiers_.empty()) {
      text += formatted("keep = {}  # copied to the output\n", json_text(identifiers_));
    }
    if (!label_.empty()) return text + tagger_text();
    text += "\n# What to infer: single particles or plain columns.\n[truth]\n";
    if (truth_.empty()) {
      text +=
          "# This file seems to hold no truth, which an unfolding needs. To generate events like\n"
          "# these, set task = \"generate\" and move the entries of [reco] here.\n";
    }
    for (const auto& entry : truth_) text += line(entry);
    text +=
        "\n# What is observed: particles, collections or plain columns. `measures` names the truth "
        "particle\n"
        "# or resonance that an object is the detector's view of.\n[reco]\n";
    if (reco_.empty()) {
      text += "# This file seems to hold no reco objects; unsmear simulate can add a detector.\n";
    }
    for (const auto& entry : reco_) text += line(entry);
    return text + unmeasured_text() + examples_text();
  }

 private:
  static std::vector<std::string> active_particles(const std::vector<Entry>& side) {
    std::vector<std::string> names;
    for (const auto& entry : side) {
      if (entry.active && entry.is_particle) names.push_back(entry.name);
    }
    return names;
  }

  [[nodiscard]] std::string unmeasured_text() const {
    auto names = active_particles(truth_);
    for (const auto& entry : reco_) {
      for (const auto& name : entry.measures) std::erase(names, name);
    }
    if (names.empty() || active_particles(reco_).empty()) return "";
    return formatted(
        "# Nothing was found to measure {}. If an object does, add that to its `measures`.\n",
        join(names));
  }

  /// The optional tables, with entries in the draft's own names as comments.
  [[nodiscard]] std::string examples_text() const {
    const auto truth = active_particles(truth_), reco = active_particles(reco_);
    std::string resonance, observable, cut, slice;
    if (truth.size() > 1) {
      resonance = formatted("# R = [\"{}\", \"{}\"]\n", truth[0], truth[1]);
      observable = "# m_R = \"mass(R)\"\n";
    }
    if (!reco.empty()) {
      const bool is_list = std::ranges::find(reco_, reco[0], &Entry::name)->is_list;
      const auto particle = reco[0] + (is_list ? "[0]" : "");
      cut = formatted("# central = \"abs(eta({})) < 2.5\"\n", particle);
      slice = formatted("# hard = \"pt({}) > 60\"\n", particle);
    }
    return formatted(
        "\n# Naming the resonances makes their mass peaks come out right.\n[resonances]\n{}"
        "\n# Cuts on the reco event, with particles in GeV.\n[selection]\n{}"
        "\n# The report draws these truth observables, in each of these reco regions.\n"
        "[observables]\n{}\n[slices]\n{}",
        resonance, cut, observable, slice);
  }

  /// A table of plain columns with a class label is for a tagger.
  void find_label() {
    constexpr std::array names{"label", "labels", "is_signal", "issignal", "signal", "class"};
    const auto found = std::ranges::find_if(reco_, [&](const Entry& entry) {
      return std::ranges::count(names, lower_case(entry.name)) > 0;
    });
    if (found == reco_.end() || reco_.size() < 3) return;
    label_ = line({found->name, found->from});
    reco_.erase(found);
  }

  [[nodiscard]] std::string tagger_text() const {
    std::string text = "\n# 1 for signal and 0 for background.\n[truth]\n" + label_ +
                       "\n# The inputs, which real data must have too.\n[reco]\n";
    for (const auto& entry : reco_) text += line(entry);
    const auto mass = std::ranges::find_if(reco_, [](const Entry& entry) {
      const auto name = "_" + lower_case(entry.name) + "_";
      return entry.active && has_any(name, {"mass", "_m_", "_msd_", "_mjj_"});
    });
    text += "\n# The inputs whose shape in the background a cut must not change.\n[tagger]\n";
    text += mass != reco_.end() ? formatted("protect = [{}]\n", json_text(mass->name))
                                : "# protect = [\"NAME\"]\n";
    return text + formatted("\n# Cuts on the inputs.\n[selection]\n# window = \"50 < {} < 300\"\n",
                            mass != reco_.end() ? mass->name : "NAME");
  }

  static std::string line(const Entry& entry) {
    const auto measures =
        entry.measures.size() == 1 ? json_text(entry.measures[0]) : json_text(entry.measures);
    const auto value = entry.measures.empty() ? json_text(entry.from)
                                              : formatted("{{ from = {}, measures = {} }}",
                                                          json_text(entry.from), measures);
    return formatted("{}{} = {}{}{}\n", entry.active ? "" : "# ", entry.name, value,
                     entry.remark.empty() ? "" : "  # ", entry.remark);
  }

  void add(std::vector<Entry>& side, Entry entry) {
    std::ranges::replace_if(entry.name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    if (entry.name.empty() || std::isdigit(static_cast<unsigned char>(entry.name[0])) != 0) {
      entry.name.insert(0, "x");
    }
    while (!names_.insert(entry.name).second) entry.name += '_';
    entry.active = entry.active && std::cmp_less(std::ranges::count(side, true, &Entry::active),
                                                 entry.is_particle ? most_active : 50);
    side.push_back(std::move(entry));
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

  /// `length` is that of fixed lists, and otherwise 0.
  void add_particles(const std::string& name, const std::string& from, bool is_list,
                     std::size_t length) {
    const bool is_truth = sounds_like_truth(name);
    const bool is_usual = has_any(name, {"jet", "muon", "electron", "lep"}) &&
                          !has_any(name, {"fat", "sub", "soft", "ak8", "lowpt", "corr", "vis"});
    const auto prefix = name == "particles" ? "" : name;
    const auto id = first_column(prefix, {"_pdgId", ".PID", "id"}),
               status = first_column(prefix, {"_status", ".Status", "status"});
    if (!is_list) {
      add(is_truth ? truth_ : reco_, {name, from, true});
    } else if (!is_truth) {
      add(reco_, {name, from, true, true, is_usual || length > 0 || reco_.empty()});
    } else if (length > 0) {
      for (std::size_t i = 0; i < length; ++i) {
        add(truth_, {formatted("{}_{}", name, i), formatted("{}[{}]", from, i), true});
      }
    } else if (!id.empty() && !status.empty()) {
      const bool is_first = std::ranges::count(truth_, true, &Entry::active) == 0;
      for (const auto& [lepton, sign] : {std::pair{"lm", ""}, {"lp", "-"}}) {
        add(truth_, {lepton,
                     formatted("sort({0}[({1} == {3}11 or {1} == {3}13) and {2} == 1])[0]", from,
                               id, status, sign),
                     true, false, is_first, "an example: choose by PDG id and status"});
      }
    } else {
      add(truth_,
          {name + "_0", formatted("sort({})[0]", from), true, false, is_usual, "the hardest"});
    }
  }

  void add_plain(const ColumnInfo& column, bool has_particles) {
    const auto lower = lower_case(column.name);
    const bool is_integer =
        column.storage != Storage::float32 && column.storage != Storage::float64;
    const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::count(names, lower) > 0;
    };
    if (column.shape.empty() && is_one_of({"weight", "genweight", "eventweight", "event.weight",
                                           "event_weight", "mceventweight", "weight_mc"})) {
      if (weight_.empty()) weight_ = column.name;
    } else if (is_integer && is_one_of({"event", "run", "luminosityblock", "eventnumber",
                                        "runnumber", "event_id"})) {
      identifiers_.push_back(column.name);
    } else if (!has_particles) {
      add(sounds_like_truth(column.name) ? truth_ : reco_, {column.name, quote_name(column.name)});
    }
  }

  /// Finds the unit, and pairs each truth particle with a reco one that usually points its way.
  void examine() {
    struct Candidate {
      Entry* entry;
      std::size_t member;
      Expression expression;
    };
    std::vector<Candidate> truth, reco;
    for (auto& entry : truth_) {
      if (entry.active && entry.is_particle) {
        truth.push_back({&entry, 0, reader_.bind_as_stored(entry.name, entry.from)});
      }
    }
    for (auto& entry : reco_) {
      for (std::size_t i = 0;
           entry.active && entry.is_particle && i < (entry.is_list ? most_active : 1); ++i) {
        reco.push_back(
            {&entry, i,
             reader_.bind_as_stored(
                 entry.name, entry.is_list ? formatted("{}[{}]", entry.from, i) : entry.from)});
      }
    }
    in_mev_ = reader_.unit() == Unit::mev;
    if (reco.empty()) return;
    const Batch events = reader_.read(examined_events);
    const auto typical = [&](const char* function, std::vector<Expression> arguments) {
      return median(evaluate_numbers(Expression::call(function, std::move(arguments)), events));
    };
    if (!reader_.reader().unit()) in_mev_ = typical("pt", {reco[0].expression}) > 5000;
    for (const auto& candidate : reco) {
      if (truth.empty() || candidate.entry->measures.size() != candidate.member) continue;
      const auto distance = [&](const Candidate& other) {
        return std::fmin(typical("delta_r", {candidate.expression, other.expression}), 9);
      };
      const auto nearest = std::ranges::min_element(truth, {}, distance);
      if (distance(*nearest) > 0.4) continue;
      candidate.entry->measures.push_back(nearest->entry->name);
      truth.erase(nearest);
    }
  }

  std::vector<std::string> sources_;
  BoundReader reader_;
  std::vector<Entry> truth_, reco_;
  std::set<std::string> names_;
  std::vector<std::string> identifiers_;
  std::string weight_;
  std::string label_;  ///< Its line, in a tagger's card.
  bool in_mev_ = false;
};

}  // namespace

std::string init(const InitOptions& options, const Monitor&) { return Draft(options.data).text(); }

}  // namespace unsmear
