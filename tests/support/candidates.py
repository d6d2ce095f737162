"""Making patches, and trying them."""

from contextlib import contextmanager

from envclone.api.candidates import UNCHANGED, Candidates, Prepared, read_candidates
from envclone.api.pool import Pool

WORKLOAD = {"target": "web.api", "rate": "100/s", "count": 3, "request": {"path": "/"}}


def commit_all(project):
    project.git("init", "-qb", "main")
    project.git("add", "-A")
    project.git("commit", "-qm", "So far", "--allow-empty")


def patch(project, change, name="fix.patch"):
    """What `change` does to a committed project, which is then put back. It is a function, or texts to append."""
    if callable(change):
        change()
    else:
        for file, text in change.items():
            (path := project.root / file).parent.mkdir(parents=True, exist_ok=True)
            with path.open("a") as stream:
                stream.write(text)
    project.git("add", "-A")
    path = project.root.parent / name
    project.git("diff", "--cached", "-M", "--binary", f"--output={path}")
    project.git("reset", "-q", "--hard")
    return str(path)


def replacing(project, file, old, new):
    path = project.root / file
    assert old in path.read_text()
    return lambda: path.write_text(path.read_text().replace(old, new))


def candidates_of(project):
    return Candidates(project.root, project.root / "experiments/it.yaml")


def prepared(candidates, text):
    return candidates.prepare(next(iter(read_candidates([text])), UNCHANGED))


def outcome(project, text):
    with candidates_of(project) as candidates:
        return prepared(candidates, text)


@contextmanager
def trying(project, **options):
    """Gives a function from a candidate to its trial's result, always in the same clone."""
    with candidates_of(project) as candidates, Pool(1, **options) as pool:

        def attempt(text, **more):
            ready = prepared(candidates, text)
            assert isinstance(ready, Prepared), ready
            try:
                return pool.submit(ready.system, ready.trial, 1, **more).result()
            finally:
                ready.release()

        yield attempt
