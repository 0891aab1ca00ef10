"""Keeps a table in step with a function's rows. Run it twice: the second run loads nothing."""

from collections.abc import Iterator
from datetime import datetime

import loadline

TICKETS = [
    (1, "closed", datetime(2024, 1, 15, 10)),
    (2, "open", datetime(2024, 1, 15, 11)),
]


def tickets(since: datetime | None) -> Iterator[dict[str, object]]:
    """Stands for an API's client. It must give the rows at `since` too."""
    for number, state, changed in TICKETS:
        if since is None or changed >= since:
            yield {"id": number, "state": state, "changed": changed}


run = loadline.load(tickets, "tickets", cursor="changed", key="id", db="help.duckdb")
print(run.loads[0].rows_inserted, "inserted")
print(list(loadline.query("SELECT id FROM tickets WHERE state = 'open'", db="help.duckdb")))
