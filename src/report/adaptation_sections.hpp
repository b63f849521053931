#pragma once

#include <span>

#include "unsmear/report/page.hpp"
#include "unsmear/validate/adaptation.hpp"

// What the reports of `adapt` and `xsec` share.

namespace unsmear {

void add_convergence(ReportPage& page, const Adaptation& adaptation);

void add_reco_agreement(ReportPage& page, std::span<const RecoAgreement> variables,
                        std::span<const Check> checks);

}  // namespace unsmear
