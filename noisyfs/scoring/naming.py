"""Names a result after its model, so that two settings of one model are two results."""

import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import PurePath
from typing import Any

from noisyfs.core.hashing import content_hash
from noisyfs.models.settings import Settings

_IN_OWN_NAME = ("noise_aware", "embeddings")  # as in `recommended-plain` and `proto-glove`
_LONGEST_SUFFIX = 60  # characters, since the name becomes a file's


def changed_settings(settings: Settings) -> dict[str, Any]:
    """The settings that differ from the method's defaults, less those that follow from others."""
    changed: dict[str, Any] = {}
    for field in fields(settings):
        value = getattr(settings, field.name)
        if getattr(type(settings)(settings.method, **changed), field.name) != value:
            changed[field.name] = value
    return changed


def settings_name(settings: Settings) -> str:
    """Name a model after its method and its changed settings: `recommended-no-label-names`."""
    changed = changed_settings(settings)
    unsaid = {name: value for name, value in changed.items() if name not in _IN_OWN_NAME}
    if settings.encoder.partition("@")[0] == type(settings).encoder:
        unsaid.pop("encoder", None)  # a saved model pins the default's revision
    return settings.name + suffix_for(unsaid)


def suffix_for(settings: Mapping[str, Any]) -> str:
    """Spell settings much as their options are written, as in `-hidden-size-64`."""
    words = "".join(f"-{_spelt(name, value)}" for name, value in sorted(settings.items()))
    suffix = re.sub(r"(?:[^\w.]|_)+", "-", words).rstrip("-")
    return suffix if len(suffix) <= _LONGEST_SUFFIX else f"-{content_hash(words)[:6]}"


def _spelt(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return name if value else f"no-{name}"
    return f"{name}-{PurePath(value).name if isinstance(value, str) else value}"
