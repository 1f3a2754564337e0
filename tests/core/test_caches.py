import json
import os
from pathlib import Path

import pytest

from noisyfs import NoisyfsError
from noisyfs.core.caches import trim_folder
from noisyfs.core.store import Store
from tests.support.builders import write

LIMIT = 2_000_000
VALUE = bytes(10_000)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NOISYFS_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("NOISYFS_CACHE_LIMIT_GB", str(LIMIT / 1e9))
    return tmp_path / "cache"


def test_a_store_stays_within_the_limit_and_keeps_what_is_in_use(folder):
    store = Store("embeddings")
    for number in range(1_000):
        store.put(str(number), VALUE)
        assert store.get("0") == VALUE
        assert store.path.stat().st_size <= LIMIT
    assert "1" not in store and "999" in store


def test_a_store_that_is_already_too_large_shrinks_when_opened(folder):
    unlimited = Store("audio", durable=True)
    for number in range(250):
        unlimited.put(str(number), VALUE)
    assert "249" in Store("audio") and unlimited.path.stat().st_size <= LIMIT


def test_paid_results_are_neither_evicted_nor_cleared(folder, cli):
    paid, free = Store("paid-audio", durable=True), Store("audio")
    for number in range(250):
        paid.put(str(number), VALUE)
    free.put("clip", VALUE)
    graph, foreign = write(folder / "graphs/a.onnx", VALUE), write(folder / "notes.txt", "mine")
    listed = json.loads(cli("cache --json").stdout)["caches"]
    assert [(c["name"], c["is_paid"]) for c in listed] == [
        ("audio", False),
        ("graphs", False),
        ("paid-audio", True),
    ]
    assert "never cleared" in cli("cache --clear paid-audio", code=1).stderr
    cli("cache --clear graphs")
    assert not graph.exists() and "clip" in free
    cli("cache --clear")
    assert "clip" not in free and len(paid.items()) == 250 and foreign.exists()


def test_a_damaged_cache_can_be_cleared(folder, cli):
    write(folder / "audio.sqlite", "not a database" * 100)
    cli("cache --clear")
    assert Store("audio").items() == []


def test_a_folder_loses_its_least_recently_used_files(folder):
    files = [write(folder / f"{number}.onnx", bytes(900_000)) for number in range(4)]
    for number, file in enumerate(files):
        os.utime(file, (number, number))
    trim_folder(folder, keep=files[0])
    assert sorted(folder.iterdir()) == [files[0], files[3]]


@pytest.mark.parametrize("written", ["lots", "0", "inf", "nan"])
def test_a_limit_that_is_no_size_is_named(folder, written, monkeypatch, cli):
    monkeypatch.setenv("NOISYFS_CACHE_LIMIT_GB", written)
    assert "NOISYFS_CACHE_LIMIT_GB must be" in cli("cache", code=1).stderr


@pytest.mark.parametrize("is_there", [True, False])
def test_a_cache_folder_that_cannot_be_written_is_named_in_one_line(is_there, monkeypatch):
    Path("locked").mkdir(0o500)
    if os.access("locked", os.W_OK):  # nothing is read-only to root, so put other things in the way
        Path("locked/audio.sqlite").mkdir()
        Path("locked/new").touch()
    monkeypatch.setenv("NOISYFS_CACHE_DIR", "locked" if is_there else "locked/new")
    with pytest.raises(NoisyfsError, match=r"cannot use the cache locked.*NOISYFS_CACHE_DIR"):
        Store("audio")
