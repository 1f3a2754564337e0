"""The optional extras, and the check that one is installed."""

from importlib.util import find_spec

from noisyfs.core.errors import NoisyfsError, listing

# The modules that each extra of pyproject.toml brings.
_MODULES = {
    "coqui": ("TTS",),
    "elmo": ("h5py",),
    "ray": ("ray",),
    "serve": ("python_multipart", "starlette", "uvicorn", "wyoming"),
    "torch": ("torch", "transformers"),
}


def require_extra(extra: str, needed_by: str) -> None:
    """Say in one line how to install a missing extra.

    It imports nothing, so call it where an option is first read, before any slow work.
    """
    if missing := [module for module in _MODULES[extra] if not _is_installed(module)]:
        raise NoisyfsError(
            f"{needed_by} needs the extra `{extra}` (missing: {listing(missing)}). "
            f'In a clone of noisyfs, run: pip install ".[{extra}]"'
        )


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:  # an import hook refuses it
        return False
