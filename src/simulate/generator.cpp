#include "unsmear/simulate/generator.hpp"

#include <Pythia8/Pythia.h>

#include <cstdlib>
#include <optional>
#include <sstream>

#include "unsmear/base/environment.hpp"
#include "unsmear/base/errors.hpp"
#include "unsmear/base/real_numbers.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/io/source.hpp"
#include "unsmear/io/text/lhe_text.hpp"
#include "unsmear/physics/colour_flow.hpp"
#include "unsmear/simulate/drawn_feed.hpp"
#include "unsmear/simulate/lhe_cross_section.hpp"

namespace unsmear {
namespace {

using Pythia8::Particle;

constexpr double pb_in_mb = 1e9;

/// Pythia's own engine has only 9e8 seeds, so that chunks of different runs would share some.
struct KeyedEngine final : Pythia8::RndmEngine {
  double flat() override { return random.uniform(); }

  Random random{0};
};

struct Veto final : Pythia8::UserHooks {
  bool canVetoProcessLevel() override { return true; }
  bool doVetoProcessLevel(Pythia8::Event&) override {
    vetoed = keep && !keep();
    return vetoed;
  }

  std::function<bool()> keep;
  bool vetoed = false;
};

/// Sherpa may write no colours, without which Pythia refuses an event. This fills them in where the
/// flavours allow only one flow.
struct ColouringLheReader final : Pythia8::LHAupLHEF {
  using LHAupLHEF::LHAupLHEF;

  bool setEvent(int) override {
    if (!setNewEventLHEF()) return false;
    // Entry 0 is empty.
    const auto entries = std::span(particlesSave).subspan(1);
    std::vector<int> pdg;
    for (const auto& entry : entries) {
      const bool is_external = entry.statusPart == (pdg.size() < 2 ? -1 : 1);
      if (!is_external || entry.col1Part != 0 || entry.col2Part != 0) return setOldEventLHEF();
      pdg.push_back(entry.idPart);
    }
    const auto tags = colour_flow(pdg);
    for (std::size_t i = 0; i < tags.size() / 2; ++i) {
      entries[i].col1Part = tags[2 * i];
      entries[i].col2Part = tags[2 * i + 1];
    }
    return setOldEventLHEF();
  }
};

/// Pythia sees one event at a time, so that it cannot pass over one uncounted. Workers get their
/// events in memory, since forked processes would share one position in an open file.
struct LheFeed {
  explicit LheFeed(std::filesystem::path name)
      : path(std::move(name)), file(io::reading({path}, [&] { return io::LheText(path, &text); })) {
    text += with_c_exponents(file.init());
    header.str(text);
    stream.str(text);
  }

  /// Reads only forwards.
  void load(std::size_t first, std::size_t count) {
    for (events.clear(); events.size() < count; ++events_read) {
      const auto event = file.next_event();
      if (!event) throw InputError("the LHE file ends after {} events", events_read);
      if (events_read >= first) events.push_back(with_c_exponents(*event));
    }
  }

  [[nodiscard]] LheInit init() const {
    LheInit block{reader->strategy()};
    for (int i = 0; i < reader->sizeProc(); ++i) {
      block.processes.push_back({reader->xSec(i), reader->xErr(i)});
    }
    return block;
  }

  std::filesystem::path path;
  std::string text;  ///< The file up to the end of its <init> block.
  io::LheText file;
  std::istringstream header, stream;
  std::vector<std::string> events;
  std::size_t events_read = 0, used = 0;
  double weights = 0, squared_weights = 0;
  std::optional<CrossSection> of_whole_file;
  std::shared_ptr<Pythia8::LHAupLHEF> reader;
};

/// Returns the status as in LHE: −1 for incoming, 2 for decayed and 1 for outgoing particles.
int hard_status(const Particle& particle) {
  if (particle.isFinal()) return 1;
  return particle.statusAbs() == 21 ? -1 : 2;
}

/// Returns a particle of the hard process with the recoil of the radiation. One that comes straight
/// from the collision is its last copy in the whole event. Its decay products take the one pure
/// boost that leads there, as they do in Pythia before they radiate. Two boosts through the rest
/// frame would also rotate them, by several GeV in a top's decay.
Pythia8::Vec4 recoiled(const Particle& particle, const Pythia8::Pythia& pythia) {
  const Particle* outermost = &particle;
  while (pythia.process[outermost->mother1()].statusAbs() == 22)
    outermost = &pythia.process[outermost->mother1()];
  if (hard_status(particle) < 0) return particle.p();
  for (int i = 1; i < pythia.event.size(); ++i) {
    const Particle& copy = pythia.event[i];
    if (copy.id() != outermost->id() || copy.statusAbs() != outermost->statusAbs() ||
        (copy.p() - outermost->p()).pAbs() > 1e-6 * copy.e()) {
      continue;
    }
    const auto last = pythia.event[copy.iBotCopyId()].p();
    if (outermost == &particle) return last;
    // The boost is a pure one in the rest frame of the beams.
    const auto beams = pythia.event[1].p() + pythia.event[2].p();
    auto from = outermost->p(), to = last, p = particle.p();
    for (auto* own : {&from, &to, &p}) own->bstback(beams);
    Pythia8::RotBstMatrix recoil;
    recoil.bst(from, to);
    p.rotbst(recoil);
    p.bst(beams);
    return p;
  }
  return {};
}

/// Pythia counts a vetoed event as lost cross section: each process has σ = σ₀ a / s, where a of s
/// events were accepted, and its error includes the binomial term (s − a) / (a s). This undoes
/// both. Processes with no accepted event yet enter by their share of the events.
CrossSection before_vetoes(const Pythia8::Info& info) {
  double sum = 0, variance = 0, covered = 0;
  for (const int code : const_cast<Pythia8::Info&>(info).codesHard()) {
    const auto a = static_cast<double>(info.nAccepted(code));
    const auto s = static_cast<double>(info.nSelected(code));
    if (a == 0 || info.sigmaGen(code) == 0) continue;
    const double value = pb_in_mb * info.sigmaGen(code) * s / a;
    const double relative = info.sigmaErr(code) / info.sigmaGen(code);
    sum += value;
    variance += value * value * std::max(0.0, relative * relative - (s - a) / (a * s));
    covered += s;
  }
  if (covered == 0) return {};
  const double scale = static_cast<double>(info.nSelected()) / covered;
  return {sum * scale, std::sqrt(variance) * scale};
}

std::string data_folder() {
  // The variable would take precedence, and may belong to another release.
  ::unsetenv("PYTHIA8DATA");
  return in_environment(UNSMEAR_PYTHIA_DATA);
}

std::vector<std::string> pythia_sources() {
  std::vector<std::string> all{"process", "record.last", "hard.recoiled"};
  for (const std::string list : {"hard", "stable", "record"}) {
    for (const char* field : {"", ".pid", ".charge", ".status", ".mother"}) {
      all.push_back(list + field);
    }
  }
  return all;
}

/// Pythia would pass over these in silence.
void refuse_beams(const Simulation& simulation) {
  constexpr std::array keys{"beams:ecm", "beams:ida", "beams:idb",
                            "beams:ea",  "beams:eb",  "beams:frametype"};
  for (const auto& [key, value] : simulation.pythia) {
    if (std::ranges::count(keys, lower_case(key)) == 0) continue;
    throw InputError("pythia.{}: {}", key,
                     simulation.drawn ? "a matrix element's beams are protons at theory.energy"
                                      : "the LHE file fixes the beams");
  }
}

}  // namespace

struct Generator::State {
  [[nodiscard]] bool is_drawn(const std::string& source) const {
    return drawn && std::ranges::count(drawn->sources(), source) > 0;
  }

  std::optional<LheFeed> lhe;
  std::shared_ptr<DrawnFeed> drawn;
  std::vector<std::string> sources = pythia_sources();
  Pythia8::Pythia pythia{data_folder(), false};
  std::shared_ptr<KeyedEngine> engine = std::make_shared<KeyedEngine>();
  std::shared_ptr<Veto> veto = std::make_shared<Veto>();
  bool beams_are_equal = false;
  CrossSection estimate;
};

Generator::Generator(const Simulation& simulation) : state_(std::make_unique<State>()) {
  auto& pythia = state_->pythia;
  pythia.readString("Print:quiet = on");
  if (simulation.drawn) {
    // By default the showers start at the event's scale only if a light parton or a photon goes
    // out, and otherwise at the kinematic limit.
    for (const char* shower : {"SpaceShower", "TimeShower", "Vincia"}) {
      pythia.settings.mode(formatted("{}:pTmaxMatch", shower), 1);
    }
  }
  for (const auto& [key, value] : simulation.pythia) {
    in_context(formatted("pythia.{:.80}", key), [&] { apply_pythia_setting(key, value, pythia); });
  }
  pythia.settings.flag("Check:abortIfVeto", true);
  pythia.setRndmEnginePtr(state_->engine);
  pythia.setUserHooksPtr(state_->veto);
  if (simulation.lhe.empty() && !simulation.drawn) return;

  // Pythia would mix its own processes in.
  if (pythia.settings.hasHardProc() || pythia.flag("SoftQCD:all")) {
    throw InputError("the card has {}, but also turns on one of Pythia's processes",
                     simulation.drawn ? "a matrix element" : "an LHE file");
  }
  pythia.settings.mode("Beams:frameType", 5);
  refuse_beams(simulation);
  if (simulation.drawn) {
    state_->drawn = std::make_shared<DrawnFeed>(*simulation.drawn, simulation.plugin);
    std::ranges::copy(state_->drawn->sources(), std::back_inserter(state_->sources));
    pythia.setLHAupPtr(state_->drawn);
    return;
  }
  auto& lhe = state_->lhe.emplace(simulation.lhe);
  lhe.reader = std::make_shared<ColouringLheReader>(
      const_cast<Pythia8::Info*>(&pythia.info), &lhe.stream, &lhe.header,
      pythia.flag("Beams:readLHEFheaders"), pythia.flag("Beams:setProductionScalesFromLHEF"));
  pythia.setLHAupPtr(lhe.reader);
}

Generator::~Generator() = default;

void Generator::initialise() {
  auto& pythia = state_->pythia;
  auto& lhe = state_->lhe;
  if (state_->drawn) state_->drawn->initialise();
  if (!pythia.init()) throw InputError("Pythia cannot start: {}", complaint());
  if (lhe && std::abs(lhe->reader->strategy()) < 3) {
    throw InputError("the LHE file has IDWTUP = {}, which asks for unweighting; ±3 and ±4 work",
                     lhe->reader->strategy());
  }
  if (lhe) lhe->of_whole_file = cross_section_of_file(lhe->path, lhe->init());
  state_->beams_are_equal = !pythia.flag("Beams:allowMomentumSpread") &&
                            (lhe ? lhe->reader->eBeamA() == lhe->reader->eBeamB()
                                 : state_->drawn || pythia.mode("Beams:frameType") == 1);
}

void Generator::load(std::size_t first, std::size_t count) {
  if (state_->lhe) state_->lhe->load(first, count);
}

Generator::Outcome Generator::next(Random random, const std::function<bool()>& keep) {
  auto& lhe = state_->lhe;
  if (lhe) {
    lhe->stream.clear();
    lhe->stream.str(lhe->events.at(lhe->used++));
  }
  if (state_->drawn) state_->drawn->draw(random.keyed(0));
  state_->engine->random = random;
  state_->veto->keep = state_->beams_are_equal ? keep : nullptr;
  state_->veto->vetoed = false;
  const bool complete = state_->pythia.next();
  if (lhe) {
    lhe->weights += weight();
    lhe->squared_weights += weight() * weight();
  } else if (state_->drawn) {
    state_->estimate = state_->drawn->cross_section();
  } else if (complete) {
    // Only now are Pythia's counts and its estimate of the same events.
    state_->estimate = before_vetoes(state_->pythia.info);
  }
  if (complete) return Outcome::complete;
  return state_->veto->vetoed ? Outcome::vetoed : Outcome::abandoned;
}

double Generator::weight() const {
  if (state_->drawn) return 1;
  // Pythia would make it ±1 in a file that calls itself unweighted, also where that is untrue.
  return state_->lhe ? state_->lhe->reader->weight() : state_->pythia.info.weight();
}

double Generator::excess() const { return state_->drawn ? state_->drawn->excess() : 0; }

double Generator::stated_error() const {
  const auto& lhe = state_->lhe;
  if (!lhe) return 0;
  if (lhe->of_whole_file) return lhe->of_whole_file->error;
  return lhe->init().stated_cross_section().value_or(CrossSection()).error;
}

CrossSection Generator::cross_section() const {
  const auto& lhe = state_->lhe;
  if (!lhe) return state_->estimate;
  if (lhe->of_whole_file) return {lhe->of_whole_file->value, 0};
  return mean_weight(lhe->weights, lhe->squared_weights, static_cast<double>(lhe->used));
}

std::string Generator::complaint() const {
  // Aborts are listed first, but only name the part that failed. The errors give the cause.
  std::string text = "it gives no reason";
  for (const auto& [message, count] : state_->pythia.logger) {
    if (message.starts_with("Error")) return message;
    if (message.starts_with("Abort")) text = message;
  }
  return text;
}

const std::vector<std::string>& Generator::sources() const { return state_->sources; }

bool Generator::is_known_before_shower(const std::string& source) const {
  if (source == "hard.recoiled") return false;
  return source == "process" || source == "hard" || source.starts_with("hard.") ||
         state_->is_drawn(source);
}

Column Generator::column(const std::string& source) const {
  if (state_->is_drawn(source)) return state_->drawn->column(source);
  const auto& pythia = state_->pythia;
  if (source == "process") {
    const int code = state_->lhe ? state_->lhe->reader->idProcess() : pythia.info.code();
    return {.values = {static_cast<double>(code)}};
  }
  const bool is_hard = source.starts_with("hard"), only_stable = source.starts_with("stable");
  const auto& record = is_hard ? pythia.process : pythia.event;
  Column column;
  const auto fill = [&](const auto& field) {
    constexpr bool is_vector = std::is_same_v<decltype(field(Particle())), Pythia8::Vec4>;
    column.width = is_vector ? 4 : 1;
    for (int i = 1; i < record.size(); ++i) {
      const Particle& particle = record[i];
      if (only_stable ? !particle.isFinal() : is_hard && particle.statusAbs() < 20) continue;
      const auto value = field(particle);
      if constexpr (is_vector) {
        column.values.insert(column.values.end(), {value.e(), value.px(), value.py(), value.pz()});
      } else {
        column.values.push_back(value);
      }
    }
  };
  if (source.ends_with(".pid")) {
    fill([](const Particle& p) { return p.id(); });
  } else if (source.ends_with(".charge")) {
    fill([](const Particle& p) { return p.charge(); });
  } else if (source.ends_with(".status")) {
    fill([&](const Particle& p) { return is_hard ? hard_status(p) : p.status(); });
  } else if (source.ends_with(".mother")) {
    fill([&](const Particle& p) { return p.mother1() > 0 ? record[p.mother1()].id() : 0; });
  } else if (source.ends_with(".recoiled")) {
    fill([&](const Particle& p) { return recoiled(p, pythia); });
  } else if (source.ends_with(".last")) {
    fill([&](const Particle& p) { return record[p.iBotCopyId()].p(); });
  } else {
    fill([](const Particle& p) { return p.p(); });
  }
  column.offsets = {0, column.items()};
  return column;
}

const Pythia8::Event& Generator::record() const { return state_->pythia.event; }

}  // namespace unsmear
