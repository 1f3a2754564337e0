"""Names the files that `harden` writes, and writes them all or none."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from noisyfs.assistant.harden.copies import Copy, file_kind
from noisyfs.assistant.harden.options import HardenOptions
from noisyfs.assistant.synonyms import Synonym, synonym_rows, synonym_table
from noisyfs.benchmark.sources import benchmark_name
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.groups import grouped
from noisyfs.core.hashing import file_hash
from noisyfs.core.outputs import Output, was_written
from noisyfs.core.textfiles import read_json
from noisyfs.repair import vocabulary
from noisyfs.repair.file import Repair

_HINTS: dict[str, Callable[[Repair, vocabulary.Risks], str]] = {
    "transcribe_vocabulary": vocabulary.transcribe_vocabulary,
    "whisper_prompt": vocabulary.whisper_prompt,
    "key_terms": vocabulary.key_terms,
}


class HardenOutputs:
    """The repair, the copy, its report and any hints. Making this checks their places."""

    def __init__(self, copy: Copy, options: HardenOptions, is_simulated: bool) -> None:
        name, self._copy = benchmark_name(copy.path), copy
        out = Path(options.out or f"{name}-hardened{'-simulated' * is_simulated}{copy.suffix}")
        report = out.with_name(f"{out.name}.report.json")
        repair = Path(options.repair_out or out.with_name(f"{name}.repair.json"))
        inputs = [copy.path, options.catalogue, options.audio, options.hypotheses]
        overwrite = options.overwrite or _is_vouched_for(out, report)
        self._outputs = {
            "out": Output(out, overwrite, inputs),
            "report": Output(report, overwrite or bool(_hash_in_old_report(report)), inputs),
            "repair": Output(repair, options.overwrite, inputs, "--repair-out"),
        }
        if file_kind(out.suffix) != file_kind(copy.suffix):
            raise NoisyfsError(
                f"the copy of {copy.path} is a {copy.suffix} file; --out must be one too"
            )
        if not copy.has_synonyms:
            table = out.with_name(f"{out.name}.synonyms.csv")
            self._outputs["synonyms_file"] = Output(table, options.overwrite, inputs)
        for hint in _HINTS:
            if path := getattr(options, hint):
                flag = "--" + hint.replace("_", "-")
                self._outputs[hint] = Output(Path(path), options.overwrite, inputs, flag)
        for _, *others in grouped(self._outputs.values(), lambda o: o.path.resolve()).values():
            for other in others:
                raise NoisyfsError(f"{other.path} is named twice. Choose another {other.option}.")
        # Whatever can stop a hint does so now, before the slow work.
        if options.transcribe_vocabulary:
            vocabulary.check_vocabulary_language(copy.corpus.language)
        if options.whisper_prompt or options.key_terms:
            vocabulary.token_counter(copy.corpus.language)

    def write(
        self,
        repair: Repair,
        synonyms: Sequence[Synonym],
        risks: vocabulary.Risks,
        figures: Mapping[str, Any],
    ) -> dict[str, Any]:
        """Write every file, or none if one has been edited since it was checked.

        Returns:
            The report: the figures, with each file's path and the copy's hash.
        """
        copy = self._copy.content(synonyms)
        report = {name: str(output.path) for name, output in self._outputs.items()}
        report |= {"sha256": hashlib.sha256(copy).hexdigest(), **figures}
        contents: dict[str, str | bytes] = {
            "out": copy,
            "report": json.dumps(report, indent=1, ensure_ascii=False) + "\n",
            "repair": repair.to_text(),
            "synonyms_file": synonym_table(synonym_rows(synonyms)),
            **{name: hint(repair, risks) for name, hint in _HINTS.items() if name in report},
        }
        for output in self._outputs.values():
            output.check()
        for name, output in self._outputs.items():
            output.write(contents[name])
        return report


def _hash_in_old_report(report: Path) -> str | None:
    """The copy's hash, if this is a report from before noisyfs listed its outputs."""
    if not report.is_file() or was_written(report):
        return None
    try:
        stored = read_json(report)
    except NoisyfsError:
        return None
    return stored.get("sha256") if isinstance(stored, dict) and "variants" in stored else None


def _is_vouched_for(copy: Path, report: Path) -> bool:
    return copy.is_file() and _hash_in_old_report(report) == file_hash(copy)
