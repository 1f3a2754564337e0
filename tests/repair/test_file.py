import json
import pickle
import subprocess
import sys

import pytest

from noisyfs import NoisyfsError
from noisyfs.repair.file import load_repair
from tests.support.builders import write
from tests.support.repairs import CAFE


def test_a_saved_repair_is_the_same_repair():
    repair = CAFE.with_strengths(fusion=0)
    repair.save("cafe.repair.json")
    loaded = load_repair("cafe.repair.json")
    assert loaded == repair == pickle.loads(pickle.dumps(repair))
    assert loaded.fingerprint == CAFE.fingerprint
    assert '    ["light roast", ["light roast"]],\n' in loaded.to_text()
    assert sum(loaded.wordings("size").values()) == pytest.approx(1)


def test_fix_needs_no_torch():
    CAFE.save("cafe.json")
    program = (
        "import sys; from noisyfs.repair.file import load_repair\n"
        "print(load_repair('cafe.json').fix('make me a dark roste latte'), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == "make me a dark roast latte False\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "is not a noisyfs repair file"),
        ({"format_version": 2}, "Upgrade noisyfs"),
        ({"strengths": {"resolve": -1}}, "`resolve` must be from 0 to 10"),
        ({"strengths": {"resolve": "high"}}, "strengths.resolve"),
        ({"strengths": {"resolv": 0}}, "resolv"),
        ({"novelty": {"size": 0}}, "novelty of `size`"),
        ({"templates": {"brew a {drink}": 0}}, "must be 1 or more"),
        ({"catalogue": {"slots": 3}}, "catalogue"),
    ],
)
def test_a_damaged_file_is_refused_with_its_name_and_the_cause(change, message):
    write("bad.json", json.dumps(CAFE.to_json() | change))
    with pytest.raises(NoisyfsError, match=rf"bad\.json.*{message}"):
        load_repair("bad.json")


def test_a_missing_file_says_how_to_make_one():
    with pytest.raises(NoisyfsError, match="noisyfs harden"):
        load_repair("absent.json")
