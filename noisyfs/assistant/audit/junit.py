"""An audit as JUnit XML, which CI services show as a list of tests."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from noisyfs.assistant.audit.comparison import CaseRow
from noisyfs.assistant.audit.findings import Findings
from noisyfs.assistant.audit.wording import describe_case
from noisyfs.core.groups import grouped

_MOST_CASES = 50  # for each intent; the JSON has them all
# XML has no way to hold these, even escaped.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(found: Findings) -> str:
    """A test for each intent, and one for the audit as a whole. They fail as the gate does."""
    suite = Element("testsuite", name=f"noisyfs audit of {found['corpus']}")
    failures = grouped(found["gate"]["failures"], lambda failure: failure["intent"])
    comparison = found["comparison"]
    cases: Sequence[CaseRow] = found["failing_cases"]
    if comparison and comparison["against"] == "baseline":
        cases = comparison["newly_broken"]
    by_intent = grouped(cases, lambda case: case["expected"]["intent"])

    def add(group: str, name: str, intent: str | None, acceptance: float | None) -> Element:
        test = SubElement(suite, "testcase", classname=f"noisyfs.{group}", name=name, time="0")
        own = cases if intent is None else by_intent[intent]
        lines = list(dict.fromkeys(map(describe_case, own)))
        more = [f"and {len(lines) - _MOST_CASES:,} more"] * (len(lines) > _MOST_CASES)
        listed = "\n".join(lines[:_MOST_CASES] + more)
        if messages := [failure["message"] for failure in failures[intent]]:
            SubElement(test, "failure", message=" ".join(messages)).text = listed
        elif acceptance is not None:
            report = f"Command acceptance: {acceptance:.1f}%\n{listed if intent else ''}"
            SubElement(test, "system-out").text = report.strip()
        return test

    add("overall", "all intents", None, found["heard"]["command_acceptance"])
    for row in sorted(found["intents"], key=lambda row: row["intent"]):
        acceptance = None if row["unscored"] else row["heard_acceptance"]
        test = add("intents", row["intent"], row["intent"], acceptance)
        if row["unscored"]:
            SubElement(test, "skipped", message=row["unscored"])
    for intent in sorted(
        filter(None, failures.keys() - {row["intent"] for row in found["intents"]})
    ):
        add("intents", intent, intent, None)  # it was tested only on listed values
    counts = {"tests": "testcase", "failures": "*/failure", "skipped": "*/skipped"}
    totals = {name: str(len(suite.findall(path))) for name, path in counts.items()}
    root = Element("testsuites", totals, errors="0")
    suite.attrib |= root.attrib
    root.append(suite)
    indent(root)
    text = _FORBIDDEN.sub("\ufffd", tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
