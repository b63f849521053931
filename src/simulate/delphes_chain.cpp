#include <ExRootAnalysis/ExRootConfReader.h>
#include <Pythia8/Event.h>
#include <TDatabasePDG.h>
#include <TFolder.h>
#include <TObjArray.h>
#include <TRandom.h>
#include <classes/DelphesClasses.h>
#include <classes/DelphesFactory.h>
#include <classes/DelphesModule.h>
#include <modules/SimpleCalorimeter.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/simulate/detector.hpp"

// Of the Tcl inside libDelphes, whose header is not installed.
extern "C" char* Tcl_SetVar(Tcl_Interp* interpreter, const char* name, const char* value,
                            int flags);

namespace unsmear {

// ExRootConfReader can change a parameter only by evaluating a script. Setting the variable needs
// its private interpreter, and an explicit instantiation may name a private member.
Tcl_Interp* interpreter_of(const ExRootConfReader& reader);
template <Tcl_Interp* ExRootConfReader::* member>
struct InterpreterAccess {
  friend Tcl_Interp* interpreter_of(const ExRootConfReader& reader) { return reader.*member; }
};
template struct InterpreterAccess<&ExRootConfReader::fTclInterp>;

std::vector<double>& track_fractions_of(SimpleCalorimeter& calorimeter);
template <std::vector<double> SimpleCalorimeter::* member>
struct TrackFractionsAccess {
  friend std::vector<double>& track_fractions_of(SimpleCalorimeter& calorimeter) {
    return calorimeter.*member;
  }
};
template struct TrackFractionsAccess<&SimpleCalorimeter::fTrackFractions>;

namespace {

constexpr std::string_view exported = "Export/";

struct KeyedRandom final : TRandom {
  using TRandom::Rndm;
  double Rndm() override { return random.uniform(); }
  void RndmArray(int count, float* into) override {
    std::generate_n(into, count, [&] { return static_cast<float>(Rndm()); });
  }
  void RndmArray(int count, double* into) override {
    std::generate_n(into, count, [&] { return Rndm(); });
  }

  Random random{0};
};

/// Modules look up their inputs here, which reveals how they depend on each other, also through
/// inputs that the card leaves at their defaults.
struct WatchedFolder final : TFolder {
  WatchedFolder() : TFolder("Delphes", "") {}

  using TFolder::FindObject;
  TObject* FindObject(const char* path) const override {
    const std::string_view name = path;
    if (name.starts_with(exported)) imports.emplace_back(name.substr(exported.size()));
    return TFolder::FindObject(path);
  }

  mutable std::vector<std::string> imports;
};

/// What it takes to fill an array.
struct Needs {
  void add(const Needs& more) {
    modules.insert(more.modules.begin(), more.modules.end());
    whole_record = whole_record || more.whole_record;
  }

  std::set<std::size_t> modules;  ///< By their places in the execution path.
  bool whole_record = false;      ///< Not only the stable particles.
};

struct ExportedArray {
  const TObjArray* candidates = nullptr;
  Needs needs;
};

TLorentzVector lorentz(const Pythia8::Vec4& p) { return {p.px(), p.py(), p.pz(), p.e()}; }

}  // namespace

struct DelphesChain::State {
  void read_card(const Simulation& simulation);
  void add_module(const std::string& name, const std::string& type);
  TObjArray* add_input(const std::string& name, bool needs_whole_record);
  [[nodiscard]] bool reaches_detector(const Pythia8::Particle& particle) const;

  std::string card_path;  ///< The reader keeps pointing into it.
  ExRootConfReader card;
  KeyedRandom engine;
  WatchedFolder folder;
  DelphesFactory factory;
  DelphesModule source;
  TObjArray *all = nullptr, *stable = nullptr, *partons = nullptr;
  std::vector<ExRootTask*> modules;
  std::map<std::string, ExportedArray> arrays;
  std::map<std::string, Branch> branches;
  double eta_max = 0;
  std::set<int> with_energy_fraction;  ///< The PDG codes that the card's calorimeters list.
  Needs in_use;
};

void DelphesChain::State::read_card(const Simulation& simulation) {
  card_path = simulation.delphes_card.string();
  card.ReadFile(card_path.c_str());
  for (const auto& [name, value] : simulation.delphes) {
    constexpr int global_only = 1;
    if (card.GetString(name.c_str(), nullptr) == nullptr ||
        Tcl_SetVar(interpreter_of(card), name.c_str(), value.c_str(), global_only) == nullptr) {
      throw InputError("it sets no parameter '{:.80}', so [delphes] cannot change it", name);
    }
  }
}

void DelphesChain::State::add_module(const std::string& name, const std::string& type) {
  if (type == "TreeWriter") {
    auto list = card.GetParam((name + "::Branch").c_str());
    for (int i = 0; i + 2 < list.GetSize(); i += 3) {
      branches[list[i + 1].GetString()] = {list[i].GetString(), list[i + 2].GetString()};
    }
    return;
  }
  // They read a file or run a Pythia of their own, whose state forked workers would share.
  if (type.starts_with("PileUpMerger")) throw InputError("pile-up is not supported");

  Needs needs{{modules.size()}};
  folder.imports.clear();
  modules.emplace_back(source.NewTask(type.c_str(), name.c_str()))->Init();
  for (const auto& input : folder.imports) {
    if (const auto found = arrays.find(input); found != arrays.end())
      needs.add(found->second.needs);
  }
  if (type == "SimpleCalorimeter") {
    // Delphes 3.5.1 indexes this list of the tracks with the numbers of the particles, and crashes
    // if its first event has no track. The values matter only for pile-up, but the memory must
    // exist.
    track_fractions_of(*static_cast<SimpleCalorimeter*>(modules.back())).resize(1 << 16);
  }
  auto fractions = card.GetParam((name + "::EnergyFraction").c_str());
  for (int i = 0; i < fractions.GetSize(); i += 2)
    with_energy_fraction.insert(fractions[i].GetInt());

  const auto path = std::string(exported) + name;
  const auto* outputs = dynamic_cast<TFolder*>(folder.FindObject(path.c_str()));
  if (outputs == nullptr) {
    // It changes the objects of other modules in place: a tagger sets a jet's tags, and a tau
    // tagger also its charge. Any later module may read or copy those, so it always runs.
    in_use.add(needs);
    return;
  }
  for (const auto* output : *outputs->GetListOfFolders()) {
    arrays[name + "/" + output->GetName()] = {dynamic_cast<const TObjArray*>(output), needs};
  }
}

TObjArray* DelphesChain::State::add_input(const std::string& name, bool needs_whole_record) {
  TObjArray* array = source.ExportArray(name.c_str());
  arrays["Delphes/" + name] = {array, {.whole_record = needs_whole_record}};
  return array;
}

bool DelphesChain::State::reaches_detector(const Pythia8::Particle& particle) const {
  const FourVector p{particle.e(), particle.px(), particle.py(), particle.pz()};
  if (!(std::abs(p.eta()) < eta_max)) return false;
  // A calorimeter takes every code that it does not list for a hadron. Delphes's own readers
  // therefore drop what ROOT's table lacks, such as a graviton.
  if (TDatabasePDG::Instance()->GetParticle(particle.id()) == nullptr) return false;
  // The table does have the gravitino and the sneutrinos, and it has technicolour particles under
  // the codes from 51 on, which now stand for dark matter. None of them may make a jet.
  const int kind = particle.idAbs();
  return particle.isVisible() || kind <= 50 || with_energy_fraction.contains(kind);
}

DelphesChain::DelphesChain(const Simulation& simulation) : state_(new State) {
  State& s = *state_;
  gRandom = &s.engine;
  s.eta_max = simulation.eta_max;
  s.folder.Add(&s.factory);
  s.source.SetName("Delphes");
  s.source.SetFolder(&s.folder);
  s.source.SetConfReader(&s.card);
  s.all = s.add_input("allParticles", true);
  s.stable = s.add_input("stableParticles", false);
  s.partons = s.add_input("partons", true);
  try {
    s.read_card(simulation);
    auto path = s.card.GetParam("::ExecutionPath");
    if (path.GetSize() == 0) throw InputError("it has no ExecutionPath");
    for (int i = 0; i < path.GetSize(); ++i) {
      const std::string name = path[i].GetString();
      const auto found = s.card.GetModules()->find(name.c_str());
      if (found == s.card.GetModules()->end()) {
        throw InputError("its ExecutionPath has the unknown module '{}'", name);
      }
      s.add_module(name, found->second.Data());
    }
  } catch (const std::runtime_error& error) {
    std::string cause = error.what();
    std::ranges::replace(cause, '\n', ' ');
    throw InputError("the Delphes card '{}': {:.300}", simulation.delphes_card.filename().string(),
                     cause);
  }
  // ROOT loads the class's dictionary at its first use, which every fork would repeat.
  s.factory.NewCandidate()->GetCandidates();
  // Its table of particles is read at the first use too. Without it, nothing would be measured.
  if (TDatabasePDG::Instance()->GetParticle(211) == nullptr) {
    throw std::runtime_error("ROOT cannot read its table of particles, pdg_table.txt");
  }
}

std::map<std::string, DelphesChain::Branch> DelphesChain::lists() const {
  std::map<std::string, Branch> all;
  for (const auto& array : std::views::keys(state_->arrays)) {
    all[std::string(array).replace(array.find('/'), 1, ".")] = {array};
    for (const auto& [name, branch] : state_->branches) {
      if (branch.array == array) all[name] = branch;
    }
  }
  return all;
}

const TObjArray& DelphesChain::use(const std::string& name) {
  const auto& [candidates, needs] = state_->arrays.at(name);
  state_->in_use.add(needs);
  return *candidates;
}

void DelphesChain::process(const Pythia8::Event& record, Random random) {
  State& s = *state_;
  s.factory.Clear();
  // Pythia's entry 0 stands for the whole event. Delphes has none, so its positions are one lower.
  for (int i = 1; i < record.size(); ++i) {
    const Pythia8::Particle& particle = record[i];
    const bool is_seen = particle.isFinal() && s.reaches_detector(particle);
    if (!is_seen && !s.in_use.whole_record) continue;
    Candidate* candidate = s.factory.NewCandidate();
    candidate->PID = particle.id();
    candidate->Status = particle.statusHepMC();
    candidate->M1 = particle.mother1() - 1;
    candidate->M2 = particle.mother2() - 1;
    candidate->D1 = particle.daughter1() - 1;
    candidate->D2 = particle.daughter2() - 1;
    candidate->Charge = particle.chargeType() / 3;
    candidate->Mass = static_cast<float>(particle.m());
    candidate->Momentum = lorentz(particle.p());
    candidate->Position = lorentz(particle.vProd());
    candidate->DecayPosition = lorentz(particle.vDec());
    s.all->Add(candidate);
    if (is_seen) s.stable->Add(candidate);
    const int kind = particle.idAbs();
    if (!particle.isFinal() && (kind <= 5 || kind == 21 || kind == 15)) s.partons->Add(candidate);
  }
  for (const auto i : s.in_use.modules) {
    s.engine.random = random.keyed(i);
    s.modules[i]->Process();
  }
}

}  // namespace unsmear
