"""Fills in what a public copy withheld, from the source corpus and the recorded engines."""

from dataclasses import fields

from noisyfs.benchmark.asr_job import with_equal_columns
from noisyfs.benchmark.clean import Tables
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.heard import SIDES, put_heard
from noisyfs.benchmark.manifest import AsrCondition, Manifest, asr_conditions, lineage, origin
from noisyfs.benchmark.perturb import rebuild
from noisyfs.benchmark.tables import HYPOTHESES_SUFFIX
from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError
from noisyfs.corpus.builtin import is_builtin, read_builtin
from noisyfs.corpus.languages import retokenised
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.hub.withholding import Row, restricted_intents, restricted_sources, utterance_rows
from noisyfs.hypotheses.options import SourceOptions
from noisyfs.hypotheses.transcribe import open_source
from noisyfs.speech.acoustics import Acoustics
from noisyfs.speech.noise import BUILT_IN_NOISES
from noisyfs.speech.options import Speech


def restore(
    benchmark: Benchmark, published: Manifest, tables: Tables, workers: int | None
) -> dict[str, str]:
    """Write `tables` into `benchmark`. Returns what became of each condition that was remade."""
    benchmark.manifest = published | {"configs": {}}
    benchmark.manifest.pop("withheld", None)
    intents = restricted_intents(published) if published.get("withheld") else set()
    originals = {
        row.id: row
        for source in restricted_sources(published)
        if intents and is_builtin(source["name"])
        for row in retokenised(read_builtin(str(source["name"])), benchmark.language)
    }
    remade = [
        name
        for name, condition in published["conditions"].items()
        if any(entry.get("withheld") for entry in published["configs"][name].values())
        if condition["kind"] != "perturb" or "on" in condition
    ]
    for config, splits in tables.items():
        if config.removesuffix(HYPOTHESES_SUFFIX) in remade:
            continue
        for row in (row for rows in splits.values() for row in utterance_rows(rows)):
            if row["intent"] in intents:
                row |= _original(originals, row).to_row()
        benchmark.put(config, splits)
        if not _matches(benchmark, published, config):
            raise NoisyfsError(f"the rows of {config} do not have their published hashes")
    verdicts, conditions = {}, benchmark.manifest["conditions"]
    for name in sorted(remade, key=lambda name: len(lineage(published, name))):  # origins first
        on = origin(conditions[name])
        if on not in benchmark.conditions:
            verdicts[name] = f"left out, since it starts from {on}"
        elif conditions[name]["kind"] != "asr":
            rebuild(benchmark, name, list(tables[name]))
        elif not _hear_again(benchmark, name, tables, intents, workers):
            verdicts[name] = "left out: it needs a paid service, or its builder's files or engine"
        if name in verdicts:
            del conditions[name]
        else:
            verdicts[name] = _verdict(benchmark, published, name)
    return verdicts


def _verdict(benchmark: Benchmark, published: Manifest, name: str) -> str:
    verdict = "matches" if _matches(benchmark, published, name) else "does NOT match"
    return f"rebuilt here, and it {verdict} the published hashes"


def _hear_again(
    benchmark: Benchmark, name: str, tables: Tables, intents: set[str], workers: int | None
) -> bool:
    """Hear the rows of these intents and write the condition, unless its engines cannot be run."""
    condition = asr_conditions(benchmark.manifest)[name]
    spoken = {split: benchmark.episodes(origin(condition), split) for split in tables[name]}
    rows = [row for rows in tables[name + HYPOTHESES_SUFFIX].values() for row in rows]
    blank_sides = {row["side"] for row in rows if row["intent"] in intents}
    found = {side: _speech(condition, side, workers) for side in SIDES if side in blank_sides}
    speeches = {side: speech for side, speech in found.items() if speech}
    if len(speeches) < len(found):
        return False
    rows, settings = [row for row in rows if row["intent"] not in intents], condition["settings"]
    for side, speech in speeches.items():
        said = [row for row in _distinct_rows(spoken, side) if row.intent in intents]
        source = open_source(said, speech, SourceOptions(aligner=settings["aligner"]))
        rows += [dict(heard.to_row(side)) for heard in source.recognise()]
        settings[side] |= {
            k: v for k, v in source.settings.items() if k in ("synthesiser", "recogniser")
        }
    put_heard(benchmark, name, spoken, with_equal_columns(rows))
    return True


def _distinct_rows(spoken: dict[str, list[Episode]], side: str) -> list[Utterance]:
    episodes = (episode for episodes in spoken.values() for episode in episodes)
    return list(dict.fromkeys(row for episode in episodes for row in getattr(episode, side)))


def _original(originals: dict[str, Utterance], row: Row) -> Utterance:
    if row["id"] not in originals:
        raise NoisyfsError(f"the withheld row {row['id']} is not in the source corpus")
    return originals[row["id"]]


def _matches(benchmark: Benchmark, published: Manifest, config: str) -> bool:
    return all(
        benchmark.entry(config, split)["sha256"] == entry["sha256"]
        for split, entry in published["configs"][config].items()
    )


def _speech(condition: AsrCondition, side: str, workers: int | None) -> Speech | None:
    """The options that a side was made with, if its engines are free and built in.

    A stranger's manifest must not spend money or run code.
    """
    settings = condition["settings"].get(side, {})
    speaker, listener = settings.get("synthesiser") or {}, settings.get("recogniser") or {}
    if "repair" in settings:
        return None
    if settings.get("simulated"):
        is_plain = listener["channel"] == "default" and settings["target_wer"] is None
        return Speech(asr=SIMULATED, speech_seed=settings["seed"]) if is_plain else None
    acoustics = dict(settings.get("acoustics", {}))
    if side in condition["calibration"]:
        snr_db = condition["calibration"][side]["snr_db"]
        acoustics |= {"snr_db": snr_db, "noise": None if snr_db is None else acoustics.get("noise")}
    is_local = speaker.get("engine") == "piper" and listener.get("engine") in ("whisper", "ctc")
    if (
        not is_local
        or "/" not in listener["model"]
        or acoustics.get("noise") not in (None, *BUILT_IN_NOISES)
    ):
        return None
    return Speech(
        voices=speaker["voices"],
        asr=listener["engine"],
        asr_model=f"{listener['model']}@{listener['revision']}",
        full_window=listener.get("window") in (None, "full"),
        exact_audio=speaker.get("precision") != "int8",
        n_best=listener.get("n_best"),
        speech_seed=settings["seed"],
        workers=workers,
        **{
            field.name: acoustics[field.name]
            for field in fields(Acoustics)
            if field.name in acoustics
        },
    )
