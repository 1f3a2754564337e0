import shutil
import stat
from pathlib import Path

import pytest

from noisyfs import NoisyfsError
from noisyfs.core.outputs import Output
from tests.support.builders import write


def test_our_own_unedited_file_is_replaced_even_in_a_copy_of_its_folder():
    Output(Path("a/out.txt")).write("first")
    Output(Path("a/out.txt")).write(["sec", "ond"])
    shutil.copytree("a", "b")
    Output(Path("b/out.txt")).write(b"third")
    assert [Path(f"{name}/out.txt").read_text() for name in "ab"] == ["second", "third"]


def test_an_edited_file_and_a_renamed_one_are_the_users():
    Output(Path("out.txt")).write("ours")
    shutil.copy("out.txt", "adopted.txt")
    write("out.txt", "ours, with a note")
    for name in ("out.txt", "adopted.txt"):
        with pytest.raises(NoisyfsError, match="--overwrite"):
            Output(Path(name))


def test_an_edit_made_during_the_slow_work_is_kept():
    output = Output(Path("out.txt"))
    write("out.txt", "typed meanwhile")
    with pytest.raises(NoisyfsError, match="left alone"):
        output.write("ours")
    assert [path.read_text() for path in Path().iterdir()] == ["typed meanwhile"]


def test_overwriting_keeps_the_files_mode_and_a_link_to_it():
    write("private.txt", "mine").chmod(0o600)
    Path("link.txt").symlink_to("private.txt")
    Output(Path("link.txt"), overwrite=True).write("ours")
    assert Path("link.txt").is_symlink() and Path("private.txt").read_text() == "ours"
    assert stat.S_IMODE(Path("private.txt").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("data/nlu.yml", "is an input"),
        ("data", "is a folder"),
        ("data/nlu.yml/deeper.txt", "not a writable folder"),
        ("/dev/null", "not an ordinary file|not a writable folder"),
    ],
)
def test_some_places_are_refused_even_with_overwrite(out, message):
    write("data/nlu.yml", "mine")
    with pytest.raises(NoisyfsError, match=message):
        Output(Path(out), overwrite=True, inputs=["data"])


def test_an_empty_file_has_nothing_to_lose():
    Output(write("made-by-mktemp", "")).write("ours")
    assert Path("made-by-mktemp").read_text() == "ours"
