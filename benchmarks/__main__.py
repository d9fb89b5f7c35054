"""python -m benchmarks NAME [--data FOLDER] [the benchmark's own options]"""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent
NAMES = sorted(path.stem for path in HERE.glob("[!_]*.py") if "\ndef run(" in path.read_text(encoding="utf-8"))

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Runs wordlab beside its peers.")
parser.add_argument("name", choices=NAMES)
parser.add_argument("--data", type=Path, default=HERE.parents[1] / "shared" / "data", help="the data sets")
parser.add_argument("--threads", type=int, default=2, help="threads for every system")
arguments, options = parser.parse_known_args()

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(arguments.threads))
with tempfile.TemporaryDirectory(prefix="wordlab-benchmark-") as scratch:
    os.environ["WORDLAB_CACHE"] = str(Path(scratch, "cache"))
    benchmark = import_module(f"benchmarks.{arguments.name}")
    benchmark.run(arguments.data.resolve(), Path(scratch), arguments.threads, options)
