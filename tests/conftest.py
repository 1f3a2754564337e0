import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import noisyfs
from noisyfs.cli.main import main
from tests.support.builders import DEMO_TEST_ROWS, garbled, write_rows
from tests.support.hub import FakeHub
from tests.support.servers import serving

pytest_plugins = ["tests.support.browser"]
settings.register_profile("quick", max_examples=120, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
if "PYTEST_XDIST_WORKER" in os.environ:  # torch's threads stall when the cores are shared
    os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """Keep the user's caches and AWS account out of reach. Model weights are shared."""
    root = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        if data := os.environ.get("NOISYFS_DATA_DIR"):
            patch.setenv("NOISYFS_DATA_DIR", str(Path(data).resolve()))
        for name, value in {
            "NOISYFS_CACHE_DIR": root / "cache",
            "HF_DATASETS_CACHE": root / "datasets",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": root / "absent",
            "AWS_SHARED_CREDENTIALS_FILE": root / "absent",
            "AWS_EC2_METADATA_DISABLED": "true",
            "RAY_USAGE_STATS_ENABLED": "0",
        }.items():
            patch.setenv(name, str(value))
        yield


@pytest.fixture(autouse=True)
def _own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    """Call it to switch to a cache that holds the converted models and nothing else."""
    graphs = Path(os.environ["NOISYFS_CACHE_DIR"], "graphs")
    graphs.mkdir(parents=True, exist_ok=True)

    def switch():
        folder = tmp_path_factory.mktemp("cache")
        (folder / "graphs").symlink_to(graphs)
        monkeypatch.setenv("NOISYFS_CACHE_DIR", str(folder))
        return folder

    return switch


@pytest.fixture(scope="session")
def data(_isolated):
    if not os.environ.get("NOISYFS_DATA_DIR"):
        pytest.skip("NOISYFS_DATA_DIR does not name the folder of real corpora")
    return Path(os.environ["NOISYFS_DATA_DIR"])


@pytest.fixture
def hub(monkeypatch):
    from huggingface_hub import HfApi

    from noisyfs.hub import publish, pull

    fake = FakeHub()
    with serving(fake) as fake.url:
        for module in (publish, pull):
            monkeypatch.setattr(module, "HfApi", lambda: HfApi(endpoint=fake.url, token="hf_dummy"))
        yield fake


@pytest.fixture
def cli():
    """Run a command line in this process, and insist on its exit code."""

    def run(line, *more, code=0, input=None):
        arguments = [*line.split(), *map(str, more)]
        result = CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture(scope="session")
def _built(tmp_path_factory, _isolated):
    root = tmp_path_factory.mktemp("built")
    benchmark = noisyfs.build(
        "demo", root / "demo", episodes=3, seeds=[0, 1], k_support=5, k_query=4
    )
    for mode in ("remove", "replace"):
        noisyfs.perturb(benchmark, mode, [1, 2])
    rows = [{"id": row.id, "hypothesis": garbled(row.text)} for row in DEMO_TEST_ROWS]
    noisyfs.build_asr(benchmark, hypotheses=write_rows(root / "heard.jsonl", rows))
    return benchmark.folder


@pytest.fixture
def bench(_built):
    """A small benchmark in `noisyfs-out/demo`, with made-up hypotheses as its `asr` condition."""
    return noisyfs.Benchmark.open(shutil.copytree(_built, Path("noisyfs-out/demo")))
