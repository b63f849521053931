// MadGraph's code has one class name for all processes, one set of parameters for the program, and
// static variables that it writes. The plug-in's source is that code with the few changes that make
// each thread independent, between prologue.inc and adapter.inc.

#include "unsmear/physics/madgraph/build_plugin.hpp"

#include <algorithm>
#include <sstream>

#include "embedded_sources.hpp"
#include "unsmear/base/errors.hpp"
#include "unsmear/base/identifier.hpp"
#include "unsmear/base/input_file.hpp"
#include "unsmear/physics/madgraph/standalone_output.hpp"

namespace unsmear {
namespace {

namespace fs = std::filesystem;

/// Returns the identifier that follows `words`, or nothing.
std::string word_after(const std::string& text, std::string_view words) {
  const auto place = text.find(words);
  if (place == text.npos) return "";
  const auto first = text.begin() + static_cast<std::ptrdiff_t>(place + words.size());
  return {first, std::find_if_not(first, text.end(), is_word_character)};
}

void replace_first(std::string& text, std::string_view from, std::string_view to) {
  if (const auto place = text.find(from); place != text.npos) text.replace(place, from.size(), to);
}

std::vector<fs::path> starting_with(const fs::path& folder, std::string_view start,
                                    std::string_view end = "") {
  std::vector<fs::path> found;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(folder, missing)) {
    const auto name = entry.path().filename().string();
    if (name.starts_with(start) && name.ends_with(end)) found.push_back(entry.path());
  }
  std::ranges::sort(found);
  return found;
}

std::string list_of(const std::vector<int>& numbers) {
  std::string text;
  for (const int number : numbers) text += formatted("{},", number);
  return "{" + text + "}";
}

class Assembly {
 public:
  explicit Assembly(fs::path folder) : folder_(std::move(folder)) {}

  PluginSource build() {
    const auto models = starting_with(folder_ / "src", "Parameters_", ".h");
    auto processes = starting_with(folder_ / "SubProcesses", "P");
    std::erase_if(processes, [](const fs::path& path) { return !fs::is_directory(path); });
    if (models.size() != 1 || processes.empty()) {
      throw InputError(
          "'{}' is not the folder that MadGraph's 'output standalone_cpp' makes, with one "
          "src/Parameters_*.h and SubProcesses/P*/CPPProcess.cc",
          folder_.string());
    }
    const auto card_path = folder_ / "Cards/param_card.dat";
    const auto card_text = read(card_path);
    const auto card = in_context(card_path.string(), [&] { return ParamCard(card_text); });

    result_.text = std::string(embedded::plugin_h) + embedded::prologue_inc;
    model_ = word_after(read(models[0]), "class Parameters_");
    for (const char* extension : {".h", ".cc"}) {
      for (const char* start : {"Parameters_", "HelAmps_"}) {
        for (const auto& file : starting_with(folder_ / "src", start, extension)) add(file);
      }
    }
    result_.text += formatted(
        "namespace unsmear_mg {{ thread_local Parameters_{0} model; const char* name = \"{0}\"; "
        "}}\n",
        model_);
    for (const auto& process : processes) add_process(process, card);

    std::string entries;
    for (const auto& [name, value] : card.entries()) {
      entries += formatted("{{\"{}\", {:.17e}, nullptr}},", name, value);
    }
    result_.text += formatted(
        "#line 1 \"unsmear's adapter\"\n#define UNSMEAR_PARAMETERS {{{}}}\n"
        "#define UNSMEAR_SUBPROCESSES {{{}}}\n#define UNSMEAR_PROCESSES {{{}}}\n"
        "#define UNSMEAR_POLARISED {}\n{}",
        entries, subprocesses_, processes_, is_polarised_, embedded::adapter_inc);
    return std::move(result_);
  }

 private:
  std::string read(const fs::path& path) {
    result_.inputs.push_back(path);
    return read_file(path, "MadGraph file", 1 << 28);
  }

  void add(const fs::path& path) {
    auto name = path.lexically_relative(folder_).string();
    std::ranges::replace_if(
        name, [](char c) { return !is_word_character(c) && c != '/' && c != '.'; }, '_');
    result_.text += formatted("#line 1 \"{}\"\n", name);
    const auto text = read(path);
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("#include \"")) line.clear();
      if (path.extension() == ".cc") make_independent(line);
      result_.text += line + '\n';
    }
    // Two folders can have the same include guard.
    const auto guard = word_after(text, "#ifndef ");
    if (path.extension() == ".h" && !guard.empty()) result_.text += "#undef " + guard + '\n';
  }

  void make_independent(std::string& line) const {
    const auto code =
        std::string_view(line).substr(std::min(line.find_first_not_of(" \t"), line.size()));
    if (code.starts_with("static ") && !code.starts_with("static const ")) {
      // The amplitudes' imaginary unit is never written.
      const bool is_constant = code.find("> cI = ") != code.npos;
      replace_first(line, "static ", is_constant ? "static const " : "static thread_local ");
      // It is filled from index 1, which overruns it where every helicity contributes.
      replace_first(line, "igood[ncomb]", "igood[ncomb + 1]");
    }
    replace_first(line, "pars->print", "if (false) pars->print");
    replace_first(line, "pars = Parameters_" + model_ + "::getInstance()",
                  "pars = &unsmear_mg::model");
  }

  void add_process(const fs::path& process, const ParamCard& card) {
    const auto header = read(process / "CPPProcess.h"), source = read(process / "CPPProcess.cc");
    const auto own = in_context(process.string(), [&] {
      if (source.find("pars = Parameters_" + model_ + "::getInstance()") == source.npos) {
        throw InputError("it does not get its parameters as MadGraph's standalone_cpp output does");
      }
      return subprocesses_in(header, source, card);
    });
    is_polarised_ = is_polarised_ || is_polarised(source);
    result_.text += formatted("#define CPPProcess UnsmearProcess{}\n", count_);
    add(process / "CPPProcess.h");
    add(process / "CPPProcess.cc");
    result_.text += "#undef CPPProcess\n";
    processes_ += formatted("make<UnsmearProcess{}>,", count_);
    for (const auto& [pdg, colours, sharing] : own) {
      subprocesses_ +=
          formatted("{{{},{},{},{}}},", count_, sharing, list_of(pdg), list_of(colours));
    }
    ++count_;
  }

  fs::path folder_;
  PluginSource result_;
  std::string model_, processes_, subprocesses_;
  std::size_t count_ = 0;
  bool is_polarised_ = false;
};

}  // namespace

PluginSource madgraph_plugin_source(const fs::path& folder) {
  std::error_code error;
  if (!fs::is_directory(folder, error)) {
    throw InputError("'{}' is not a folder{}", folder.string(),
                     fs::exists(folder, error) ? "; unpack MadGraph's output first" : "");
  }
  return Assembly(folder).build();
}

}  // namespace unsmear
