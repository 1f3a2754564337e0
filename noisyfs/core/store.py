"""A cache on disk that survives a kill and can be shared by threads and processes."""

import sqlite3
import threading
import weakref
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import cache_dir


class Store:
    """Bytes by key. Each write is a transaction of its own."""

    def __init__(self, name: str, durable: bool = False, folder: Path | None = None) -> None:
        """`durable` also guards against a power cut, for results that were paid for."""
        self.path = (folder or cache_dir()) / f"{name}.sqlite"
        self._lock = threading.Lock()
        self._connection = sqlite3.connect(
            self.path, timeout=60, isolation_level=None, check_same_thread=False
        )
        weakref.finalize(self, self._connection.close)
        self._run(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        self._run("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL)")

    def _run(self, statement: str, *parameters: Any) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(statement, parameters).fetchall()
        except sqlite3.OperationalError as error:
            raise NoisyfsError(f"cannot use the cache {self.path}: {error}") from None
        except sqlite3.DatabaseError as error:
            raise NoisyfsError(
                f"the cache {self.path} is damaged ({error}). "
                "Move it away, and what it held will be computed again."
            ) from None

    def get(self, key: str) -> bytes | None:
        rows = self._run("SELECT value FROM entries WHERE key = ?", key)
        return rows[0][0] if rows else None

    def __contains__(self, key: str) -> bool:
        return bool(self._run("SELECT 1 FROM entries WHERE key = ?", key))

    def put(self, key: str, value: bytes) -> None:
        self._run("INSERT OR REPLACE INTO entries VALUES (?, ?)", key, value)

    def delete(self, key: str) -> None:
        self._run("DELETE FROM entries WHERE key = ?", key)

    def items(self) -> list[tuple[str, bytes]]:
        return self._run("SELECT key, value FROM entries ORDER BY key")
