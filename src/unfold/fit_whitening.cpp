#include "unsmear/learn/fit_whitening.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linalg_eigh.h>

#include "unsmear/base/errors.hpp"

namespace unsmear {
namespace {

std::vector<double> values_of(const at::Tensor& tensor) {
  const auto flat = tensor.contiguous();
  return {flat.const_data_ptr<double>(), flat.const_data_ptr<double>() + flat.numel()};
}

}  // namespace

Whitening fit_whitening(std::span<const double> rows, std::size_t size, WhiteningKind kind,
                        double ridge) {
  const auto n = static_cast<std::int64_t>(size);
  const auto x =
      at::from_blob(const_cast<double*>(rows.data()), {std::ssize(rows) / n, n}, at::kDouble);
  const auto mean = x.mean(0), centred = x - mean, identity = at::eye(n, at::kDouble);
  auto covariance =
      centred.t().mm(centred) / std::max<std::int64_t>(x.size(0) - 1, 1) + ridge * identity;

  // Judged by the correlations, as the values may have any units. Rounding to float32 leaves 1e-14.
  const auto sigma = covariance.diagonal().sqrt();
  if (!(sigma.min().item<double>() > 0) || !sigma.isfinite().all().item<bool>() ||
      std::get<0>(at::linalg_eigh(covariance / sigma.outer(sigma)))[0].item<double>() < 1e-11) {
    throw InputError(
        "the Cartesian coordinates cannot be whitened, as one of them is constant or follows from "
        "the others; leave it out of the card");
  }
  if (kind == WhiteningKind::none) covariance = covariance * identity;
  const auto [rising, vectors] = at::linalg_eigh(covariance);
  const auto widths = rising.flip(0).sqrt(), basis = vectors.flip(1);
  const auto back = kind == WhiteningKind::pca ? identity : basis;
  return {values_of(mean), values_of(back.mm((basis / widths).t())),
          values_of((basis * widths).mm(back.t())), -widths.log().sum().item<double>()};
}

}  // namespace unsmear
