"""Tells whether a stored ASR condition is the one that is asked for, stale, or another one."""

from typing import Any, NamedTuple

from noisyfs.benchmark.card import flatten
from noisyfs.benchmark.first_release import differs_by_upgrade
from noisyfs.benchmark.manifest import AsrCondition

_ENGINES = ("synthesiser", "recogniser")
_VERSIONS = ("revision", "runtime", "graph")


class Differences(NamedTuple):
    """How the settings of a request differ from a stored condition's."""

    asked: list[str]  # in what the user chose: each as `name from old to new`
    stale: list[str]  # the names of hashes and versions that have changed behind the same choices


def differences(
    stored: AsrCondition, settings: dict[str, Any], is_first_release: bool
) -> Differences:
    old, new = dict(flatten(stored["settings"])), dict(flatten(settings))
    found = Differences([], [])
    for name in sorted(old.keys() | new.keys()):
        before, now = old.get(name), new.get(name)
        if before == now or _has_new_default(name, old, now):
            continue
        if is_first_release and (_is_fingerprint(name) or differs_by_upgrade(name, old)):
            continue
        if _is_fingerprint(name):
            found.stale.append(name)
        elif name.endswith(("sha256", "recordings")):
            found.asked.append(f"the content of the {name.partition('.')[0]} rows' file")
        else:
            found.asked.append(f"{name} from {_shown(before)} to {_shown(now)}")
    return found


def _has_new_default(name: str, old: dict[str, Any], now: Any) -> bool:
    """Whether a setting differs only because 0.3.0 made the engines quicker."""
    side, _, key = name.partition(".")
    if f"{side}.synthesiser.precision" in old:
        return False
    if key == "recogniser.window":
        return old.get(name) == "full" and now != "short"
    is_piper = old.get(f"{side}.synthesiser.engine") == "piper"
    return is_piper and key in ("synthesiser.precision", "synthesiser.graph")


def _shown(value: Any) -> Any:
    return "none" if value is None else value


def _is_fingerprint(name: str) -> bool:
    """Whether noisyfs works this setting out by itself, from an engine's files or code."""
    _, *path = name.split(".")
    if len(path) > 1 and path[0] in _ENGINES:
        return path[1].endswith("sha256") or path[1] in _VERSIONS
    return path == ["spoken_sha256"]
