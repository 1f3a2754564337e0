"""A cache on disk that survives a kill and can be shared by threads and processes."""

import sqlite3
import threading
import weakref
from contextlib import closing
from pathlib import Path
from typing import Any

from noisyfs.core.caches import size_limit
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import cache_dir, unusable_cache

# Shares of the size limit.
_CHECK_EVERY, _EVICT_ABOVE, _EVICT_TO = 0.01, 0.92, 0.8
_EVICT_OLDEST = """
    DELETE FROM entries WHERE rowid IN (
        SELECT id FROM (
            SELECT id, sum(size) OVER (ORDER BY id) - size AS before, sum(size) OVER () AS total
            FROM (SELECT rowid AS id, length(key) + length(value) AS size FROM entries)
        ) WHERE before < ? * total
    )
"""


class Store:
    """Bytes by key. Each write is a transaction of its own.

    Unless it is durable, it stays within `size_limit` by dropping the entries that have gone
    longest unused, so a caller must be ready for any entry to vanish. Row ids give that order.
    """

    def __init__(self, name: str, durable: bool = False, folder: Path | None = None) -> None:
        """Open a store. A `durable` one, for paid results, outlives a power cut and any limit."""
        self.path = (folder or cache_dir()) / f"{name}.sqlite"
        self._lock = threading.Lock()
        try:
            self._connection = sqlite3.connect(
                self.path, timeout=60, isolation_level=None, check_same_thread=False
            )
        except sqlite3.OperationalError as error:
            raise unusable_cache(self.path, error) from None
        weakref.finalize(self, self._connection.close)
        self._run(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        self._run("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL)")
        self._limit = None if durable else size_limit()
        self._unchecked_bytes, self._renew_below = 0, 0
        self._trim()

    @classmethod
    def clear(cls, path: Path) -> None:
        """Empty a store in place, since a command may have it open. A damaged one is deleted."""
        try:
            with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
                connection.executescript("DELETE FROM entries; VACUUM")
        except sqlite3.OperationalError as error:
            raise NoisyfsError(f"cannot clear the cache {path}: {error}") from None
        except sqlite3.DatabaseError:
            path.unlink()

    def _trim(self) -> None:
        """Evict down to a little under the limit, and note which entries would go next."""
        if self._limit is None:
            return
        self._unchecked_bytes = 0
        ((pages, free, page_bytes),) = self._run(
            "SELECT * FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()"
        )
        if (used := (pages - free) * page_bytes) < self._limit / 2:
            return
        if used > _EVICT_ABOVE * self._limit:
            self._run(_EVICT_OLDEST, 1 - _EVICT_TO * self._limit / used)
        if pages * page_bytes > self._limit:  # freed pages are reused, but the file keeps its size
            self._run("VACUUM")
        ((self._renew_below,),) = self._run("SELECT coalesce(avg(rowid), 0) FROM entries")

    def _run(self, statement: str, *parameters: Any) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(statement, parameters).fetchall()
        except sqlite3.OperationalError as error:
            raise unusable_cache(self.path, error) from None
        except sqlite3.DatabaseError as error:
            raise NoisyfsError(
                f"the cache {self.path} is damaged ({error}). "
                "Move it away, and what it held will be computed again."
            ) from None

    def get(self, key: str) -> bytes | None:
        rows = self._run("SELECT rowid, value FROM entries WHERE key = ?", key)
        if rows and rows[0][0] < self._renew_below:
            self.put(key, rows[0][1])  # which moves it to the back of the queue
        return rows[0][1] if rows else None

    def __contains__(self, key: str) -> bool:
        return bool(self._run("SELECT 1 FROM entries WHERE key = ?", key))

    def put(self, key: str, value: bytes) -> None:
        self._run("INSERT OR REPLACE INTO entries VALUES (?, ?)", key, value)
        self._unchecked_bytes += len(key) + len(value)
        if self._limit and self._unchecked_bytes > _CHECK_EVERY * self._limit:
            self._trim()

    def delete(self, key: str) -> None:
        self._run("DELETE FROM entries WHERE key = ?", key)

    def items(self) -> list[tuple[str, bytes]]:
        return self._run("SELECT key, value FROM entries ORDER BY key")
