"""An XLSForm's repeated group, written out once for each time that it can be asked."""

import math
import re
from collections import deque
from collections.abc import Iterator

from client.options import as_number
from collector.importing.form import MOST_ENTRIES, Entry, check_size
from collector.importing.xpath import REFERENCE

Row = dict[str, str]

ANOTHER = "twocoin_another"
"""The type of the question that stands for the source's button to add one more."""
COPY_OF = "copy of"
"""The column of a copy's earlier names. No sheet's column has a space."""

_MOST_TIMES = 5
_END = {"type": "end_group"}


def take_body(rows: deque[Row]) -> list[Row]:
    """Remove the rows of the group that has just begun, and its end."""
    body, depth = list[Row](), 1
    while rows:
        kind = (row := rows.popleft()).get("type", "")
        depth += bool(re.match(r"(?i)begin[ _]", kind)) - bool(re.match(r"(?i)end[ _]", kind))
        if not depth:
            break
        body.append(row)
    return body


def unrolled(repeat: Row, body: list[Row], earlier: list[Entry]) -> tuple[list[Row], str]:
    """Plain groups in place of the repeat, and a note on what that changes.

    Its count is fixed, or the answer to an `earlier` number. Otherwise people are asked for it.
    """
    name, count = repeat.get("name", "repeat"), repeat.get("repeat_count", "")
    numbers = {f"${{{each.name}}}": each for each in earlier if each.kind == "number"}
    fixed = as_number(count) >= 0
    asks = not fixed and count not in numbers
    most = math.inf if asks else as_number(count) if fixed else numbers[count].ends[1]
    times = max(1, int(min(most, MOST_ENTRIES if fixed else _MOST_TIMES)))
    check_size(times * len(body))
    rows = [repeat | {"type": "begin_group"}]
    for time in range(1, times + 1):
        title = _title(repeat, time)
        relevant = f"{count} >= {time}"
        if asks:
            before = f"${{{name}[{time - 1}]}} = 'yes'" if time > 1 else "true()"
            wording = {key: f"Add “{text}”?" for key, text in title.items()}
            gate = {"type": ANOTHER, "required": "yes", "relevant": before} | wording
            rows.append(gate | _renamed(repeat | {"name": name}, time))
            relevant = f"${{{name}[{time}]}} = 'yes'"
        rows += [title | {"type": "begin_group", "relevant": relevant}, *_copy(body, time), _END]
    note = f"Changed: the repeated group {name!r:.70} is written out {times} times"
    if asks:
        note += ", each after a new question, in English, on whether to add one"
    if most > times:
        note += f". Nobody can give more than {times}"
    return [*rows, _END], f"{note}."


def _title(repeat: Row, time: int) -> Row:
    labels = {key: text for key, text in repeat.items() if key.startswith("label")}
    named = labels or {"label": repeat.get("name", "")}
    return {key: f"{text} ({time})" for key, text in named.items()}


def _renamed(row: Row, time: int) -> Row:
    earlier = f"{row.get(COPY_OF, '')}\n{row['name']}".strip()
    return {"name": f"{row['name']}[{time}]", COPY_OF: earlier}


def _copy(body: list[Row], time: int) -> Iterator[Row]:
    """Within a repeat, a name stands for the answer given this time round."""
    own = {row.get("name") for row in body}

    def reference(found: re.Match[str]) -> str:
        return f"${{{found[1].strip()}[{time}]}}" if found[1].strip() in own else found[0]

    for row in body:
        copy = {key: REFERENCE.sub(reference, cell) for key, cell in row.items()}
        yield copy | _renamed(row, time) if "name" in row else copy
