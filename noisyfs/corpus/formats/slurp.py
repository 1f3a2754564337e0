"""Reads SLURP's own files for use with its recordings."""

from pathlib import Path

from noisyfs.core.records import json_lines_records
from noisyfs.corpus.corpus import PROVISIONAL, Rows, SetAside
from noisyfs.corpus.formats.markup import parse_slurp
from noisyfs.corpus.utterance import Utterance


def read_spoken_slurp(path: Path) -> Rows:
    """Yield the rows whose labelled sentence is the one that people read aloud.

    The intent is the scenario and the action, which SLURP scores. Its `intent` field has slips.
    """
    for where, record in json_lines_records(path):
        intent = f"{record['scenario']}_{record['action']}"
        pieces = parse_slurp(record["sentence_annotation"])
        row = Utterance.from_pieces(pieces, intent, str(record["slurp_id"]), language=PROVISIONAL)
        is_spoken = row.language.tokenise(row.text) == row.language.tokenise(record["sentence"])
        yield where, row if is_spoken else SetAside("labelled on other words than were spoken")
