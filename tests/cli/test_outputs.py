"""The rule for output, on every command that writes."""

import shutil
from pathlib import Path

import pytest

import noisyfs
from noisyfs.cli.main import main
from tests.support.builders import DEMO, write, write_rows

NOTES = "Years of someone's work.\n"
RESULT = Path(__file__).parents[1] / "fixtures/v2/results/Overlap.json"
# A command line, and the file of the user's that lies where it would write. `unread.csv` is
# malformed and `absent.onnx` is absent, so work that starts before the check gives another error.
CASES = [
    ("adapt unread.csv --out mine", "mine/notes.txt"),
    ("audit unread.csv", "noisyfs-audit.html"),
    ("audit unread.csv --out domain.yml", "domain.yml"),
    ("audit unread.csv --junit tests.xml", "tests.xml"),
    ("build --dataset unread.csv", "noisyfs-out/unread/README.md"),
    ("build --dataset unread.csv --out mine", "mine/manifest.json"),
    ("build --dataset unread.csv --out mine --overwrite", "mine/README.md"),
    ("build-asr --dataset unread.csv --out mine", "mine/README.md"),
    ("compare a b --dataset unread.csv --out mine", "mine/README.md"),
    ("convert unread.csv --out nlu.yml", "nlu.yml"),
    ("convert unread.csv --to seq --out mine", "mine/label"),
    ("demo --out mine", "mine/README.md"),
    ("evaluate --dataset unread.csv --out mine", "mine/results/recommended.json"),
    ("fit unread.csv", "noisyfs-model/notes.txt"),
    ("fit unread.csv --out mine", "mine"),
    ("fit unread.csv --out mine", "mine/model.safetensors"),
    ("harden nlu.csv --voices absent.onnx", "nlu-hardened.csv"),
    ("harden nlu.csv --voices absent.onnx", "nlu-hardened.csv.report.json"),
    ("harden nlu.csv --voices absent.onnx", "nlu.repair.json"),
    ("harden nlu.csv --voices absent.onnx --out mine.csv", "mine.csv"),
    ("harden nlu.csv --voices absent.onnx --repair-out mine.json", "mine.json"),
    ("harden nlu.csv --voices absent.onnx --transcribe-vocabulary mine.txt", "mine.txt"),
    ("harden nlu.csv --voices absent.onnx --whisper-prompt mine.txt", "mine.txt"),
    ("learn-channel unread.csv", "noisyfs-channel.json"),
    ("learn-channel unread.csv --out mine.json", "mine.json"),
    ("perturb --mode remove --dataset unread.csv --out mine", "mine/README.md"),
    ("pull someone/benchmark --out mine", "mine/README.md"),
    ("report --dataset unread.csv --out mine", "mine/README.md"),
    ("report result.json --to mine", "mine/index.html"),
    ("report result.json --to mine", "mine/results.md"),
    ("review --dataset unread.csv --out mine", "mine/README.md"),
    ("review --page mine.html", "mine.html"),
    ("review", "noisyfs-out/demo/review-asr.html"),
    ("run recipe.toml --out mine", "mine/README.md"),
    ("run recipe.toml", "noisyfs-out/demo/report/results.md"),
    ("score answers.jsonl --dataset unread.csv --out mine", "mine/README.md"),
    ("train --dataset unread.csv --out mine", "mine/README.md"),
    ("transcribe unread.csv --out mine.jsonl", "mine.jsonl"),
    ("transcribe nlu.csv --voices absent.onnx --keep-audio mine", "mine/index.jsonl"),
]
# `publish` writes only a benchmark's own manifest and card, and `cache` only in the cache folder.
WRITE_NOWHERE_ELSE = {"cache", "predict", "publish", "serve", "verify"}


def files():
    found = (path for path in Path().rglob("*") if path.is_file() and ".noisyfs" not in path.parts)
    return {path: (path.read_bytes(), path.stat().st_mode) for path in found}


def test_every_command_that_writes_has_a_case_for_each_destination():
    lines = [line.split() for line, _ in CASES]
    for name in main.commands.keys() - WRITE_NOWHERE_ELSE:
        tried = {word for words in lines if words[0] == name for word in words}
        flags = {flag for option in main.commands[name].params for flag in option.opts}
        assert {name} | {flag for flag in flags if flag.endswith("-out")} <= tried


@pytest.mark.parametrize(("line", "theirs"), CASES)
def test_a_users_file_is_refused_before_any_work(cli, bench, hub, line, theirs):
    write("unread.csv", "text,intent\nan [unclosed](slot,greet\n")
    write("recipe.toml", 'dataset = "demo"\nperturb = {mode = "case"}\nscore = {model = "proto"}')
    noisyfs.write_corpus(DEMO, "nlu.csv")
    shutil.copy(RESULT, "result.json")
    write(theirs, NOTES).chmod(0o600)
    before = files()
    error = cli(line, code=1).stderr.splitlines()[-1]
    assert "left alone" in error or "not a noisyfs model" in error
    assert files() == before


@pytest.mark.parametrize(
    "line",
    [
        "convert nlu.csv --out out.jsonl",
        "learn-channel heard.jsonl --out out.jsonl",
        "transcribe nlu.csv --hypotheses heard.jsonl --out out.jsonl",
    ],
)
def test_a_rerun_works_until_the_output_is_edited_and_no_input_is_replaced(cli, line):
    noisyfs.write_corpus(DEMO[:3], "nlu.csv")
    write_rows("heard.jsonl", [{"reference": r.text, "hypothesis": r.text[2:]} for r in DEMO[:3]])
    cli(line)
    cli(line)
    written = Path("out.jsonl").read_text()
    write("out.jsonl", written + NOTES).chmod(0o600)
    assert "--overwrite" in cli(line, code=1).stderr
    cli(line, "--overwrite")
    assert files()[Path("out.jsonl")] == (written.encode(), 0o100600)
    onto_input = line.replace("out.jsonl", line.split()[1])
    assert "is an input" in cli(onto_input, "--overwrite", code=1).stderr


@pytest.mark.parametrize(
    "save",
    [
        lambda path, **options: noisyfs.write_corpus(DEMO, path, **options),
        lambda path, **options: noisyfs.Channel.load().save(path, **options),
        lambda path, **options: noisyfs.Repair.from_corpus(DEMO[:20]).save(path, **options),
        lambda path, **options: noisyfs.Result.load(RESULT).save(path, **options),
    ],
    ids=["corpus", "channel", "repair", "result"],
)
def test_python_follows_the_same_rule(save):
    theirs = write("mine.json", NOTES)
    with pytest.raises(noisyfs.NoisyfsError, match="left alone"):
        save(theirs)
    assert theirs.read_text() == NOTES
    save(theirs, overwrite=True)
    save(theirs)
    assert theirs.read_text() != NOTES
