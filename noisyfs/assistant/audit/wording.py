"""Says an audit's findings in sentences, for the terminal, the page and JUnit alike."""

from collections.abc import Iterator

from noisyfs.assistant.audit.comparison import CaseRow
from noisyfs.assistant.audit.findings import Findings
from noisyfs.assistant.audit.stored import Fault, Understood
from noisyfs.core.errors import listing

DEPLOYMENTS = {"before": "No repair", "text": "Repair, text alone", "audio": "Repair, with audio"}


def describe_answer(answer: Understood) -> str:
    """Such as `send_money(amount=fifteen, payee=Pat)`."""
    values = ", ".join(f"{each['slot']}={each['value']}" for each in answer["values"])
    return f"{answer['intent']}({values})" if values else answer["intent"]


def describe_case(case: CaseRow) -> str:
    got, expected = describe_answer(case["got"]), describe_answer(case["expected"])
    heard = f'"{case["text"]}", heard as "{case["heard"]}"'
    if case["accepted"]:
        return f"{heard}: {got}"
    faults = "; ".join(map(describe_fault, case["faults"]))
    return f"{heard}: got {got}, not {expected}" + f" [{faults}]" * bool(faults)


def describe_fault(fault: Fault) -> str:
    """Such as `amount wrong, by the repair`."""
    return f"{fault['slot']} {fault['outcome']}, by the {fault['by']}"


def describe_coverage(found: Findings) -> str:
    """How much of the catalogue was spoken, and what came of it; "" if there is none."""
    coverage = found["coverage"]
    if not coverage["values"]:
        return ""
    told = f"{coverage['spoken']:,} of {counted(coverage['values'], 'known value')} were spoken"
    if coverage["cases"] and coverage["spoken"] < coverage["values"]:
        told += ", the riskiest first; --max-values and --max-utterances allow more"
    if coverage["cases"]:
        told += (
            f". Of {counted(coverage['cases'], 'case')} with a listed value that no example holds, "
            f"{coverage['command_acceptance']:.1f}% were accepted and "
            f"{coverage['wrong_value']:.1f}% got a wrong value"
        )
    if coverage["neighbours"]:
        told += (
            f". Of {counted(coverage['neighbours'], 'unlisted value')} that sound like a known "
            f"one, {coverage['neighbours_replaced']:,} came out as a known one"
        )
    return f"{told}."


def describe_expectation(found: Findings) -> str:
    """Which of a repair's gains to expect, the one here or the held-out one; "" with no repair."""
    if not found["deployments"] or found["deployments"][0]["command_acceptance"] is None:
        return ""
    before, after = found["deployments"][0], found["deployments"][-1]
    gain = (after["command_acceptance"] or 0) - (before["command_acceptance"] or 0)
    is_known = found["speech"]["origin"] in ("synthesis", "simulated")
    told = f"The repair gains {gain:+.1f} points here"
    told += ", on values and phrasings that it may have been made from." if is_known else "."
    if before["held_out_acceptance"] is None or after["held_out_acceptance"] is None:
        return (
            f"{told} It has no held-out figure, which `harden` measures; expect less."
            if is_known
            else told
        )
    held_out = after["held_out_acceptance"] - before["held_out_acceptance"]
    told += f" In harden's held-out check it gained {held_out:+.1f}."
    if not is_known:
        return f"{told} Expect the first, if this speech is like your users'."
    return f"{told} Expect the held-out gain, unless users say only values that it lists."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def describe_speech(found: Findings) -> str:
    """What was tested, and how it was heard."""
    commands, origin = counted(found["audited"], "command"), found["speech"]["origin"]
    own = (command for command in found["commands"] if "kind" not in command)
    cases = counted(sum(len(command["cases"]) for command in own), "case")
    heard = f"({', '.join(found['presets'])}), heard by {found['recogniser']}"
    conditions = counted(len(found["presets"]), "condition")
    voices = counted(len(found["voices"]), "synthetic voice")
    how = {
        "synthesis": f"in {voices} and {conditions} {heard}",
        "simulated": f"each with {len(found['voices'])} draws of simulated errors",
        "recordings": f"from your recordings in {conditions} {heard}",
    }.get(origin, "as your recogniser heard them")
    return f"{commands}, {how}: {cases}."


def caveats(found: Findings) -> Iterator[str]:
    """What the reader must know to believe the scores."""
    model, seen = found["model"], found["seen_in_training"]
    if found["unlabelled"]:
        yield (
            f"The requests have no labels, so {model}'s answer to the written text counts as "
            "right. The scores show only what changes when it is heard."
        )
    elif found["cross_validated"]:
        yield f"The model ({model}) was cross-validated: it never saw what it is scored on."
    elif seen:
        yield (
            f"Not held out: {model} was trained on {seen:,} of {found['audited']:,} commands, "
            "so new phrasings will fare worse. Audit it on other rows, or drop --model."
        )
    elif found["held_out"]:
        yield f"The model ({model}) was used as it is, and was trained on none of these commands."
    else:
        yield f"{model} was used as it is. If it learned these texts, new ones will fare worse."
    if found["gate"]["rule"] == "asked again":
        yield f"{model} does not always repeat its answers, so only lasting changes fail the gate."
    if slots := found["ignored_slots"]:
        yield f"Not scored, since no example marks them: the slots {listing(slots)}."


def describe_faults(found: Findings) -> Iterator[str]:
    """A line for each kind of fault that the corpus has."""
    faults, apart = found["faults"], "Kept out of the scores and the gate"
    if texts := [f"{e['text']!r} ({listing(e['intents'])})" for e in faults["two_intents"]]:
        yield f"{apart}, as texts under two intents: {listing(texts, 5)}."
    if intents := faults["one_example"]:
        yield f"{apart}, as intents of one example: {listing(intents)}."
    if rows := [f"{e['text']!r} ({e['intent']}; {e['reason']})" for e in faults["mislabelled"]]:
        yield f"Likely mislabelled: {listing(rows, 5)}."
    if intents := [each["intent"] for each in faults["failing_in_writing"]]:
        yield f"Intents that fail even in writing: {listing(intents)}."
    if words := [f"{each['word']} ({each['suggestion']}?)" for each in faults["typos"]]:
        yield f"Likely typos: {listing(words, 5)}."
    if pairs := [" / ".join(each["values"]) for each in found["confusable"]]:
        yield f"Values that sound alike, to rename or confirm: {listing(pairs, 5)}."
