"""How hard each step of a repair pulls."""

from dataclasses import asdict, dataclass

from noisyfs.core.errors import NoisyfsError

_MOST_STRENGTH = 10


@dataclass(frozen=True)
class Strengths:
    """How hard each step of a repair pulls toward the assistant's words; 0 turns a step off.

    Attributes:
        resolve: For the search by sound and spelling. It multiplies the risk of harm that a
            change may carry.
        prompt: With a recording, the share of Whisper's prompt that the values may fill.
        fusion: With a recording, the weight of the assistant's phrasing in Whisper's decoder.
    """

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012  (a misspelt step would stay on)

    resolve: float = 1.0
    prompt: float = 1.0
    fusion: float = 0.3

    def __post_init__(self) -> None:
        for step, strength in asdict(self).items():
            if not 0 <= strength <= _MOST_STRENGTH:
                raise NoisyfsError(f"the strength of `{step}` must be from 0 to {_MOST_STRENGTH}")
