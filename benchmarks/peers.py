"""Environments for peers whose requirements do not fit beside wordlab's."""

import subprocess
import venv
from collections.abc import Sequence
from pathlib import Path

PEERS = Path(__file__).parent / ".peers"


def peer_python(name: str, requirements: Sequence[str]) -> Path:
    """The Python of an environment that holds the requirements. It is made on first use."""
    python, installed = PEERS / name / "bin" / "python", PEERS / name / "requirements.txt"
    wanted = "\n".join(requirements)
    if not installed.exists() or installed.read_text() != wanted:
        if not python.exists():
            venv.create(PEERS / name, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        installed.write_text(wanted)
    return python
