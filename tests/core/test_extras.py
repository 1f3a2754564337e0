import sys
import tomllib
from pathlib import Path

import pytest

from noisyfs.core import extras
from noisyfs.core.errors import NoisyfsError

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def test_a_missing_extra_is_named_in_one_line(monkeypatch):
    extras.require_extra("torch", "adapt")
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(NoisyfsError, match=r'^adapt needs .*transformers.*install "\.\[torch\]"$'):
        extras.require_extra("torch", "adapt")


def test_the_extras_are_those_of_the_package():
    assert set(extras._MODULES) == set(PROJECT["optional-dependencies"]) - {"dev"}
    assert not [name for name in PROJECT["dependencies"] if name.startswith(("torch", "transf"))]
