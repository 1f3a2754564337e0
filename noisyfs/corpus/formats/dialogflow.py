"""Reads Dialogflow ES agent exports, zipped or unpacked."""

import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.textfiles import check_document_size, parse_json, read_json
from noisyfs.corpus.corpus import Rows, SetAside
from noisyfs.corpus.formats.documents import expecting
from noisyfs.corpus.formats.templates import TemplateFiller, built_in_values
from noisyfs.corpus.utterance import Piece, Slot, Utterance

MAX_ZIP_ENTRIES = 50_000
_PHRASES = re.compile(
    r"(?P<root>(?:.*/)?)intents/(?P<name>[^/]+)_usersays_(?P<language>[\w-]+)\.json"
)
_GAP = re.compile(r"@([\w.\-]+)(?::([\w\-]+))?")


def read_dialogflow(path: Path) -> Rows:
    if path.is_dir():
        names = [file.relative_to(path).as_posix() for file in path.glob("*/*.json")]
        yield from _agent_rows(path, names, lambda name: read_json(path / name))
        return
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            if len(entries) > MAX_ZIP_ENTRIES:
                raise NoisyfsError(f"{path}: more than the limit of {MAX_ZIP_ENTRIES:,} entries")
            check_document_size(f"{path}, unpacked", sum(entry.file_size for entry in entries))

            def load(name: str) -> Any:
                with archive.open(name) as file:
                    return parse_json(file.read(archive.getinfo(name).file_size), f"{path}/{name}")

            yield from _agent_rows(path, archive.namelist(), load)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise NoisyfsError(f"{path}: cannot be read as a zip file ({error})") from None


def _agent_rows(path: Path, names: list[str], load: Callable[[str], Any]) -> Rows:
    """Yield the agent's English training phrases. `load` parses one of the named JSON files."""
    known = {name for name in names if not name.startswith("__MACOSX/")}
    files = [match for name in sorted(known) if (match := _PHRASES.fullmatch(name))]
    languages = sorted({match["language"] for match in files})
    english = [language for language in languages if language.lower().startswith("en")]
    if not english:
        found = f" in English, only in {listing(languages)}" if languages else ""
        raise NoisyfsError(
            f"{path}: no Dialogflow ES training phrases (intents/*_usersays_*){found}"
        )
    filler = TemplateFiller()

    def values_of(root: str, kind: str) -> list[tuple[str, str | None]]:
        name = f"{root}entities/{kind}_entries_{english[0]}.json"
        return built_in_values(kind) + [
            (word, None if word == entry["value"] else entry["value"])
            for entry in (load(name) if name in known else [])
            for word in entry.get("synonyms") or [entry["value"]]
            if "@" not in word
        ]

    for match in (match for match in files if match["language"] == english[0]):
        with expecting(f"{path}/{match[0]}", "a Dialogflow intent"):
            definition = f"{match['root']}intents/{match['name']}.json"
            intent = load(definition)["name"] if definition in known else match["name"]
            for number, phrase in enumerate(load(match[0]), 1):
                where = f"{path}/{match[0]}, phrase {number}"
                rows: list[Any] = [[_piece(part) for part in phrase["data"]]]
                with located(where):
                    if phrase.get("isTemplate"):
                        template, kinds = _template("".join(piece.text for piece in rows[0]))
                        values = {slot: values_of(match["root"], k) for slot, k in kinds.items()}
                        if not all(values.values()):
                            yield where, SetAside("no values for an entity in a template")
                            continue
                        rows = [row for _, row in filler.fill([template], values)]
                    utterances = [Utterance.from_pieces(row, intent) for row in rows]
                yield from ((where, utterance) for utterance in utterances)


def _piece(part: dict[str, Any]) -> Piece:
    kind = (part.get("meta") or "").removeprefix("@")
    is_slot = kind not in ("", "sys.ignore")
    return Piece(part["text"], Slot(part.get("alias") or kind) if is_slot else None)


def _template(text: str) -> tuple[list[Piece], dict[str, str]]:
    """Cut a template such as `a @size:cup` into pieces, and give each slot's entity type."""
    parts = _GAP.split(text)
    pieces, kinds = [Piece(parts[0])], {}
    for kind, alias, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        kinds[alias or kind] = kind
        pieces += [Piece("", Slot(alias or kind)), Piece(after)]
    return pieces, kinds
