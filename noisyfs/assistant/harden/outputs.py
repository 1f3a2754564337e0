"""Names the files that `harden` writes, and picks the writer for the copy's format."""

from pathlib import Path

from noisyfs.assistant.harden.alexa import AlexaWriter
from noisyfs.assistant.harden.options import HardenOptions
from noisyfs.assistant.harden.rasa import RasaWriter, WholeRasaWriter
from noisyfs.assistant.harden.rows import RowsWriter
from noisyfs.assistant.harden.writer import VariantWriter
from noisyfs.benchmark.sources import benchmark_name
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.groups import grouped
from noisyfs.core.hashing import file_hash
from noisyfs.core.outputs import Output, was_written
from noisyfs.core.textfiles import read_json
from noisyfs.core.workbooks import is_workbook
from noisyfs.corpus.files import reader_for
from noisyfs.corpus.formats.alexa import is_alexa
from noisyfs.corpus.formats.columns import read_columns
from noisyfs.corpus.formats.documents import read_document
from noisyfs.corpus.formats.rasa import read_rasa
from noisyfs.repair.file import Repair
from noisyfs.repair.vocabulary import transcribe_vocabulary, whisper_prompt


def writer_class(path: Path, out: str | Path | None, has_reader: bool) -> type[VariantWriter]:
    """The writer that keeps this file's format, if there is one; else the one that `out` names."""
    read = reader_for(path) if path.is_file() and not has_reader else None
    if read is read_document and is_alexa(read_json(path)):
        return AlexaWriter
    if read is read_rasa:
        return RasaWriter
    if read is read_columns and not is_workbook(path):
        return RowsWriter
    return WholeRasaWriter if _kind(Path(out or "").suffix) == ".yml" else VariantWriter


class HardenOutputs:
    """The copy, its report, the repair and any vocabularies. Making this checks their places."""

    def __init__(
        self, source: Path, suffix: str, options: HardenOptions, is_simulated: bool
    ) -> None:
        name = benchmark_name(source)
        copy = Path(options.out or f"{name}-hardened{'-simulated' * is_simulated}{suffix}")
        report = copy.with_name(f"{copy.name}.report.json")
        repair = Path(options.repair_out or copy.with_name(f"{name}.repair.json"))
        inputs = [source, options.catalogue]
        overwrite = options.overwrite or _is_vouched_for(copy, report)
        self.copy = Output(copy, overwrite, inputs)
        if _kind(copy.suffix) != _kind(suffix):
            raise NoisyfsError(f"the copy of {source} is a {suffix} file; --out must be one too")
        self.report = Output(report, overwrite or _is_old_report(report), inputs)
        self.repair = Output(repair, options.overwrite, inputs, "--repair-out")
        self._exports = [
            (Output(Path(path), options.overwrite, inputs, flag), export)
            for path, flag, export in (
                (options.transcribe_vocabulary, "--transcribe-vocabulary", transcribe_vocabulary),
                (options.whisper_prompt, "--whisper-prompt", whisper_prompt),
            )
            if path
        ]
        self._all = [self.copy, self.report, self.repair, *(output for output, _ in self._exports)]
        for _, *others in grouped(self._all, lambda output: output.path.resolve()).values():
            for other in others:
                raise NoisyfsError(f"{other.path} is named twice. Choose another {other.option}.")

    def write(self, copy: str, report: str, repair: Repair) -> None:
        """Write every file, or none if one has been edited since it was checked."""
        for output in self._all:
            output.check()
        self.repair.write(repair.to_text())
        for output, export in self._exports:
            output.write(export(repair))
        self.copy.write(copy)
        self.report.write(report)


def _kind(suffix: str) -> str:
    return suffix.lower().replace("yaml", "yml")


def _hash_in_old_report(report: Path) -> str | None:
    """The copy's hash, if this is a report from before noisyfs listed its outputs."""
    if not report.is_file() or was_written(report):
        return None
    try:
        stored = read_json(report)
    except NoisyfsError:
        return None
    return stored.get("sha256") if isinstance(stored, dict) and "variants" in stored else None


def _is_old_report(report: Path) -> bool:
    return _hash_in_old_report(report) is not None


def _is_vouched_for(copy: Path, report: Path) -> bool:
    return copy.is_file() and _hash_in_old_report(report) == file_hash(copy)
