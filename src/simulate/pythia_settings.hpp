#pragma once

#include <functional>
#include <string>

namespace Pythia8 {
class Settings;
}

namespace unsmear {

/// Pythia::readString, which returns whether it understood the line.
using ReadLine = std::function<bool(const std::string&)>;

/// Applies "key = value". Throws InputError where Pythia would ignore it, misread it or move it
/// into range, and for settings that cannot work here.
void apply_pythia_setting(const std::string& key, const std::string& value,
                          Pythia8::Settings& settings, const ReadLine& read);

}  // namespace unsmear
