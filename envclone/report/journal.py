"""The journal, for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from envclone.report.findings import local_time
from envclone.report.inert import inert
from envclone.report.tables import coloured, table
from envclone.trials.knowledge.annotations import Note
from envclone.trials.result import TrialResult


def journal_lines(results: Sequence[TrialResult], notes: Sequence[Note]) -> Iterator[str]:
    if not results:
        yield "No trials yet; `envclone trial` runs the project's experiments."
        return
    rows = [
        (
            local_time(result.started),
            coloured(result.verdict),
            inert(result.experiment + (f" (in a fork of {result.fork_of})" if result.fork_of else "")),
            str(result.seed),
            result.id,
            inert(result.reason.partition("\n")[0]) if result.verdict != "held" else "",
        )
        for result in results
    ]
    notes_of = defaultdict(list)
    for note in notes:
        notes_of[note.trial].append(inert(f"  note by {note.by}: {note.text}".replace("\n", "\n    ")))
    heading, *lines = table([("WHEN", "VERDICT", "EXPERIMENT", "SEED", "ID", "REASON"), *rows])
    yield heading
    for result, line in zip(results, lines, strict=True):
        yield from (line, *notes_of.get(result.id, ()))
