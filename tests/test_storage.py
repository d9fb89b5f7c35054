import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from wordlab.storage import atomic, cached


def test_a_failed_write_leaves_the_old_file_and_nothing_else():
    Path("file").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(Path("file")) as staging:
        staging.write_text("half")
        raise OSError("the disk is full")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("file", "old")]


def test_jobs_that_ask_together_build_once():
    builds = []

    def build(folder):
        builds.append(folder)
        time.sleep(0.2)
        (folder / "done").write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: (cached("test", "together", build) / "done").read_text(), range(4)))
    assert (found, len(builds)) == (["whole"] * 4, 1)
