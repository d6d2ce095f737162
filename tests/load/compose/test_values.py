"""Scalars, variables and commands. The expected values are those that Docker Compose 5 prints."""

import pytest

from envclone.model.errors import Location

SCALARS = {
    "22:22": "22:22",
    "no": "no",
    "True": "true",
    "0755": "493",
    "089": "89",
    "1_000": "1000",
    "0x1F": "31",
    "1e3": "1000",
    "1.10": "1.1",
    "1e7": "1e+07",
    "0.00001": "1e-05",
    "123456789012345678901234": "1.2345678901234569e+23",
    "2024-01-31": "2024-01-31 00:00:00 +0000 UTC",
    "2024-13-31": "2024-13-31",
    "!!str 1.10": "1.10",
    "''": "",
    "~": None,
}
REFERENCES = {
    "$SET ${SET}s $$SET $ $1": "v vs $SET $ $1",
    "${EMPTY:-a}|${EMPTY-a}|${UNSET-a}": "a||a",
    "${EMPTY:+a}|${EMPTY+a}|${UNSET+a}|${SET:+a}": "|a||a",
    "${UNSET:-${EMPTY:-${SET}}}": "v",
    "${SET:-${UNSET:?never reached}}": "v",
    "${EMPTY?}${SET:?}": "v",
    "${SET:-{a}b}c ${UNSET:-{a}} ${UNSET:-a}b}": "vc {a} ab}",
}
ENV_FILES = {
    "export and spaces": ("export A = 1 # why\nB: 2", {"A": "1", "B": "2"}),
    "a hash needs a space before it": ("A=a#b", {"A": "a#b"}),
    "single quotes are literal": (r"A='$SET \n \' #'", {"A": r"$SET \n ' #"}),
    "double quotes have escapes": (r'A="$SET \$SET \t \" \x"', {"A": 'v $SET \t " \\x'}),
    "a value may span lines": ('A="1\n2"\nB=3', {"A": "1\n2", "B": "3"}),
    "a reference sees the environment first": ("SET=x\nA=1\nB=$SET$A", {"SET": "x", "A": "1", "B": "v1"}),
    "a bare name is inherited": ("SET\nUNSET\n", {"SET": "v"}),
    "as Windows saves it": ("\ufeffA=1\r\nB='é'\r\n", {"A": "1", "B": "é"}),
}
COMMANDS = {
    """sh -c "a && b" '' x\\ y""": ("sh", "-c", "a && b", "", "x y"),
    "a && b": ("a",),
    "a 2>log": ("a",),
    "a $$(b c) `d e`": ("a", "$(b c)", "`d e`"),
    "''": (),
    "[::1, a b]": ("::1", "a b"),
    "": None,
}


@pytest.mark.parametrize(("written", "expected"), SCALARS.items())
def test_a_scalar_reaches_the_container_as_compose_spells_it(folder, written, expected):
    assert folder.service(f"environment:\n  A: {written}").environment == {"A": expected}


@pytest.mark.parametrize(("written", "expected"), REFERENCES.items())
def test_interpolation(folder, written, expected):
    project = folder.with_service(f"user: '{written}'").load(SET="v", EMPTY="")
    assert (project.services["web"].options["user"], project.warnings) == (expected, ())


@pytest.mark.parametrize(("text", "expected"), ENV_FILES.values(), ids=ENV_FILES.keys())
def test_env_file(folder, text, expected):
    assert folder.write({"a.env": text}).service("env_file: a.env", SET="v").environment == expected


@pytest.mark.parametrize(("written", "expected"), COMMANDS.items())
def test_command(folder, written, expected):
    assert folder.service(f"command: {written}").command == expected


def test_later_sources_of_a_variable_win_and_each_keeps_its_line(folder):
    folder.write({"a.env": "A=1\nB=1\nC=1\nD=1", "b.env": '# b\nB="$A" # raw'})
    web = folder.service("""
        env_file: [a.env, {path: b.env, format: raw}, {path: absent.env, required: false}]
        environment: [C=3, D]
    """)
    assert web.environment == {"A": "1", "B": '"$A" # raw', "C": "3", "D": None}
    assert [str(web.at("environment", name)) for name in "ABC"] == ["a.env:1", "b.env:2", "compose.yaml:5"]


def test_numbers_and_booleans_may_come_from_variables(folder):
    web = folder.service(
        "tty: $ON\nscale: $N\ncpus: 0.$N\nshm_size: ${N}m\nstop_grace_period: 1m${N}s", ON="yes", N="5"
    )
    assert (web.replicas, web.options) == (5, {"tty": True, "cpus": 0.5, "shm_size": 5 << 20, "stop_grace_period": 65})


def test_yaml_that_only_compose_accepts(folder):
    web = folder.service("environment: &x.y {É:, B: 1}\nlabels: *x.y\ninit: true")
    assert (web.environment, web.labels) == ({"É": None, "B": "1"}, {"É": "", "B": "1"})
    assert web.at("init") == Location("compose.yaml", 6)


def test_an_unset_variable_is_one_warning(folder):
    project = folder.with_service("user: a$WHO\nhostname: b$WHO").load()
    assert [(w.code, str(w)) for w in project.warnings] == [
        ("unset-variable", "compose.yaml:4: the variable WHO is not set, so it is read as empty")
    ]
