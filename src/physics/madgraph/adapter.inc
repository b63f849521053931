// Comes after MadGraph's code in a plug-in, and gives it the interface of plugin.h. The macros
// UNSMEAR_PARAMETERS, UNSMEAR_SUBPROCESSES and UNSMEAR_PROCESSES hold the folder's tables, and
// UNSMEAR_POLARISED tells whether a process fixes a particle's helicity.

namespace unsmear_mg {

struct Process {
  virtual ~Process() = default;
  virtual std::vector<double> masses() const = 0;
  virtual void compute(std::vector<double*>& momenta) = 0;
  virtual double value(int first, int second) = 0;
};

template <class Generated>
std::unique_ptr<Process> make() {
  struct Wrapped : Process {
    Wrapped() { generated.initProc(""); }
    std::vector<double> masses() const override { return generated.getMasses(); }
    void compute(std::vector<double*>& momenta) override {
      generated.setMomenta(momenta);
      generated.sigmaKin();
    }
    double value(int first, int second) override {
      generated.setInitial(first, second);
      return generated.sigmaHat();
    }
    Generated generated;
  };
  return std::make_unique<Wrapped>();
}

struct Subprocess {
  int process, sharing;
  std::vector<int> pdg, colours;
};

using Maker = std::unique_ptr<Process> (*)();
const std::vector<Maker> makers UNSMEAR_PROCESSES;
const std::vector<Subprocess> subprocesses UNSMEAR_SUBPROCESSES;
std::vector<unsmear_parameter> parameters UNSMEAR_PARAMETERS;

// These are written only by describe().
std::map<std::string, size_t> places;
std::vector<double> defaults, masses;
std::string failure;

thread_local std::vector<double> current;
thread_local std::vector<bool>* was_read = nullptr;

double value_of(const std::string& name) {
  const auto found = places.find(name);
  if (found == places.end()) {
    throw std::runtime_error("the model needs " + name +
                             ", for which the param card has no number");
  }
  if (was_read != nullptr) (*was_read)[found->second] = true;
  return current[found->second];
}

void set_parameters(const double* values) {
  if (std::equal(current.begin(), current.end(), values)) return;
  current.assign(values, values + defaults.size());
  SLHAReader card;
  model.setIndependentParameters(card);
  model.setIndependentCouplings();
}

/// A value near parameter i's default that is not special: no zero, and unlike the others.
double generic(size_t i) {
  const double shift = 0.01 * (1 + std::fmod(0.618034 * i, 1));
  return defaults[i] != 0 ? defaults[i] * (1 - shift) : shift;
}

/// One thread's copy of the processes.
class Worker {
 public:
  Worker() : momenta_(4 * masses.size()) {
    for (size_t i = 0; i < masses.size(); ++i) pointers_.push_back(&momenta_[4 * i]);
    current = defaults;
    for (const Maker maker : makers) processes_.push_back(maker());

    // A helicity that vanishes in a process's first evaluation is dropped for good. So that one is
    // at a point and at couplings where only those vanish that always do.
    auto values = defaults;
    for (size_t i = 0; i < values.size(); ++i) {
      if (parameters[i].fixed == nullptr) values[i] = generic(i);
    }
    set_parameters(values.data());
    set_generic_point();
    for (const auto& process : processes_) process->compute(pointers_);
  }

  void evaluate(const double* momenta, double* out) {
    std::copy_n(momenta, momenta_.size(), momenta_.begin());
    if (UNSMEAR_POLARISED) boost_to_partonic_frame();
    for (const auto& process : processes_) process->compute(pointers_);
    for (const auto& own : subprocesses) {
      *out++ = processes_[own.process]->value(own.pdg[0], own.pdg[1]) / own.sharing;
    }
  }

 private:
  /// The helicity of a massive particle depends on the frame, and MadGraph's is by default the rest
  /// frame of the two partons (me_frame = [1, 2]). A sum over all helicities needs no boost.
  void boost_to_partonic_frame() {
    // A boost by the rapidity −y multiplies E + pz by e^−y and E − pz by e^y, and e^2y = E₁ / E₂.
    const double factor = std::sqrt(pointers_[0][0] / pointers_[1][0]);
    for (double* p : pointers_) {
      const double plus = (p[0] + p[3]) / factor, minus = (p[0] - p[3]) * factor;
      p[0] = (plus + minus) / 2;
      p[3] = (plus - minus) / 2;
    }
  }

  void set_generic_point() {
    double px = 0, py = 0, plus = 0, minus = 0;
    for (size_t i = 2; i < masses.size(); ++i) {
      double* p = pointers_[i];
      const bool is_last = i + 1 == masses.size();
      px += p[1] = is_last ? -px : 170 * std::sin(1.3 * i * i);
      py += p[2] = is_last ? -py : 130 * std::cos(2.3 * i * i);
      p[3] = 210 * std::sin(0.7 * i * i);
      p[0] = std::sqrt(masses[i] * masses[i] + p[1] * p[1] + p[2] * p[2] + p[3] * p[3]);
      plus += (p[0] + p[3]) / 2;
      minus += (p[0] - p[3]) / 2;
    }
    pointers_[0][0] = pointers_[0][3] = plus;
    pointers_[1][0] = minus;
    pointers_[1][3] = -minus;
  }

  std::vector<std::unique_ptr<Process>> processes_;
  std::vector<double> momenta_;
  std::vector<double*> pointers_;
};

const char* evaluate(size_t points, const double* momenta, size_t rows, const double* values,
                     double* out) {
  if (!failure.empty()) return failure.c_str();
  thread_local std::string message;
  try {
    thread_local Worker worker;
    for (size_t row = 0; row < rows; ++row) {
      set_parameters(values + row * defaults.size());
      for (size_t point = 0; point < points; ++point) {
        worker.evaluate(momenta + point * 4 * masses.size(),
                        out + (point * rows + row) * subprocesses.size());
      }
    }
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
  } catch (const char* text) {
    message = text;
  }
  return message.c_str();
}

/// Finds the masses, and the parameters that it would be wrong or idle to change.
void examine() {
  std::vector<bool> is_read(defaults.size());
  struct Watch {
    ~Watch() { was_read = nullptr; }
  } watch;
  was_read = &is_read;
  current = defaults;
  const auto own = makers[0]()->masses();
  for (const Maker maker : makers) {
    if (maker()->masses() == own) continue;
    throw std::runtime_error(
        "its subprocesses differ in the number or the masses of their particles; generate one "
        "final state, with its particles in one order");
  }
  if (own[0] != 0 || own[1] != 0) {
    throw std::runtime_error("an incoming parton has a mass; use a model in which it has none");
  }
  // A Majorana fermion's can be negative.
  for (size_t i = 0; i < masses.size(); ++i) masses[i] = std::abs(own.at(i));

  for (size_t i = 0; i < defaults.size(); ++i) {
    if (!is_read[i]) {
      parameters[i].fixed = "the model does not read it";
      continue;
    }
    current[i] = generic(i);
    for (const Maker maker : makers) {
      if (maker()->masses() != own)
        parameters[i].fixed = "it sets the mass of an external particle";
    }
    current[i] = defaults[i];
  }
}

unsmear_plugin describe() {
  static std::vector<unsmear_subprocess> described;
  for (const auto& own : subprocesses) {
    described.push_back({own.pdg.data(), own.colours.empty() ? nullptr : own.colours.data()});
  }
  for (const auto& parameter : parameters) {
    places[parameter.name] = defaults.size();
    defaults.push_back(parameter.value);
  }
  masses.resize(subprocesses[0].pdg.size());
  try {
    examine();
  } catch (const std::exception& error) {
    // Only evaluate() can give a message.
    failure = error.what();
    described.resize(1);
  }
  return {UNSMEAR_PLUGIN_ABI,
          name,
          masses.size() - 2,
          masses.data() + 2,
          described.size(),
          described.data(),
          parameters.size(),
          parameters.data(),
          evaluate};
}

}  // namespace unsmear_mg

extern "C" const unsmear_plugin* unsmear_matrix_element() {
  static const unsmear_plugin plugin = unsmear_mg::describe();
  return &plugin;
}
