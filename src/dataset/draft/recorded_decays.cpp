#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/format.hpp"
#include "unsmear/base/identifier.hpp"
#include "unsmear/dataset/draft/guesses.hpp"

namespace unsmear {
namespace {

/// What holds in this share of the events is taken for the process.
constexpr double usually = 0.8;

/// Returns whether a PDG code is that of a heavy quark or boson, or of a new particle.
bool is_heavy(int id) {
  const int size = std::abs(id);
  return (size >= 6 && size <= 8) || (size >= 23 && size <= 80) ||
         (size >= 1'000'000 && size < 7'000'000);
}

bool is_neutral_boson(int id) { return (id >= 21 && id <= 23) || id == 25; }

/// Says whether a decay and its charge conjugate count apart, or as one. In a W + jets sample each
/// is in only half of the events.
enum class Charges { apart, either };

/// Returns a name that is the same for the light quarks, for e and μ, and for the neutrinos.
std::string name_of(int id, Charges charges) {
  static const std::map<int, std::string> stems{
      {1, "q"},  {2, "q"},      {3, "q"},  {4, "q"},   {5, "b"},    {6, "t"},
      {11, "l"}, {12, "nu"},    {13, "l"}, {14, "nu"}, {15, "tau"}, {16, "nu"},
      {21, "g"}, {22, "gamma"}, {23, "Z"}, {24, "W"},  {25, "H"}};
  const auto found = stems.find(std::abs(id));
  auto stem = found != stems.end() ? found->second : formatted("X{}", std::abs(id));
  if (charges == Charges::either) return stem;
  if (stem == "W") return id > 0 ? "Wp" : "Wm";
  if (stem == "l" || stem == "tau") return stem + (id > 0 ? "m" : "p");
  return id > 0 ? stem : stem + "bar";
}

/// The products of one kind in a mother's decay. Their flavour may differ between events, so the
/// quarks and leptons are one kind, with the code 1, and their antiparticles another.
struct Products {
  [[nodiscard]] bool usually_are(int count) const {
    return static_cast<double>(std::ranges::count(counts, count)) >=
           usually * static_cast<double>(counts.size());
  }

  std::vector<int> counts;  ///< For each event.
  std::map<std::string, double> names;
};

/// The products by their mother's code, and then by their kind.
using Decays = std::map<int, std::map<int, Products>>;

/// Returns the decays that have the same two or three kinds of products in most events.
Decays usual_decays(const Column& ids, const Column& mothers, Charges charges) {
  Decays decays;
  for (std::size_t event = 0; event < ids.events(); ++event) {
    for (std::size_t item = ids.first(event); item < ids.first(event + 1); ++item) {
      if (!(std::abs(ids.values[item]) + std::abs(mothers.values[item]) < 1e9)) continue;
      auto id = static_cast<int>(ids.values[item]), mother = static_cast<int>(mothers.values[item]);
      if (charges == Charges::either && mother < 0) {
        mother = -mother;
        id = is_neutral_boson(id) ? id : -id;
      }
      // A record holds a copy of a particle after each recoil.
      if (!is_heavy(mother) || id == mother) continue;
      auto& products = decays[mother][std::abs(id) < 17 && !is_heavy(id) ? (id > 0 ? 1 : -1) : id];
      products.counts.resize(ids.events());
      ++products.counts[event];
      ++products.names[name_of(id, charges)];
    }
  }
  for (auto& [mother, kinds] : decays) {
    // Gluons and photons are radiation, unless they come as a pair and alone.
    const auto is_massless_boson = [](int kind) { return kind == 21 || kind == 22; };
    // A decay would lack products where one kind occurs twice, as with b ν or in a pair of Z.
    if (std::ranges::any_of(kinds, [&](const auto& own) {
          return !is_massless_boson(own.first) && own.second.usually_are(2);
        })) {
      kinds.clear();
    }
    std::erase_if(kinds, [&](const auto& own) {
      return !own.second.usually_are(is_massless_boson(own.first) ? 2 : 1);
    });
    if (kinds.size() > 1)
      std::erase_if(kinds, [&](const auto& own) { return is_massless_boson(own.first); });
    if (kinds.size() == 1 && !is_massless_boson(kinds.begin()->first)) kinds.clear();
  }
  std::erase_if(decays, [](const auto& own) { return own.second.empty(); });
  return decays;
}

struct ChainWriter {
  /// Returns the expression for the list of a mother's products of one kind.
  [[nodiscard]] std::string products_of(int mother, int kind) const {
    const bool is_either = charges == Charges::either;
    const auto mothers = is_either ? formatted("abs({})", record.mother_id) : record.mother_id;
    const auto id = is_either && !is_neutral_boson(kind)
                        ? formatted("{} * {} / {}", record.id, record.mother_id, mother)
                        : record.id;
    // A quark's own copies have the same mother as its products.
    const int heaviest = std::abs(mother) < 9 ? 5 : 16;
    return formatted("{}[{} == {} and {}]", record.particles, mothers, mother,
                     kind == 1    ? formatted("1 <= {} <= {}", id, heaviest)
                     : kind == -1 ? formatted("-{} <= {} <= -1", heaviest, id)
                                  : formatted("{} == {}", id, kind));
  }

  void add_all() {
    const auto is_outermost = [&](const auto& decay) {
      return std::ranges::none_of(
          decays, [&](const auto& other) { return other.second.contains(decay.first); });
    };
    while (!decays.empty()) {
      const auto next = std::ranges::find_if(decays, is_outermost);
      add((next != decays.end() ? next : decays.begin())->first);
    }
  }

  /// Adds a decay with those within it, and returns its name.
  std::string add(int mother) {
    const auto kinds = std::move(decays.extract(mother).mapped());
    std::vector<std::string> daughters;
    for (const auto& [kind, products] : kinds) {
      if (decays.contains(kind)) {
        daughters.push_back(add(kind));
        continue;
      }
      const auto list = products_of(mother, kind);
      const auto [name, count] =
          *std::ranges::max_element(products.names, {}, [](const auto& own) { return own.second; });
      const bool is_mixed =
          count < usually * std::reduce(products.counts.begin(), products.counts.end());
      for (std::size_t i = 0; i < (kinds.size() == 1 ? 2 : 1); ++i) {
        daughters.push_back(draft.new_name(!is_mixed ? name : kind > 0 ? "f" : "fbar"));
        draft.truth.push_back(
            {daughters.back(),
             kinds.size() == 1 ? formatted("sort({})[{}]", list, i) : list + "[0]", true, false,
             true, is_mixed ? "its kind varies; select one decay channel" : ""});
        draft.truth.back().is_neutrino = !is_mixed && name.starts_with("nu");
      }
    }
    return draft.resonances.emplace_back(draft.new_name(name_of(mother, charges)), daughters).name;
  }

  const RecordColumns& record;
  Charges charges;
  Decays decays;
  CardDraft& draft;
};

}  // namespace

bool add_recorded_decays(const EventSources& sources, RecordColumns record, CardDraft& draft) {
  const auto lists = first_values(sources, draft, std::array{record.id, record.mother_id});
  auto apart = usual_decays(lists[0], lists[1], Charges::apart),
       either = usual_decays(lists[0], lists[1], Charges::either);
  std::erase_if(either, [&](const auto& own) {
    return apart.contains(own.first) || apart.contains(-own.first);
  });
  if (apart.empty() && either.empty()) return false;
  if (!is_identifier(record.mother_id)) {
    draft.definitions.push_back({draft.new_name("mother_id"), record.mother_id});
    record.mother_id = draft.definitions.back().name;
  }
  ChainWriter{record, Charges::apart, std::move(apart), draft}.add_all();
  ChainWriter{record, Charges::either, std::move(either), draft}.add_all();
  return true;
}

}  // namespace unsmear
