"""PostgreSQL itself confirms the expected verdicts, and its own dump gives the same ones."""

import io
import re
import tarfile
from pathlib import Path

import pytest

from envclone.compat.check import check_compat
from envclone.compat.sql import signatures
from tests.compat.sql.cases import CASES, ddl_of
from tests.compat.sql.test_bodies import DROP, POSTGRES, TABLES

pytestmark = pytest.mark.soak

SERVER = """
export PGUSER=postgres PGHOST=/tmp PGDATA=/tmp/data
initdb --no-sync --auth trust >/dev/null
pg_ctl start --wait -o "-k /tmp -c fsync=off -c listen_addresses=" >/dev/null
"""
CASE = """
echo '=== case'
createdb c{0} && psql -q -v ON_ERROR_STOP=1 -f /cases/{0}.ddl c{0} >/dev/null && pg_dump c{0} && echo '=== query'
psql -q -v ON_ERROR_STOP=1 -f /cases/{0}.sql c{0} 2>&1 >/dev/null
"""


def run_in_container(api, image, files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"cases/{name}")
            entry.size = len(text.encode())
            tar.addfile(entry, io.BytesIO(text.encode()))
    offline = api.create_host_config(network_mode="none", tmpfs={"/tmp": ""})
    container = api.create_container(image, ["sh", "/cases/run"], user="postgres", host_config=offline)
    try:
        api.put_archive(container, "/", archive.getvalue())
        api.start(container)
        api.wait(container)
        return api.logs(container, stderr=False).decode()
    finally:
        api.remove_container(container, v=True, force=True)


@pytest.mark.timeout(600)
def test_postgres_agrees(docker_api, images):
    cases = CASES["postgres"]
    files = {"run": SERVER + "".join(CASE.format(number) for number in range(len(cases)))}
    for number, case in enumerate(cases.values()):
        files |= {f"{number}.ddl": ddl_of("postgres", case), f"{number}.sql": case.query}
    outputs = run_in_container(docker_api, images.postgres, files).split("=== case\n")[1:]
    wrong = {}
    for (name, case), output in zip(cases.items(), outputs, strict=True):
        dump, applied, errors = output.partition("=== query\n")
        if (
            not applied
            or bool(re.search(r"ERROR:(?!\s+syntax)", errors)) != bool(case.reason)
            or "syntax error" in errors
        ):
            wrong[name] = errors or "PostgreSQL differs"
        result = check_compat(case.query, dump, "sql")
        # A dump keeps no trace of a function that is gone.
        is_traceless = case.reason and result.verdict == "unknown" and "does not create it" in result.reasons[0]
        if result.verdict != ("incompatible" if case.reason else "compatible") and not is_traceless:
            wrong[f"{name}, from the dump"] = result.reasons
    assert wrong == {}


def test_postgres_fails_in_the_code_that_is_doubted(docker_api, images):
    pairs = [(TABLES + code + change, query) for code, query in POSTGRES.values() for change in ("", DROP)]
    files = {"run": SERVER + "".join(CASE.format(number) for number in range(len(pairs)))}
    for number, (ddl, query) in enumerate(pairs):
        files |= {f"{number}.ddl": ddl, f"{number}.sql": query}
    outputs = run_in_container(docker_api, images.postgres, files).split("=== case\n")[1:]
    for (ddl, query), output in zip(pairs, outputs, strict=True):
        dump, applied, errors = output.partition("=== query\n")
        is_dropped = ddl.endswith(DROP)
        assert applied, ddl
        assert ("ERROR" in errors) == is_dropped, (ddl, errors)
        assert check_compat(query, dump, "sql").verdict == ("unknown" if is_dropped else "compatible"), ddl


def test_the_signatures_are_the_servers(docker_api, images):
    files = {"run": f"{SERVER}psql -qAt -f /cases/q", "q": Path(__file__).with_name("signatures.sql").read_text()}
    shipped = Path(signatures.__file__).with_suffix(".txt").read_text()
    assert run_in_container(docker_api, images.postgres, files) == shipped
