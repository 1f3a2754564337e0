"""Kills, full disks, damaged files and commands at once. `NOISYFS_KILLS=20` makes it thorough."""

import os
import random
import resource
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import noisyfs
from noisyfs.core.hashing import file_hash
from tests.support.builders import COMMAND, DEMO_TEST_ROWS, write
from tests.support.recipes import small_recipe, state_of

KILLS = int(os.environ.get("NOISYFS_KILLS", "2"))


def content_of(path):
    return sorted(map(file_hash, path.glob("model.*") if path.is_dir() else [path]))


# Each writes to the path at the end of its line. `run` covers `train` and `evaluate`.
LONG_COMMANDS = {
    "run recipe.toml --out {}": state_of,
    "perturb --dataset demo --episodes 40 --mode replace --c 1-3 --out {}": state_of,
    "transcribe nlu.yml --out {}": content_of,
    "harden nlu.yml --asr simulated --no-check --out {}.yml": lambda p: content_of(
        Path(f"{p}.yml")
    ),
    "adapt nlu.yml --asr-output logs.txt --epochs 1 --size 8 --out {}": content_of,
}


@pytest.fixture(autouse=True)
def _inputs():
    small_recipe(Path())
    noisyfs.write_corpus(DEMO_TEST_ROWS[::20], "nlu.yml")
    write("logs.txt", "wake me at sex\n")
    noisyfs.Channel.load().hear("zorblat quuxes", strength=30)  # so that its word list is cached


def command(line, **options):
    return subprocess.run([*COMMAND, *line.split()], capture_output=True, text=True, **options)


@pytest.mark.parametrize("line", LONG_COMMANDS)
def test_a_command_killed_at_random_moments_ends_as_if_it_never_was(line, empty_cache):
    empty_cache()
    start = time.monotonic()
    command(line.format("whole"), check=True)
    seconds, chance = time.monotonic() - start, random.Random(line)
    empty_cache()
    for moment in sorted(chance.uniform(0.3, 0.9) for _ in range(KILLS)):
        try:
            command(line.format("cut"), timeout=moment * seconds, check=True)
        except subprocess.TimeoutExpired:
            if Path("cut/manifest.json").exists():  # it never lists rows that are not there
                benchmark = noisyfs.Benchmark.open("cut")
                assert all(benchmark.episodes(name) for name in benchmark.conditions)
    command(line.format("cut"), check=True)
    assert LONG_COMMANDS[line](Path("cut")) == LONG_COMMANDS[line](Path("whole"))


@pytest.mark.parametrize("room", [0, 3_000, 12_000, 200_000])
def test_a_full_disk_gives_a_message_and_a_rerun_completes(room, cli):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    failed = command("run recipe.toml --out cut", preexec_fn=fill_disk)
    assert failed.returncode == 1
    assert failed.stderr.splitlines()[-1].startswith("Error: ")
    assert "Traceback" not in failed.stderr
    assert not list(Path("cut").rglob("*.partial"))
    cli("run recipe.toml --out cut")
    cli("run recipe.toml --out whole")
    assert state_of(Path("cut")) == state_of(Path("whole"))


def test_any_truncated_file_is_mended_or_named(cli, empty_cache):
    cache = empty_cache()
    cli("run recipe.toml --out whole")
    expected = state_of(Path("whole"))
    patterns = ("data/*/test*", "*.json", "*.md", "results/*", "checkpoints/*/*/*", ".*/*.sqlite")
    names = [path.relative_to("whole") for p in patterns for path in Path("whole").glob(p)]
    for number, name in enumerate([*names, *cache.glob("*.sqlite")]):
        folder = shutil.copytree("whole", Path(f"cut{number}"))
        damaged = folder / name
        os.truncate(damaged, damaged.stat().st_size // 2)
        if damaged.suffix == ".sqlite":  # or it would not be needed
            shutil.rmtree(folder / "results")
        try:
            noisyfs.run("recipe.toml", folder)
        except noisyfs.NoisyfsError as error:
            assert damaged.name in str(error)
            assert damaged.suffix != ".parquet"
            if damaged.name == "manifest.json":
                continue
            damaged.unlink()
            shutil.rmtree(folder / "checkpoints")
            noisyfs.run("recipe.toml", folder)
        assert state_of(folder) == expected, name


def test_two_runs_on_one_folder(cli):
    line = [*COMMAND, "run", "recipe.toml", "--out", "shared"]
    processes = [subprocess.Popen(line) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    cli("run recipe.toml --out whole")
    assert state_of(Path("shared")) == state_of(Path("whole"))
