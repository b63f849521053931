#include "unsmear/report/hepdata.hpp"

#include <yaml-cpp/emitter.h>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/validate/printable.hpp"

namespace unsmear {
namespace {

using Observable = CrossSections::Observable;

/// Small tables stay on one line. Texts are quoted and numbers have a point and a signed exponent,
/// or YAML 1.1 would take "no" for false and 1e-05 for text.
void emit(YAML::Emitter& out, const Json& json) {
  if (json.is_string()) {
    out << YAML::DoubleQuoted << printable(json.get<std::string>(), 10'000);
  } else if (json.is_number()) {
    out << formatted("{:.9e}", json.get<double>());
  } else if (json.is_array()) {
    out << YAML::BeginSeq;
    for (const auto& item : json) emit(out, item);
    out << YAML::EndSeq;
  } else {
    if (std::ranges::all_of(json, &Json::is_primitive) && !json.contains("comment"))
      out << YAML::Flow;
    out << YAML::BeginMap;
    for (const auto& [key, value] : json.items())
      emit(out << YAML::Key << key << YAML::Value, value);
    out << YAML::EndMap;
  }
}

std::string yaml_text(const Json& json) {
  YAML::Emitter out;
  emit(out, json);
  return std::string(out.c_str()) + "\n";
}

Json variable(const std::string& name, const std::string& unit, const Json& values) {
  Json json{{"header", {{"name", name}}}, {"values", values}};
  if (!unit.empty()) json["header"]["units"] = unit;
  return json;
}

/// A source that is 0 in a bin is left out there, as HEPData refuses a value with no error but
/// zeros.
Json values_of(const CrossSections& result, const Observable& observable) {
  const auto contents = observable.densities(result.values);
  Json values = Json::array();
  for (const double value : contents) values.push_back({{"value", value}});
  for (const auto& source : result.sources) {
    const auto errors = observable.densities(errors_of(source.covariance));
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (errors[i] == 0) continue;
      const bool is_statistical = source.kind == CrossSections::Source::Kind::statistical;
      Json error{{"label", (is_statistical ? "stat," : "sys,") + source.name}};
      if (source.labels.size() < 2) {
        error["symerror"] = errors[i];
      } else {
        for (std::size_t k = 0; k < 2; ++k) {
          error["asymerror"][source.labels[k] == "up" ? "plus" : "minus"] =
              observable.densities(source.variants[k])[i] - contents[i];
        }
      }
      values[i]["errors"].push_back(error);
    }
  }
  return values;
}

Json spectrum_table(const CrossSections& result, const Observable& observable,
                    const Publication& publication) {
  const bool is_total = observable.first == 0;
  Json bins = Json::array();
  for (std::size_t i = 0; i < observable.bins(); ++i) {
    bins.push_back(is_total
                       ? Json{{"value", "fiducial"}}
                       : Json{{"low", observable.edges[i]}, {"high", observable.edges[i + 1]}});
  }
  Json measured = variable(is_total ? "SIG" : "DSIG/D(" + observable.name + ")",
                           observable.density_unit(), values_of(result, observable));
  measured["qualifiers"].push_back(
      {{"name", "LUMINOSITY"}, {"value", result.luminosity}, {"units", "1/pb"}});
  if (publication.energy) {
    measured["qualifiers"].push_back(
        {{"name", "SQRT(S)"}, {"value", *publication.energy}, {"units", "GeV"}});
  }
  if (!publication.reaction.empty()) {
    measured["qualifiers"].push_back({{"name", "RE"}, {"value", publication.reaction}});
  }
  return {{"independent_variables",
           Json::array({variable(is_total ? "Region" : observable.name, observable.unit, bins)})},
          {"dependent_variables", Json::array({measured})}};
}

Json covariance_table(const CrossSections& result, const DenseMatrix& covariance) {
  const auto scaled = result.of_densities(covariance);
  Json rows = Json::array(), columns = Json::array(), values = Json::array();
  for (std::size_t i = 0; i < scaled.values.size(); ++i) {
    rows.push_back({{"value", result.bin_name(i / scaled.rows)}});
    columns.push_back({{"value", result.bin_name(i % scaled.rows)}});
    values.push_back({{"value", scaled.values[i]}});
  }
  return {{"independent_variables",
           Json::array({variable("Bin", "", rows), variable("Other bin", "", columns)})},
          {"dependent_variables", Json::array({variable("Covariance", "", values)})}};
}

}  // namespace

std::vector<std::pair<std::string, std::string>> hepdata_submission(
    const CrossSections& result, const Publication& publication) {
  std::string submission = yaml_text(
      {{"comment", formatted("{}. {}Unfolded by unsmear {}.{}", publication.title,
                             result.truth.empty() ? "" : "These are pseudo-data. ", version(),
                             publication.fiducial.empty()
                                 ? ""
                                 : " The fiducial region is " + publication.fiducial)}});
  std::vector<std::pair<std::string, std::string>> files;
  const auto add = [&](const std::string& name, const std::string& description, const char* kind,
                       const Json& table) {
    const auto keyword = [](const char* key, const Json& value) {
      return Json{{"name", key}, {"values", Json::array({value})}};
    };
    files.emplace_back(formatted("table_{}.yaml", files.size() + 1), yaml_text(table));
    Json entry{{"name", name},
               {"description", description},
               {"keywords", Json::array({keyword("observables", kind)})},
               {"data_file", files.back().first}};
    if (publication.energy) entry["keywords"].push_back(keyword("cmenergies", *publication.energy));
    if (!publication.reaction.empty())
      entry["keywords"].push_back(keyword("reactions", publication.reaction));
    submission += "---\n" + yaml_text(entry);
  };
  for (const auto& own : result.observables) {
    add(own.name,
        own.first == 0 ? "The fiducial cross section."
                       : formatted("The fiducial cross section, differential in {} = {}.", own.name,
                                   own.expression),
        own.first == 0 ? "SIG" : "DSIG/DX", spectrum_table(result, own, publication));
  }
  const auto add_covariance = [&](const std::string& name, const DenseMatrix& covariance) {
    add("Covariance, " + name,
        formatted("The covariance ({}) of all the values above, in the product of their units.",
                  name),
        "COV", covariance_table(result, covariance));
  };
  if (!result.sources.empty()) add_covariance("total", result.covariance());
  for (const auto& source : result.sources) add_covariance(source.name, source.covariance);
  files.emplace_back("submission.yaml", submission);
  return files;
}

}  // namespace unsmear
