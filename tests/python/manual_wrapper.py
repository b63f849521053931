"""Stands for `unsmear` in the manual's commands, and runs the program at a small size."""

import json
import os
import sys

program, sizes, *arguments = sys.argv[1:]
shrink, options = json.loads(sizes)
if arguments[0] in ("simulate", "generate"):
    place = arguments.index("-n") + 1
    arguments[place] = str(int(arguments[place]) // shrink)
print("$ unsmear", *arguments, file=sys.stderr, flush=True)
os.execv(program, [program, *arguments, *options.get(arguments[0], [])])
