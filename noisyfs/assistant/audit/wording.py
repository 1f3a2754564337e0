"""Says an audit's findings in sentences, for the terminal, the page and JUnit alike."""

from collections.abc import Iterator

from noisyfs.assistant.audit.comparison import CaseRow, Understood
from noisyfs.assistant.audit.findings import Findings
from noisyfs.core.errors import listing


def describe_answer(answer: Understood) -> str:
    """Such as `send_money(amount=fifteen, payee=Pat)`."""
    values = ", ".join(f"{each['slot']}={each['value']}" for each in answer["values"])
    return f"{answer['intent']}({values})" if values else answer["intent"]


def describe_case(case: CaseRow) -> str:
    got, expected = describe_answer(case["got"]), describe_answer(case["expected"])
    heard = f'"{case["text"]}", heard as "{case["heard"]}"'
    return f"{heard}: {got}" if case["accepted"] else f"{heard}: got {got}, not {expected}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def describe_speech(found: Findings) -> str:
    """What was tested, and how it was heard."""
    commands, origin = counted(found["audited"], "command"), found["speech"]["origin"]
    cases = counted(sum(len(command["cases"]) for command in found["commands"]), "case")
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
    if found["cross_validated"]:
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
    if found["repair"] and any("id" in command for command in found["commands"]):
        yield (
            f"The repair ({found['repair']}) knows the phrasings of the corpus that it was made "
            "from; `harden` measures its gain on held-out ones."
        )
    if slots := found["ignored_slots"]:
        yield f"Not scored, since no example marks them: the slots {listing(slots)}."


def describe_faults(found: Findings) -> Iterator[str]:
    """A line for each kind of fault that the corpus has."""
    faults, apart = found["faults"], "Kept out of the scores and the gate"
    if texts := [f"{e['text']!r} ({listing(e['intents'])})" for e in faults["two_intents"]]:
        yield f"{apart}, as texts under two intents: {listing(texts, 5)}."
    if intents := faults["one_example"]:
        yield f"{apart}, as intents of one example: {listing(intents)}."
    if intents := [each["intent"] for each in faults["failing_in_writing"]]:
        yield f"Intents that fail even in writing: {listing(intents)}."
    if words := [f"{each['word']} ({each['suggestion']}?)" for each in faults["typos"]]:
        yield f"Likely typos: {listing(words, 5)}."
    if pairs := [" / ".join(each["values"]) for each in faults["sound_alikes"]]:
        yield f"Values that sound alike: {listing(pairs, 5)}."
