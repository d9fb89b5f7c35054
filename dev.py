"""Runs a command in the project's pinned environment, which is made in .venv on first use.

python dev.py wordlab train
python dev.py pytest -n 2
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
SCRIPTS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def install() -> None:
    stamp = ENVIRONMENT / "installed-from.txt"
    wanted = (ROOT / "pyproject.toml").read_bytes() + (ROOT / "constraints.txt").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing wordlab in {ENVIRONMENT}. This takes a few minutes, once.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True)
    pip = [str(SCRIPTS / "python"), "-m", "pip", "install", "--quiet"]
    if subprocess.call([*pip, "--constraint", "constraints.txt", "--editable", ".[dev]"], cwd=ROOT):
        sys.exit("The install failed, for the reason above. Run the same command to try again.")
    stamp.write_bytes(wanted)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    install()
    os.environ["PATH"] = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"
    command = [str(SCRIPTS / sys.argv[1]), *sys.argv[2:]]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)  # so that Ctrl-C reaches the command alone
