import io
import os
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from hydra.core.config_store import ConfigStore
from hypothesis import settings

from wordlab import registry
from wordlab.cli import main
from wordlab.nn import cells

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated_home(tmp_path_factory):
    """Keeps every cache and output of the tests in a temporary folder, and the libraries offline."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in ["WORDLAB_CACHE", "HF_HOME", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"]:
            patch.setenv(name, str(home / name.lower()))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.delenv("WANDB_MODE", raising=False)
        patch.delenv("WORDLAB_PLUGINS", raising=False)
        patch.chdir(home)
        yield home


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED_DATA


def pytest_collection_modifyitems(items):
    for item in items:
        if "shared_data" in item.fixturenames:
            item.add_marker(pytest.mark.real_data)
        if item.get_closest_marker("gpu") and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip("there is no CUDA device"))


def pytest_configure(config):
    # Workers that each took every core would spend their time waiting for one another.
    if "PYTEST_XDIST_WORKER" in os.environ:
        os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
        torch.set_num_threads(1)
    if not torch.cuda.is_available():
        os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import, which torch may do at any time


@dataclass
class Result:
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the `wordlab` command in this process."""

    def run(*arguments, stdin=None):
        if stdin is not None:
            content = stdin if isinstance(stdin, bytes) else stdin.encode()
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([os.fspath(item) if isinstance(item, os.PathLike) else str(item) for item in arguments])
        return Result(int(stop.value.code or 0), *capsys.readouterr())

    return run


@pytest.fixture
def write_plugin(monkeypatch):
    """Writes files to ./wordlab_plugins. Whatever the test registers is forgotten after it."""
    for kind in ("model", "task", "data"):
        registry.registered(kind)
    claims = defaultdict(list, {key: list(classes) for key, classes in registry._claims.items()})
    monkeypatch.setattr(registry, "_claims", claims)
    monkeypatch.setattr(registry, "_tried", dict(registry._tried))
    monkeypatch.setattr(registry, "_failures", {})
    monkeypatch.setattr(cells, "CELLS", dict(cells.CELLS))
    for group in ("model", "data"):
        monkeypatch.setitem(ConfigStore.instance().repo, group, {})

    def write(name, code, folder="wordlab_plugins"):
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(code, encoding="utf-8")
        return str(path.resolve())

    return write
