#pragma once

#include <optional>
#include <span>
#include <string>

#include "unsmear/base/json_fwd.hpp"
#include "unsmear/validate/verdict.hpp"

namespace unsmear {

/// A check that one line can state.
struct NamedCheck {
  std::string kind;
  std::string subject;  ///< Such as an observable. May be empty.
  std::string finding;
  std::string advice;             ///< What a failure means. May be empty.
  std::optional<double> p_value;  ///< None where no chance is involved.
  double severity = 0;            ///< The deviation in units of its tolerance.
  bool is_possible = true;        ///< False where events or replicas are too few.
  CheckOutcome outcome = CheckOutcome::not_enough_events;

  [[nodiscard]] std::string title() const { return subject.empty() ? kind : kind + ", " + subject; }
};

/// Sets the outcomes. A check fails where its severity exceeds 1 and its p-value, if it has one, is
/// below the false alarm rate divided by the number of p-values. With an impossible check, nothing
/// passes.
Verdict judge(std::span<NamedCheck> checks);

/// The keys "verdict" and "checks".
Json checks_json(const Verdict& verdict, std::span<const NamedCheck> checks);

}  // namespace unsmear
