"""Usage: count.py NAME VALUE. Prints how many of the workload's passes saved that value under that name."""

import json
import os
import sys
from pathlib import Path

name, value = sys.argv[1:]
passes = map(json.loads, Path(os.environ["ENVCLONE_RESULTS"]).read_text().splitlines())
saved = [each["saved"].get(name) for each in passes if each["phase"] == "workload"]
print(sum(json.dumps(each).strip('"') == value for each in saved))
