import os
import sys
from importlib import import_module
from tempfile import TemporaryDirectory

BENCHMARKS = ("cycle", "hub", "load", "startup", "memory")

if __name__ == "__main__":
    with TemporaryDirectory() as state:
        os.environ["ENVCLONE_HOME"] = state
        for name in sys.argv[1:] or BENCHMARKS:
            benchmark = import_module(f"benchmarks.{name}")
            print(f"\n{name}: {(benchmark.__doc__ or '').splitlines()[0]}", flush=True)
            benchmark.main()
