"""Momenta of the `vector` package, as columns whose names the library recognises as a particle."""

from collections.abc import Iterable

import numpy as np

from unsmear._column import Column, Columns, Skipped, member_name

_NAMES = {"rho": "pt", "x": "px", "y": "py", "z": "pz", "t": "e", "tau": "mass"}


def momentum_columns(owner: str, members: Iterable[Column | Skipped]) -> Columns:
    """`vector` stores pt as rho, the mass as tau and so on, and may mix coordinate systems."""
    prefix = member_name(owner, "")
    parts = {}
    for member in members:
        field = member.name.removeprefix(prefix)
        field = _NAMES.get(field, field)
        yield member._replace(name=prefix + field)
        if isinstance(member, Column):
            parts[field] = member
    if {"pt", "eta", "phi"} <= parts.keys() or {"px", "py", "pz"} <= parts.keys():
        return

    known = {field: column.values.astype(np.float64) for field, column in parts.items()}
    if {"pt", "phi"} <= known.keys():
        pt, phi = known["pt"], known["phi"]
        cartesian = {"px": pt * np.cos(phi), "py": pt * np.sin(phi)}
    elif {"px", "py"} <= known.keys():
        pt, cartesian = np.hypot(known["px"], known["py"]), {}
    else:
        return
    # A particle of all zeros stays the padding that it is.
    with np.errstate(all="ignore"):
        if "eta" in known:
            cartesian["pz"] = pt * np.sinh(known["eta"])
        elif "theta" in known:
            cartesian["pz"] = np.where(pt == 0, 0, pt / np.tan(known["theta"]))
        elif "pz" not in known:
            return
    offsets = parts["pt" if "pt" in parts else "px"].offsets
    for field, values in cartesian.items():
        if field not in parts:
            yield Column(prefix + field, values, offsets)
