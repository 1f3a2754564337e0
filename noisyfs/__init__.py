"""Few-shot, noisy benchmarks for intent classification and slot labelling."""

from importlib import import_module
from typing import Any

from noisyfs.version import __version__ as __version__

# Each name's module is imported on first use, so that `import noisyfs` stays instant.
_MODULES = {
    "Benchmark": "benchmark.folder",
    "Channel": "channel.model",
    "Clip": "speech.interfaces",
    "ClipError": "speech.interfaces",
    "Corpus": "corpus.corpus",
    "NoisyfsError": "core.errors",
    "Prediction": "models.interface",
    "Recogniser": "speech.interfaces",
    "Result": "scoring.result",
    "Speech": "speech.options",
    "Synthesiser": "speech.interfaces",
    "Utterance": "corpus.utterance",
    "adapt": "models.adaptation.adapt",
    "apply_corrections": "benchmark.corrections",
    "audit": "assistant.audit.job",
    "build": "benchmark.build",
    "build_asr": "benchmark.asr",
    "compare": "scoring.compare",
    "evaluate": "scoring.evaluate",
    "harden": "assistant.harden.job",
    "learn_channel": "channel.learn",
    "load_model": "models.load",
    "parse": "models.parse",
    "perturb": "benchmark.perturb",
    "project": "projection.project",
    "publish": "hub.publish",
    "pull": "hub.pull",
    "read_corpus": "corpus.read",
    "run": "recipes.run",
    "score": "scoring.predictions",
    "tokenise": "language.tokens",
    "train": "models.load",
    "transcribe": "hypotheses.hypothesis",
    "verify": "benchmark.verify",
    "write_corpus": "corpus.export",
    "write_report": "report.results",
    "write_review": "report.review",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'noisyfs' has no attribute {name!r}")
    return getattr(import_module(f"noisyfs.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
