#include "unsmear/simulate/delphes_chain.hpp"

#include <ExRootAnalysis/ExRootConfReader.h>
#include <TFolder.h>
#include <TObjArray.h>
#include <TRandom.h>
#include <classes/DelphesClasses.h>
#include <classes/DelphesFactory.h>
#include <classes/DelphesModule.h>

#include <algorithm>
#include <set>

#include "unsmear/base/errors.hpp"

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

struct Module {
  std::string name;
  ExRootTask* task = nullptr;
  std::set<std::size_t> needs;  ///< Itself and all modules upstream.
  bool reads_whole_record = false;
  bool has_run = false;
};

TLorentzVector lorentz(const FourVector& p) { return {p.px, p.py, p.pz, p.e}; }

}  // namespace

struct DelphesChain::State {
  void read_card(const Simulation& simulation);
  void add_module(const std::string& name, const std::string& type);

  std::string card_path;  ///< The reader keeps pointing into it.
  ExRootConfReader card;
  KeyedRandom engine;
  WatchedFolder folder;
  DelphesFactory factory;
  DelphesModule source;
  TObjArray *all = nullptr, *stable = nullptr, *partons = nullptr;
  std::vector<Module> modules;
  std::map<std::string, Array> arrays;
  std::map<std::string, Branch> branches;
  double eta_max = 0;
  bool needs_whole_record = false;
  Random event_random{0};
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

  Module module{name, source.NewTask(type.c_str(), name.c_str()), {modules.size()}};
  folder.imports.clear();
  module.task->Init();
  for (const auto& input : folder.imports) {
    if (const auto found = arrays.find(input); found != arrays.end()) {
      module.needs.insert(found->second.modules.begin(), found->second.modules.end());
    }
    if (input == "Delphes/allParticles" || input == "Delphes/partons") {
      module.reads_whole_record = true;
    }
  }
  const auto path = std::string(exported) + name;
  if (const auto* outputs = dynamic_cast<TFolder*>(folder.FindObject(path.c_str()))) {
    for (const auto* output : *outputs->GetListOfFolders()) {
      arrays[name + "/" + output->GetName()] = {dynamic_cast<const TObjArray*>(output),
                                                {module.needs.begin(), module.needs.end()}};
    }
  }
  modules.push_back(std::move(module));
}

DelphesChain::DelphesChain(const Simulation& simulation) : state_(new State) {
  State& s = *state_;
  gRandom = &s.engine;
  s.eta_max = simulation.eta_max;
  s.folder.Add(&s.factory);
  s.source.SetName("Delphes");
  s.source.SetFolder(&s.folder);
  s.source.SetConfReader(&s.card);
  s.all = s.source.ExportArray("allParticles");
  s.stable = s.source.ExportArray("stableParticles");
  s.partons = s.source.ExportArray("partons");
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
}

const std::map<std::string, DelphesChain::Branch>& DelphesChain::branches() const {
  return state_->branches;
}

std::vector<std::string> DelphesChain::array_names() const {
  std::vector<std::string> names;
  names.reserve(state_->arrays.size());
  for (const auto& [name, array] : state_->arrays) names.push_back(name);
  return names;
}

DelphesChain::Array DelphesChain::use(const std::string& name, bool with_tags) {
  Array array = state_->arrays.at(name);
  if (with_tags) {
    array.modules.clear();
    for (std::size_t i = 0; i < state_->modules.size(); ++i) array.modules.push_back(i);
  }
  for (const auto i : array.modules) {
    if (state_->modules[i].reads_whole_record) state_->needs_whole_record = true;
  }
  return array;
}

bool DelphesChain::needs_whole_record() const { return state_->needs_whole_record; }

void DelphesChain::begin_event(std::span<const RecordEntry> record, Random random) {
  State& s = *state_;
  s.factory.Clear();
  s.event_random = random;
  for (auto& module : s.modules) module.has_run = false;
  for (const auto& entry : record) {
    const bool is_seen = entry.status == 1 && std::abs(entry.momentum.eta()) < s.eta_max;
    if (!is_seen && !s.needs_whole_record) continue;
    Candidate* candidate = s.factory.NewCandidate();
    candidate->PID = entry.pid;
    candidate->Status = entry.status;
    candidate->M1 = entry.mothers[0];
    candidate->M2 = entry.mothers[1];
    candidate->D1 = entry.daughters[0];
    candidate->D2 = entry.daughters[1];
    candidate->Charge = entry.charge;
    candidate->Mass = static_cast<float>(entry.mass);
    candidate->Momentum = lorentz(entry.momentum);
    candidate->Position = lorentz(entry.origin);
    candidate->DecayPosition = lorentz(entry.decay);
    s.all->Add(candidate);
    if (is_seen) s.stable->Add(candidate);
    const int kind = std::abs(entry.pid);
    if (entry.status != 1 && (kind <= 5 || kind == 21 || kind == 15)) s.partons->Add(candidate);
  }
}

const TObjArray& DelphesChain::fill(const Array& array) {
  for (const auto i : array.modules) {
    Module& module = state_->modules[i];
    if (std::exchange(module.has_run, true)) continue;
    state_->engine.random = state_->event_random.keyed(i);
    module.task->Process();
  }
  return *array.candidates;
}

}  // namespace unsmear
