"""Gives an audit's verdict, and what to do next."""

from collections.abc import Iterator

from noisyfs.assistant.audit.cases import NLU, RECOGNISER, REPAIR
from noisyfs.assistant.audit.findings import Findings
from noisyfs.assistant.audit.wording import counted

_GOOD = 90  # percent of commands accepted; a judgement


def verdict(found: Findings) -> str:
    """One sentence on whether the assistant is fit for people's speech."""
    accepted, wrong = found["heard"]["command_acceptance"], found["heard"]["wrong_value"]
    if accepted is None or wrong is None:
        return "Nothing could be scored."
    fared = "keep their answer when heard" if found["unlabelled"] else "are accepted"
    if wrong:
        plausible = found["heard"]["plausible_wrong_value"] or 0
        part = f" ({plausible:.1f}% a known value or a number, which no check would stop)"
        return (
            f"Not safe yet: {wrong:.1f}% of requests get a wrong value{part * (plausible < wrong)}"
            f", and {accepted:.1f}% {fared}."
        )
    if count := sum(row["cases"] for row in found["wrong_values"]):
        return (
            f"Not safe yet: {accepted:.1f}% of the examples {fared}, but other values came out "
            f"wrong {counted(count, 'time')}."
        )
    if accepted < _GOOD:
        return f"No wrong value was seen, but only {accepted:.1f}% of requests {fared}."
    return f"No wrong value was seen, and {accepted:.1f}% of requests {fared}."


def next_steps(found: Findings) -> Iterator[str]:
    """What to do about the findings, the most useful first. Code is between backticks."""
    blame = {by: sum(counts.values()) for by, counts in found["blame"].items()}
    gate, written = found["gate"], found["clean"]["command_acceptance"]
    if gate["rule"] and not gate["passed"]:
        retrained = ", or give `--retrained`" if gate["rule"] == "exact" else ""
        yield (
            "Mend the newly broken cases. If the change was meant, make a new baseline with "
            f"`--json`{retrained}."
        )
    if written is not None and written < _GOOD:
        remedy = "Add examples like its failing commands"
        if found["cross_validated"]:
            remedy = "This is noisyfs's stand-in: audit your own with `--endpoint` or `--llm`"
        yield f"The NLU accepts only {written:.1f}% of the requests even in writing. {remedy}."
    elif blame[NLU] > blame[RECOGNISER]:
        yield f"The NLU spoilt {counted(blame[NLU], 'value')} that it was given. Add examples."
    if blame[REPAIR]:
        remedy = "" if found["repair_listened"] else " Give it the audio, with `fix(text, audio=)`."
        yield f"The repair spoilt {counted(blame[REPAIR], 'value')}.{remedy}"
    if blame[RECOGNISER] and not found["repair"]:
        yield (
            f"The recogniser spoilt {counted(blame[RECOGNISER], 'value')}. Make a repair with "
            "`noisyfs harden`, and audit again with `--repair`."
        )
    if pairs := sum(bool(pair["confused"]) for pair in found["confusable"]):
        yield (
            f"Known values were taken for each other ({counted(pairs, 'pair')}), which no repair "
            "can be sure to mend. Rename one of each pair, or have the assistant confirm it."
        )
    if any(row["kind"] in ("number", "unit") for row in found["misheard_values"]):
        yield "Numbers were heard as other numbers. Have the assistant read them back."
    if asked := sum(counts["asked"] for counts in found["blame"].values()):
        yield (
            f"The repair suggested {counted(asked, 'right value')} that it was not sure of. "
            'Use `suggest` or `candidates` to ask "did you mean...?".'
        )
    if found["speech"]["origin"] in ("synthesis", "simulated"):
        yield "Real accents and microphones will break other things: `--audio` takes recordings."
    if not gate["rule"]:
        yield "To guard this result, save it with `--json`, and give that as `--baseline` in CI."
