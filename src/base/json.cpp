#include "unsmear/base/json.hpp"

#include "unsmear/base/errors.hpp"

namespace unsmear {

Json parse_json(std::string_view text) {
  return Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
    constexpr int deepest = 32;
    if (depth > deepest) throw InputError("its JSON is nested more than {} levels deep", deepest);
    return true;
  });
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace unsmear
