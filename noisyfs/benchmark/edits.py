"""Merges reviewers' edits of one row, with the same result in any order.

An edit lists the labels that its reviewer knew the row to have had, and then its own. It replaces
each edit whose list is a part of its own, in order. Edits that do not replace one another are all
kept, and clash if they end differently. `review-edits.js` has the same rule.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

Revision = list[str] | None  # a row's tags; None withdraws its correction


class ReviewEdit(TypedDict):
    """One reviewer's labels for a row."""

    revisions: Annotated[list[Revision], Field(min_length=1)]  # oldest first; the last is its own
    reference: str  # a hash of the reference's slots, as the reviewer saw them


def tags_of_edit(edit: ReviewEdit) -> Revision:
    return edit["revisions"][-1]


def replaces(newer: ReviewEdit, older: ReviewEdit) -> bool:
    """Whether the reviewer who made `newer` knew of `older`."""
    known = iter(newer["revisions"])
    is_longer = len(newer["revisions"]) > len(older["revisions"])
    return is_longer and all(revision in known for revision in older["revisions"])


def merged(edits: Iterable[ReviewEdit]) -> list[ReviewEdit]:
    """The edits that no other replaces. The first stands in a clash, until someone settles it."""
    distinct = {(repr(edit["revisions"]), edit["reference"]): edit for edit in edits}
    ordered = [distinct[name] for name in sorted(distinct)]
    kept = [edit for edit in ordered if not any(replaces(other, edit) for other in ordered)]
    return sorted(kept, key=lambda edit: (tags_of_edit(edit) is None, -len(edit["revisions"])))


def clash(edits: Sequence[ReviewEdit]) -> bool:
    """Whether merged edits disagree."""
    return any(tags_of_edit(edit) != tags_of_edit(edits[0]) for edit in edits)


def overruling(edits: Iterable[ReviewEdit], tags: Revision, reference: str) -> ReviewEdit:
    """An edit that replaces all of `edits`."""
    known = [revision for edit in edits for revision in edit["revisions"]]
    return ReviewEdit(revisions=[*known, tags], reference=reference)
