"""Token ids in a file."""

import copy
import threading
import weakref
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray


class StoredIds:
    """Slices like an int32 array. Each slice is read afresh: the pages of a memory map would stay resident."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        self._lock = threading.Lock()
        self._span = range(path.stat().st_size // 4)
        self._whole: StoredIds | None = None
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return len(self._span)

    def __getitem__(self, span: slice) -> NDArray[np.int32]:
        wanted = self._span[span]
        ids = np.empty(len(wanted), np.int32)
        with self._lock:
            self._file.seek(4 * wanted.start)
            if self._file.readinto(ids.data) < ids.nbytes:
                raise OSError(f"{self._file.name} was cut short while it was in use.")
        return ids

    def part(self, start: int, stop: int) -> Self:
        """A stretch of the ids, which stays on disk."""
        part = copy.copy(self)
        part._span, part._whole = self._span[start:stop], self  # the whole keeps the file open
        return part
