"""Fails where two sources of one target have a private name in common.

A unity build joins their anonymous namespaces. Two such constants would stop compiling whenever a
new file moves them into one group, and two such functions could overload each other in silence.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ANONYMOUS = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
# clang-format starts the declarations of a namespace, and nothing else, in the first column.
# Aliases are left to the compiler, which accepts equal ones and refuses others.
DECLARATION = re.compile(
    r"^(?:(?:struct|class|enum class|enum) (\w+)(?= [{:f])"
    r"|(?!TEST|INSTANTIATE|template|using|namespace)[\w\[][^=({\n]*?[ *&](\w+)(?: =|[({;]))",
    re.MULTILINE,
)
CONSTANTS = re.compile(r"^(?:const|constexpr) [^(\n]*= .*", re.MULTILINE)


def names_in(block: str) -> list[str]:
    names = [type_name or name for type_name, name in DECLARATION.findall(block)]
    return names + re.findall(r", (\w+) =", "\n".join(CONSTANTS.findall(block)))


def main() -> int:
    # The kernels are compiled one by one.
    layers = [*ROOT.glob("src/**/CMakeLists.txt")]
    targets = [path.parent for path in layers if path.parent.name != "kernels"]
    tests = [ROOT / "tests" / path.parent.relative_to(ROOT / "src") for path in layers]
    shared = 0
    for target in sorted([*targets, *tests, ROOT / "python/core"]):
        users = defaultdict(set)
        for source in target.rglob("*.cpp"):
            if source.name.endswith("_main.cpp"):
                continue
            for block in ANONYMOUS.findall(source.read_text()):
                for name in names_in(block):
                    users[name].add(str(source.relative_to(ROOT)))
        for name, sources in users.items():
            if len(sources) > 1:
                print(f"'{name}' is in {' and '.join(sorted(sources))}; share or rename it")
                shared += 1
    return shared > 0


if __name__ == "__main__":
    sys.exit(main())
