"""Fills templates such as `brew {drink}` so that every value is used, without every combination."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from noisyfs.core.errors import NoisyfsError
from noisyfs.corpus.utterance import Piece, Slot

MAX_FILLED_ROWS = 200_000
_ROWS_PER_TEMPLATE = 6

Template = Sequence[Piece]  # a piece with a slot is a gap
Values = Mapping[str, Sequence[tuple[str, str | None]]]  # by slot: the words, the canonical value


class TemplateFiller:
    """Fills the templates of one corpus, and keeps the total of rows within the limit."""

    def __init__(self) -> None:
        self._rows = 0

    def fill(self, templates: Sequence[Template], values: Values) -> Iterator[tuple[int, Template]]:
        """Yield each filled row of one intent, with the index of its template."""
        gaps = [[slot.label for _, slot in template if slot] for template in templates]
        users = Counter(label for labels in gaps for label in set(labels))

        def rows_needed(label: str) -> int:
            count = len(values[label])
            return max(min(count, _ROWS_PER_TEMPLATE), -(-count // users[label]))

        counts = [max(map(rows_needed, labels), default=1) for labels in gaps]
        self._rows += sum(counts)
        if self._rows > MAX_FILLED_ROWS:
            raise NoisyfsError(
                f"the templates and slot values would give more than the limit of "
                f"{MAX_FILLED_ROWS:,} rows. Shorten the largest lists of values."
            )
        turns: Counter[str] = Counter()
        for index, (template, count) in enumerate(zip(templates, counts, strict=True)):
            for _ in range(count):
                row: list[Piece] = []
                for text, slot in template:
                    if slot:
                        choices = values[slot.label]
                        # Two slots of one type start apart, so that nobody flies from Oslo to Oslo.
                        offset = list(values).index(slot.label) + sum(p.slot == slot for p in row)
                        text, value = choices[(turns[slot.label] + offset) % len(choices)]
                        slot = Slot(slot.label, value)
                    row.append(Piece(text, slot))
                turns.update(set(gaps[index]))
                yield index, row


# Model-written examples of the platforms' own types, by a word in the type's name.
_BUILT_IN_VALUES = {
    "fourdigit": "1984|2026|4417|9035",
    "phone": "555 0142|555 0187|555 0163",
    "ordinal": "first|second|third|fifth|tenth",
    "percent": "10%|25%|80%",
    "currency": "$5|20 dollars|150 euros",
    "temperature": "18 degrees|72 degrees",
    "number": "2|7|15|40|3|120",
    "dayofweek": "Monday|Wednesday|Friday|Sunday",
    "month": "January|April|August|October",
    "duration": "ten minutes|two hours|three days|45 seconds",
    "datetime": "tomorrow at 9 am|Friday at noon|March 3rd at 6:30 pm",
    "date": "today|tomorrow|next Friday|March 3rd|this weekend",
    "time": "7 am|6:30 pm|noon|ten o'clock|midnight",
    "city": "Seattle|Chicago|Manchester|San Antonio|Toronto",
    "state": "Oregon|Texas|New Hampshire|Ohio",
    "region": "Bavaria|Yorkshire|Queensland",
    "country": "Canada|Japan|New Zealand|Brazil",
    "airport": "Heathrow|JFK|Logan Airport",
    "airline": "Delta|Lufthansa|Air Canada",
    "address": "12 Elm Street|400 Harbor Road",
    "street": "Elm Street|Harbor Road",
    "location": "the station|downtown|Central Park",
    "lastname": "Smith|Garcia|Nguyen|Okafor",
    "name": "Maria|James|Priya|Chen|Fatima",
    "person": "Marie Curie|Nelson Mandela|Ada Lovelace",
    "actor": "Meryl Streep|Denzel Washington",
    "author": "Jane Austen|Chinua Achebe",
    "artist": "Nina Simone|David Bowie|Adele",
    "musician": "Nina Simone|David Bowie|Adele",
    "musicgroup": "Queen|The Beatles|Daft Punk",
    "genre": "jazz|comedy|classic rock",
    "movie": "Casablanca|Toy Story|Jaws",
    "book": "Moby Dick|Pride and Prejudice",
    "color": "red|blue|dark green|yellow",
    "food": "pizza|chicken soup|apples|pancakes",
    "drink": "coffee|orange juice|green tea",
    "animal": "dog|elephant|polar bear",
    "language": "Spanish|German|Mandarin",
    "room": "kitchen|living room|bedroom",
    "sport": "tennis|soccer|ice hockey",
    "query": "cheap flights|how to boil an egg|news about space",
    "any": "buy more milk|the blue one|call the dentist",
}


def built_in_values(type_name: str) -> list[tuple[str, str | None]]:
    """Values for a type such as `AMAZON.US_CITY` or `sys.date`; none if it is unknown."""
    owner, _, kind = type_name.lower().partition(".")
    kind = "".join(filter(str.isalpha, kind))
    matches = [word for word in _BUILT_IN_VALUES if kind.endswith(word) or kind.startswith(word)]
    if owner not in ("amazon", "sys") or not matches:
        return []
    return [(text, None) for text in _BUILT_IN_VALUES[matches[0]].split("|")]
