"""Gathers what each of Zhu et al.'s systems learns from."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.extras import require_extra
from noisyfs.core.records import JSON_SUFFIXES, find_header, is_json_lines, read_records, text_field
from noisyfs.core.textfiles import filled_lines, mend_surrogates, place
from noisyfs.core.workbooks import is_workbook
from noisyfs.corpus.corpus import Corpus, Reader
from noisyfs.corpus.formats.columns import TEXT
from noisyfs.corpus.read import Dataset, load_corpus
from noisyfs.corpus.utterance import MAX_CHARACTERS
from noisyfs.hypotheses.given import FileSource
from noisyfs.hypotheses.options import Aligner
from noisyfs.language import Language
from noisyfs.models.embeddings.base import Tokens
from noisyfs.models.settings import AdaptSettings, Reconstruction, System
from noisyfs.projection.project import check_aligner
from noisyfs.repair.file import Repair

logger = logging.getLogger(__name__)

if TYPE_CHECKING:
    from noisyfs.models.adaptation.model import AdaptedTagger

Texts = str | Path | Sequence[str]  # a file, or the texts themselves
_HEARD_COLUMNS = ("hypothesis", "asr", "asr_output", *TEXT, "transcript")
_SAID_COLUMNS = ("reference", "transcript", *TEXT)
_CORPUS_SUFFIXES = (".yml", ".yaml", ".conll", ".iob", ".parquet", ".zip")
_NEEDS = {
    "transcripts": None,
    "oracle-asr": "--labelled-asr",
    "oracle-both": "--labelled-asr",
}


def adapt(
    corpus: Dataset,
    asr_output: Texts | None = None,
    *,
    transcripts: Texts | None = None,
    labelled_asr: Dataset | None = None,
    aligner: Aligner = "sound",
    system: System = AdaptSettings.system,
    reconstruction: Reconstruction = AdaptSettings.reconstruction,
    adversarial: bool | None = None,
    size: int = AdaptSettings.size,
    epochs: int = AdaptSettings.epochs,
    reconstruction_weight: float = AdaptSettings.reconstruction_weight,
    adversarial_weight: float = AdaptSettings.adversarial_weight,
    seed: int = AdaptSettings.seed,
    language: str | None = None,
    reader: Reader | str | None = None,
    device: str = "cpu",
) -> "AdaptedTagger":
    """Train a slot tagger on a labelled corpus and unlabelled ASR output (Zhu, Lan and Yu 2018).

    Args:
        corpus: The labelled rows: a path, a built-in corpus's name, or rows.
        asr_output: Your recogniser's output, as a file or as texts.
        transcripts: Unlabelled transcripts, besides the corpus's own.
        labelled_asr: A labelled corpus of hypotheses, for the oracle systems.
        aligner: How the system `projected` projects labels.
        system: Their method, or one that they compare it with.
        reconstruction: How unlabelled text is reconstructed.
        adversarial: Whether a task classifier is used; by default, for `adapted` only.
        size: The size of the embeddings and of each LSTM.
        epochs: Passes over the data.
        reconstruction_weight, adversarial_weight: The weights of those losses.
        seed: Seeds the training.
        language: Such as `de`; by default the one that the file names.
        reader: Your own corpus reader, as an object or as `module:Class`.
        device: `cpu` or `cuda`.

    Returns:
        A model with `predict` and `save`.
    """
    settings = AdaptSettings.pick(locals())
    require_extra("torch", "adapt")
    check_aligner(aligner)
    given = {"--asr-output": asr_output, "--labelled-asr": labelled_asr}
    needed = _NEEDS.get(settings.system, "--asr-output")
    if needed and not given[needed]:
        raise NoisyfsError(f"the system {settings.system!r} needs {needed}")
    given["--transcripts"] = None if settings.reconstructs else transcripts
    for option in (option for option, value in given.items() if value and option != needed):
        logger.warning(f"The system {settings.system!r} does not use {option}.")
    said = load_corpus(corpus, reader, language=language)
    return _adapt(said, settings, asr_output, transcripts, labelled_asr, aligner, device)


def _adapt(
    said: Corpus,
    settings: AdaptSettings,
    asr_output: Texts | None,
    transcripts: Texts | None,
    labelled_asr: Dataset | None,
    aligner: Aligner,
    device: str,
) -> "AdaptedTagger":
    needed = _NEEDS.get(settings.system, "--asr-output")
    labelled = [] if settings.system == "oracle-asr" else list(said)
    unlabelled: list[Tokens] = []
    heard: list[Tokens] = []
    if labelled_asr and needed == "--labelled-asr":
        labelled += load_corpus(labelled_asr, language=said.language)
    elif settings.system == "projected":
        if not isinstance(asr_output, (str, Path)):
            raise NoisyfsError(
                "to project labels, give a file that pairs hypotheses with their rows"
            )
        labelled += (each.heard for each in FileSource(said, Path(asr_output), aligner).recognise())
    elif settings.reconstructs and asr_output:
        heard = _tokenised(asr_output, _HEARD_COLUMNS, said.language)
        unlabelled = [row.tokens for row in said]
        unlabelled += _tokenised(transcripts, _SAID_COLUMNS, said.language) if transcripts else []

    from noisyfs.models.adaptation.training import train_tagger

    model = train_tagger(settings, labelled, unlabelled, heard, device)
    model.repair = Repair.from_corpus(said)
    model.facts = {
        "labelled": len(labelled),
        "transcripts": len(unlabelled),
        "asr_output": len(heard),
        "simulated": any(map(_is_simulated, (asr_output, labelled_asr))),
    }
    return model


def _is_simulated(source: object) -> bool:
    if not isinstance(source, (str, Path)) or not Path(source).is_file():
        return False
    records = read_records(Path(source), []) if is_json_lines(Path(source)) else iter(())
    return any(record.get("recogniser") == SIMULATED for _, record in records)


def _tokenised(source: Texts, columns: Sequence[str], language: Language) -> list[Tokens]:
    texts: Iterable[tuple[object, str]]
    if isinstance(source, (str, Path)):
        texts = _texts(Path(source), columns)
    else:
        source, texts = "the list", ((f"text {n}", text) for n, text in enumerate(source, 1))
    found = []
    for where, text in texts:
        if len(text) > MAX_CHARACTERS:
            raise NoisyfsError(
                f"{where}: a text is over the limit of {MAX_CHARACTERS:,} characters"
            )
        found.append(tuple(language.tokenise(mend_surrogates(text))))
    if not any(found):
        raise NoisyfsError(f"{source} holds no words")
    if empty := found.count(()):
        logger.warning(f"Set aside {empty:,} unlabelled rows (no words).")
    return list(filter(None, found))


def _texts(path: Path, columns: Sequence[str]) -> Iterator[tuple[object, str]]:
    """Read texts from a corpus, a table or JSON with one of `columns`, or plain lines."""
    if path.is_dir() or path.suffix.lower() in _CORPUS_SUFFIXES:
        yield from ((path, row.text) for row in load_corpus(path))
        return
    is_table = path.suffix.lower() in (*JSON_SUFFIXES, ".csv", ".tsv")
    is_table = is_table or is_workbook(path) or is_json_lines(path)
    header = None if is_table else find_header(path, [columns])
    if not is_table and not (header and len(header[2]) > 1):
        yield from ((place(path, number), line) for number, line in filled_lines(path))
        return
    for where, record in read_records(path, [columns]):
        with located(where):
            column = next((name for name in columns if name in record), None)
            if column is None:
                raise NoisyfsError(f"a row needs `{columns[0]}` or `text`")
            yield where, text_field(record, column) or ""
