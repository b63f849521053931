#include "unsmear/train/matrix_stack.hpp"

#include <ATen/ops/bmm.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/ones.h>

#include <algorithm>
#include <bit>
#include <map>

#include "unsmear/train/tensor_networks.hpp"

namespace unsmear {

std::vector<MatrixStack> MatrixStack::of(std::span<const Member> all, bool batched,
                                         at::Device device) {
  // Up to this size a GPU multiplies dozens of matrices in little more time than it takes to start.
  constexpr std::int64_t small = 128;
  const auto size_class = [&](std::int64_t size) {
    return std::bit_ceil(static_cast<std::size_t>(std::max(size, small)));
  };
  std::map<std::array<std::size_t, 2>, std::vector<Member>> groups;
  for (const auto& member : all) {
    groups[batched ? std::array{size_class(member.sizes[0]), size_class(member.sizes[1])}
                   : std::array{member.number, member.number}]
        .push_back(member);
  }
  std::vector<MatrixStack> stacks;
  stacks.reserve(groups.size());
  for (auto& [key, members] : groups) stacks.push_back({std::move(members), batched, device});
  return stacks;
}

MatrixStack::MatrixStack(std::vector<Member> members, bool batched, at::Device device)
    : members_(std::move(members)), batched_(batched), device_(device) {
  for (const auto& member : members_) {
    for (const int side : {0, 1}) sizes_[side] = std::max(sizes_[side], member.sizes[side]);
  }
  if (!batched_) return;
  std::vector<std::int64_t> in_buffer, in_stack;
  for (std::int64_t i = 0; i < std::ssize(members_); ++i) {
    const auto [rows, columns] = members_[i].sizes;
    for (std::int64_t j = 0; j < rows * columns; ++j) {
      in_buffer.push_back(members_[i].offset + j);
      in_stack.push_back((i * sizes_[0] + j / columns) * sizes_[1] + j % columns);
    }
  }
  in_buffer_ = indices(in_buffer, device).clone();
  in_stack_ = indices(in_stack, device).clone();
  sources_ = in_buffer_.new_zeros({std::ssize(members_) * sizes_[0] * sizes_[1]});
  is_own_ = sources_.to(at::kFloat).index_fill_(0, in_stack_, 1);
  sources_.index_copy_(0, in_stack_, in_buffer_);
}

at::Tensor MatrixStack::take(const at::Tensor& flat) const {
  if (!batched_) return flat.narrow(0, members_[0].offset, sizes_[0] * sizes_[1]).view(sizes_);
  return flat.index_select(0, sources_).mul_(is_own_).view({-1, sizes_[0], sizes_[1]});
}

void MatrixStack::put(const at::Tensor& flat, const at::Tensor& matrices) const {
  if (batched_) flat.index_copy_(0, in_buffer_, matrices.take(in_stack_));
}

at::Tensor MatrixStack::identities(int side) const {
  const auto identity = at::eye(sizes_[side], at::TensorOptions(device_));
  return batched_ ? identity.repeat({std::ssize(members_), 1, 1}) : identity;
}

at::Tensor MatrixStack::padding(int side) const {
  const auto flags = at::ones({std::ssize(members_), sizes_[side]});
  for (std::int64_t i = 0; i < std::ssize(members_); ++i) {
    flags[i].narrow(0, 0, members_[i].sizes[side]).zero_();
  }
  return (batched_ ? flags : flags[0]).to(device_);
}

at::Tensor MatrixStack::square_of(const at::Tensor& squares, std::size_t member, int side) const {
  const std::int64_t size = members_[member].sizes[side];
  return batched_ ? squares[static_cast<std::int64_t>(member)].narrow(0, 0, size).narrow(1, 0, size)
                  : squares;
}

void multiply(at::Tensor out, const at::Tensor& a, const at::Tensor& b) {
  if (out.dim() == 2) {
    at::mm_out(out, a, b);
  } else {
    at::bmm_out(out, a, b);
  }
}

}  // namespace unsmear
