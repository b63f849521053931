#include "unsmear/base/tensor_file.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "unsmear/base/fingerprint.hpp"
#include "unsmear/base/json.hpp"

namespace unsmear {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

/// In the order of the alternatives of `Tensor::values`.
constexpr std::array<std::string_view, 3> type_names{"F32", "F64", "I64"};
constexpr std::uint64_t largest_header = 16 << 20;
constexpr std::size_t size_bytes = sizeof(std::uint64_t);

std::string_view bytes_of(const TensorFile::Tensor& tensor) {
  return std::visit(
      [](const auto& values) {
        return std::string_view(reinterpret_cast<const char*>(values.data()),
                                std::span(values).size_bytes());
      },
      tensor.values);
}

std::string checksum(const TensorFile& file) {
  Fingerprint sum;
  for (const auto& [name, tensor] : file.tensors) sum.add(bytes_of(tensor));
  return sum.text();
}

template <class T>
std::vector<T> numbers(std::string_view bytes, const std::vector<std::size_t>& shape) {
  double count = 1;  // A double cannot overflow here.
  for (const auto extent : shape) count *= static_cast<double>(extent);
  if (count * sizeof(T) != static_cast<double>(bytes.size())) {
    throw InputError("it is damaged: a tensor's shape does not match its size");
  }
  std::vector<T> values(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, reinterpret_cast<char*>(values.data()));
  return values;
}

}  // namespace

void TensorFile::put_all(const std::string& prefix, const TensorFile& other) {
  std::erase_if(tensors, [&](const auto& own) { return own.first.starts_with(prefix); });
  for (const auto& [name, tensor] : other.tensors) tensors[prefix + name] = tensor;
}

TensorFile TensorFile::under(const std::string& prefix) const {
  TensorFile part;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(prefix)) part.tensors[name.substr(prefix.size())] = tensor;
  }
  return part;
}

std::string TensorFile::serialise() const {
  Json header{{"__metadata__", {{"unsmear", description}, {"checksum", checksum(*this)}}}};
  std::string data;
  // The wide types go first, so that every tensor is aligned.
  for (const bool narrow : {false, true}) {
    for (const auto& [name, tensor] : tensors) {
      if (narrow != (tensor.values.index() == 0)) continue;
      const auto start = data.size();
      data += bytes_of(tensor);
      header[name] = {{"dtype", type_names.at(tensor.values.index())},
                      {"shape", tensor.shape},
                      {"data_offsets", {start, data.size()}}};
    }
  }
  std::string text = json_text(header);
  text.append((size_bytes - text.size() % size_bytes) % size_bytes, ' ');
  const auto size =
      std::bit_cast<std::array<char, size_bytes>>(static_cast<std::uint64_t>(text.size()));
  return std::string(size.data(), size_bytes) + text + data;
}

TensorFile TensorFile::parse(std::string_view bytes) {
  if (bytes.size() <= size_bytes) throw InputError("it is empty or truncated");
  if (bytes.starts_with("version https://git-lfs")) {
    throw InputError("it is a Git LFS pointer; run git lfs pull");
  }
  std::uint64_t header_size = 0;
  std::memcpy(&header_size, bytes.data(), size_bytes);
  if (bytes[size_bytes] != '{' || header_size > largest_header) {
    throw InputError("it is not a safetensors file");
  }
  if (header_size > bytes.size() - size_bytes) throw InputError("it is truncated");
  const auto data = bytes.substr(size_bytes + header_size);

  try {
    const Json header = parse_json(bytes.substr(size_bytes, header_size));
    if (!header.contains("__metadata__") || !header["__metadata__"].contains("unsmear")) {
      throw InputError("it is a safetensors file that unsmear did not write");
    }
    TensorFile file{.description = header["__metadata__"]["unsmear"].get<std::string>()};
    std::size_t total = 0;
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") continue;
      const auto [start, end] = entry.at("data_offsets").get<std::array<std::size_t, 2>>();
      if (end > data.size()) throw InputError("it is truncated");
      total += end - start;
      if (start > end || total > data.size()) throw InputError("it is damaged: tensors overlap");

      auto& tensor = file.tensors[name];
      tensor.shape = entry.at("shape").get<std::vector<std::size_t>>();
      const auto own = data.substr(start, end - start);
      const auto type = entry.at("dtype").get<std::string>();
      if (type == type_names[0]) {
        tensor.values = numbers<float>(own, tensor.shape);
      } else if (type == type_names[1]) {
        tensor.values = numbers<double>(own, tensor.shape);
      } else if (type == type_names[2]) {
        tensor.values = numbers<std::int64_t>(own, tensor.shape);
      } else {
        throw InputError("its tensor '{}' has the unknown type {}; a newer unsmear may read it",
                         name, type);
      }
    }
    if (header["__metadata__"].at("checksum") != checksum(file)) {
      throw InputError("it is damaged: its tensors do not match their checksum");
    }
    return file;
  } catch (const Json::exception& error) {
    throw InputError("its header is damaged ({})", error.what());
  }
}

}  // namespace unsmear
