#include <algorithm>

#include "unsmear/base/input_file.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/runtime/model.hpp"
#include "unsmear/runtime/stored.hpp"
#include "unsmear/spec/analysis_json.hpp"

namespace unsmear {
namespace {

constexpr std::size_t format_version = 1;
constexpr std::uintmax_t largest_model = 1 << 30;

std::vector<OutputColumn> restore_outputs(const Setting& json) {
  std::vector<OutputColumn> outputs;
  for (const auto& entry : json.list()) {
    const auto storage =
        entry["type"].choice({"float32", "float64"}) == 0 ? Storage::float32 : Storage::float64;
    // GCC 14 destroys an aggregate in bare nested braces twice if a later initialiser throws.
    const ColumnInfo info{entry["name"].text(), storage, false,
                          entry["shape"].counts(1, Side::most_numbers)};
    outputs.push_back({info, entry["parts"].texts()});
    double size = 1;
    for (const auto extent : info.shape) size *= static_cast<double>(extent);
    require_sound(size <= 128 * Side::most_numbers, entry.path());
  }
  return outputs;
}

ModelContent restore(const Json& json, const TensorFile& file) {
  const Setting model(json, "");
  const std::size_t written = model["format_version"].count(1, 1ULL << 62);
  if (written > format_version) {
    throw InputError(
        "it has format version {}, which is newer than the {} that unsmear {} reads; upgrade "
        "unsmear",
        written, format_version, version());
  }
  if (!json.contains("spec")) {
    throw InputError("it is a training's checkpoint; finish it with train --resume");
  }
  ModelContent content{analysis_from_json(json["spec"]),
                       restore_coordinates(model["coordinates"], "coordinates", file),
                       restore_flow(model["networks"]["unfolding"], "unfolding", file),
                       restore_outputs(model["outputs"])};
  const auto& c = content.coordinates;
  require_sound(content.flow.layout().features == c.targets.size() &&
                    content.flow.layout().conditions == c.conditions.size(),
                "the network");
  require_sound(std::ranges::equal(content.analysis.truth, c.truth.slots(), {}, &ObjectSpec::name,
                                   &Slot::name) &&
                    std::ranges::equal(content.analysis.reco, c.reco.slots(), {}, &ObjectSpec::name,
                                       &Slot::name),
                "the card");

  content.profile.sums = file.get<double>("profile.sums");
  content.profile.squares = file.get<double>("profile.squares");
  require_sound(content.profile.sums.size() == c.conditions.size() * RecoProfile::bins &&
                    content.profile.squares.size() == content.profile.sums.size(),
                "the profile");
  for (const auto& point : model["training"]["losses"].list()) {
    content.losses.push_back({static_cast<std::int64_t>(point["step"].count(0, 1ULL << 62)),
                              point["training"].number(), point["validation"].number()});
  }
  content.best_step =
      static_cast<std::int64_t>(model["training"]["best_step"].count(0, 1ULL << 62));
  for (const auto& [key, value] : model["provenance"].entries()) {
    content.provenance[key] = value.text();
  }
  return content;
}

}  // namespace

std::string Model::serialise() const {
  TensorFile file;
  Json outputs = Json::array(), losses = Json::array();
  for (const auto& [info, parts] : content_->outputs) {
    outputs.push_back({{"name", info.name},
                       {"type", info.storage == Storage::float32 ? "float32" : "float64"},
                       {"shape", info.shape},
                       {"parts", parts}});
  }
  for (const auto& [step, training, validation] : content_->losses) {
    losses.push_back({{"step", step}, {"training", training}, {"validation", validation}});
  }
  const std::vector shape{content_->coordinates.conditions.size(), RecoProfile::bins};
  file.put("profile.sums", content_->profile.sums, shape);
  file.put("profile.squares", content_->profile.squares, shape);
  file.description =
      json_text({{"format_version", format_version},
                 {"spec", analysis_json(content_->analysis)},
                 {"coordinates", store_coordinates(content_->coordinates, "coordinates", file)},
                 {"networks", {{"unfolding", store_flow(content_->flow, "unfolding", file)}}},
                 {"outputs", outputs},
                 {"training", {{"best_step", content_->best_step}, {"losses", losses}}},
                 {"provenance", content_->provenance}});
  return file.serialise();
}

Model Model::parse(std::string_view bytes) {
  const auto file = TensorFile::parse(bytes);
  try {
    return Model(restore(parse_json(file.description), file));
  } catch (const Json::exception& error) {
    throw InputError("its description is damaged ({})", error.what());
  }
}

Model Model::load(const std::filesystem::path& path) {
  const auto bytes = read_file(path, "model", largest_model);
  return in_context(std::format("cannot use the model '{}'", path.string()),
                    [&] { return parse(bytes); });
}

}  // namespace unsmear
