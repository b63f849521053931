"""Runs clang-tidy on the C++ sources that have changed since they last passed.

A source that passes leaves an empty file in the cache. Its name is a hash of all that the verdict
depends on: the source, the project's headers that it includes, its flags, the checks, and the
environment's description. The checkout's place is not in the hash, so all clones share the cache.
"""

import argparse
import hashlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = Path(sys.prefix).resolve()
# The environment's GCC finds the environment's headers by itself; Clang has to be told.
HEADERS = f"-isystem{ENVIRONMENT / 'include'}"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def verdict_keys(build: Path, jobs: int) -> dict[Path, str]:
    """Returns the cache's name for each source that the build compiles."""
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    scanned = build / "scanned_commands.json"
    scanned.write_text(json.dumps([e | {"command": f"{e['command']} {HEADERS}"} for e in entries]))
    scan = output_of(
        "clang-scan-deps",
        f"-compilation-database={scanned}",
        "-format=experimental-full",
        "-j",
        str(jobs),
    )
    keys = {}
    for unit in json.loads(scan)["translation-units"]:
        found = unit["commands"][0]
        source = Path(found["input-file"]).resolve()
        flags = commands[source].replace(str(build), "BUILD").replace(str(ROOT), "ROOT")
        key = hashlib.sha256(flags.encode())
        own = [name for name in found["file-deps"] if name.startswith((str(ROOT), str(build)))]
        for name in (ROOT / ".clang-tidy", ROOT / "environment.yml", *own):
            key.update(hashlib.sha256(Path(name).read_bytes()).digest())
        keys[source] = key.hexdigest()
    return keys


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with no unity build")
    parser.add_argument("files", type=Path, nargs="*", help="the sources; all by default")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--all", action="store_true", help="also check those that have passed")
    args = parser.parse_intermixed_args()

    listed = output_of("git", "ls-files", "-co", "--exclude-standard", "*.cpp", "*.cu")
    names = args.files or listed.split()
    keys = verdict_keys(args.build.resolve(), args.jobs)
    marks = {name: args.cache / keys[Path(name).resolve()] for name in names}
    due = [name for name in names if args.all or not marks[name].exists()]
    print(f"clang-tidy: {len(due)} of {len(names)} sources to check", flush=True)
    args.cache.mkdir(parents=True, exist_ok=True)

    def passes(name: str | Path) -> bool:
        command = ["clang-tidy", "-p", args.build, "--quiet", f"--extra-arg={HEADERS}", name]
        done = subprocess.run(command, check=False, capture_output=True, text=True)
        if done.returncode == 0:
            marks[name].touch()
        else:
            print(done.stdout + done.stderr, end="", flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(args.jobs) as pool:
        return 0 if all(list(pool.map(passes, due))) else 1


if __name__ == "__main__":
    sys.exit(main())
