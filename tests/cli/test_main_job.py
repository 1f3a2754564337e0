import subprocess
import sys

import datasets
import pytest

import noisyfs
from noisyfs.cli.main import main


def test_the_demo_then_the_main_job_in_the_same_folder(cli, request):
    lines = cli("demo").stdout.splitlines()
    scores = {line.split()[0]: line.split()[1] for line in lines if line.count("±") == 6}
    assert list(scores) == ["clean", "asr", "remove_c1", "replace_c1"]
    assert min(map(float, scores.values())) > 90

    request.getfixturevalue("data")
    cli("build-asr --dataset snips --episodes 1 --seeds 0")
    cli("perturb --mode replace --c 2")
    episodes = datasets.load_dataset("noisyfs-out/snips", "replace_c2")["test"]
    assert [len(row["support"]) for row in episodes] == [30]
    assert 3 < noisyfs.verify().manifest["conditions"]["asr"]["summary"][0]["normalised_wer"] < 35


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", {"torch", "datasets", "numpy"}),
        ("perturb --dataset demo --episodes 1 --mode remove", {"torch", "datasets", "onnxruntime"}),
    ],
)
def test_heavy_libraries_load_only_when_needed(arguments, unwanted):
    script = (
        "import sys; from noisyfs.cli.main import main; main(sys.argv[1:], standalone_mode=False)"
    )
    script += f"; assert not {unwanted} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script, *arguments.split()], check=True)


@pytest.mark.parametrize("command", main.commands)
def test_every_command_has_help(cli, command):
    assert main.commands[command].help.splitlines()[0] in cli(f"{command} --help").stdout


def test_every_public_name_imports():
    assert all(callable(getattr(noisyfs, name)) for name in noisyfs.__all__ if name[0] != "_")


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("build --dataset nowhere.csv", 1, "nowhere.csv: no such file"),
        ("build --dataset demo --seeds x", 2, "not like"),
        (
            "build-asr --dataset demo --episodes 1 --hypotheses gone.csv",
            1,
            "gone.csv: No such file",
        ),
        ("evaluate --dataset demo --model gpt", 1, "gpt is not a model"),
    ],
)
def test_mistakes_get_a_message_and_no_traceback(cli, line, code, message):
    assert message in cli(line, code=code).stderr
