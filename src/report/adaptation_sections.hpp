#pragma once

#include <span>
#include <string>
#include <vector>

#include "unsmear/report/page.hpp"
#include "unsmear/validate/adaptation.hpp"

// What the reports of `adapt` and `xsec` share.

namespace unsmear {

/// The first row is the head, and the first column names the rows. All cells are plain text.
std::string numbers_table(const std::vector<std::vector<std::string>>& rows);

void add_checks(ReportPage& page, const Verdict& verdict, std::span<const NamedCheck> checks);

void add_convergence(ReportPage& page, const Convergence& convergence);

void add_reco_agreement(ReportPage& page, std::span<const RecoAgreement> variables,
                        std::span<const NamedCheck> checks);

}  // namespace unsmear
