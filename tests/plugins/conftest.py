from collections import defaultdict
from pathlib import Path

import pytest
from hydra.core.config_store import ConfigStore

from wordlab import registry
from wordlab.nn import cells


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
