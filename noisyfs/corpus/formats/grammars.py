"""Recognises voice assistants' grammars: Home Assistant's, and those that are not read."""

import re
from pathlib import Path

from noisyfs.core.textfiles import UnrecognisedFileError
from noisyfs.corpus.corpus import ReadOptions, Rows
from noisyfs.corpus.formats.rasa_files import YAML_SUFFIXES

BUILT_IN_SENTENCES = "home-assistant"  # the name of that corpus
_SNIFFED_BYTES = 2**20
_SECTION = r"""(?m)^["']?(?:{})["']? *:"""
_HAS_SENTENCES = re.compile(r"""\bsentences["']? *:""")
_HAS_LISTS = re.compile(_SECTION.format("lists|expansion_rules|skip_words"))
_AS_A_TABLE = (
    "Write some of its sentences in a table of text and intent, with slots as [Oslo](city)."
)
# Each kind of file: its suffixes, what gives it away, and what to do instead.
_NOT_READ = {
    "a Rhasspy grammar": ((".ini",), r"(?m)^\[\w+\] *$", _AS_A_TABLE),
    "a Rhasspy sentence list": (YAML_SUFFIXES, _SECTION.format("sentences"), _AS_A_TABLE),
    "a Picovoice Rhino context": (
        YAML_SUFFIXES,
        r"(?m)^ +expressions *:",
        _AS_A_TABLE,
    ),
    "a compiled Picovoice Rhino context": ((".rhn",), "", _AS_A_TABLE),
    "a Snips NLU dataset in YAML": (
        YAML_SUFFIXES,
        r"(?m)^type *: *(?:intent|entity)\b",
        "Turn it into JSON with `snips-nlu generate-dataset`, and give that.",
    ),
}


def _start(file: Path) -> str:
    with file.open(encoding="utf-8-sig", errors="replace") as opened:
        return opened.read(_SNIFFED_BYTES)


def refuse_other_grammar(file: Path) -> None:
    """Name a file of Rhasspy, Rhino or Snips, which would otherwise seem merely empty."""
    for kind, (suffixes, pattern, remedy) in _NOT_READ.items():
        if file.suffix.lower() in suffixes and re.search(pattern, _start(file)):
            raise UnrecognisedFileError(f"{file} is {kind}, which noisyfs does not read. {remedy}")


def has_sentences(file: Path) -> bool:
    """Whether a YAML file holds Home Assistant's sentences."""
    is_yaml = file.suffix.lower() in YAML_SUFFIXES
    text = _start(file) if is_yaml else ""
    return bool(re.search(_SECTION.format("intents"), text) and _HAS_SENTENCES.search(text))


def has_lists(file: Path) -> bool:
    """Whether a YAML file holds lists or rules for such sentences, as `_common.yaml` does."""
    return file.suffix.lower() in YAML_SUFFIXES and bool(_HAS_LISTS.search(_start(file)))


def sentence_rows(files: list[Path], within: object, options: ReadOptions) -> Rows:
    """Read Home Assistant's sentences. Only they need hassil, so it is imported here."""
    from noisyfs.corpus.formats.home_assistant import read_sentences

    return read_sentences(files, within, options)
