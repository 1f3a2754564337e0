"""Renders HTML pages that hold their own styles, images and audio, and need no network."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from noisyfs.report.cells import percent
from noisyfs.speech import audio
from noisyfs.version import __version__


def data_uri(content: str | bytes, media_type: str) -> str:
    encoded = base64.b64encode(content.encode() if isinstance(content, str) else content)
    return f"data:{media_type};base64,{encoded.decode()}"


def audio_uri(samples: np.ndarray) -> str:
    return data_uri(audio.encode(samples, "MP3", "MPEG_LAYER_III"), "audio/mpeg")


def render_page(template: str, **values: Any) -> str:
    """Fill a file of `templates/` with `values`, which are escaped. Write it with an `Output`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "data_uri": data_uri, "audio_uri": audio_uri}
    return environment.get_template(template).render(values, version=__version__)
