#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace unsmear {

/// Matrices of a flat buffer that are worked on together. A batched stack pads its members with
/// zeros to one shape, as a tensor (members, rows, columns), so that a GPU multiplies them in one
/// operation. Any other holds one matrix, and its tensors are plain matrices.
class MatrixStack {
 public:
  /// Side 0 is a matrix's rows, and side 1 its columns.
  struct Member {
    std::size_t number = 0;  ///< Its index among all the matrices.
    std::int64_t offset = 0;
    std::array<std::int64_t, 2> sizes{};
  };

  /// Groups the matrices into stacks. With `batched`, matrices of like size share one.
  static std::vector<MatrixStack> of(std::span<const Member> all, bool batched, at::Device device);

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

  /// Changes to what `take` returns are in `flat` after `put`, if not before.
  [[nodiscard]] at::Tensor take(const at::Tensor& flat) const;
  void put(const at::Tensor& flat, const at::Tensor& matrices) const;

  /// Returns, for each member, an identity of the padded size of a side.
  [[nodiscard]] at::Tensor identities(int side) const;
  /// Returns, for each member, 1 at the padded indices of a side and 0 at its own.
  [[nodiscard]] at::Tensor padding(int side) const;
  /// Returns a view of one member's part of tensors like `identities`.
  [[nodiscard]] at::Tensor square_of(const at::Tensor& squares, std::size_t member, int side) const;

 private:
  MatrixStack(std::vector<Member> members, bool batched, at::Device device);

  std::vector<Member> members_;
  bool batched_;
  at::Device device_;
  std::array<std::int64_t, 2> sizes_{};
  at::Tensor sources_, is_own_;  ///< Each element's index in the buffer; 1 unless it is padding.
  at::Tensor in_buffer_, in_stack_;  ///< Each own element, in the buffer and in the stack.
};

/// Computes out = a b, for the tensors of a stack.
void multiply(at::Tensor out, const at::Tensor& a, const at::Tensor& b);

}  // namespace unsmear
