"""Which files are read, and how they combine."""

import pytest

from envclone.load.compose.summary import summary
from envclone.model.errors import Location

MERGES = {
    "variables merge across both syntaxes": ("environment: [A=1, B=1]", "environment: {B: 2}", {"A": "1", "B": "2"}),
    "a bare name unsets": ("environment: {A: 1}", "environment: [A]", {"A": None}),
    "a null changes nothing": ("environment: {A: 1}", "environment:", {"A": "1"}),
    "one variable is reset": ("environment: {A: 1, B: 1}", "environment: {A: !reset null}", {"B": "1"}),
    "a command is replaced": ("command: [a, b]", "command: [c]", ["c"]),
    "a null command is the image's": ("command: a", "command:", None),
    "ports add up": ("ports: [80]", "ports: [81, 80]", ["80/tcp", "81/tcp"]),
    "ports are overridden": ("ports: [80]", "ports: !override [81]", ["81/tcp"]),
    "ports are reset": ("ports: [80]", "ports: !reset []", []),
}


@pytest.mark.parametrize(("base", "over", "expected"), MERGES.values(), ids=MERGES.keys())
def test_override_file(folder, base, over, expected):
    folder.write({"compose.override.yaml": f"services:\n  web:\n    {over}"})
    assert summary(folder.service(base))[base.partition(":")[0]] == expected


def test_a_mount_replaces_the_one_with_its_target(folder):
    web = folder.service("volumes: ['./a:/a:ro', ./b:/b]", "---\nservices: {web: {volumes: [./c:/a/]}}")
    assert [(m.source, m.target, m.read_only, m.location.line) for m in web.mounts] == [
        (f"{folder.root}/c", "/a", False, 6),
        (f"{folder.root}/b", "/b", False, 4),
    ]


def test_no_compose_file_is_no_project_whatever_the_env_file_holds(folder):
    assert folder.write({".env": "not a variable"}).read() == (None, [])


def test_a_folder_called_env_is_passed_over(folder):
    assert folder.write({".env/pyvenv.cfg": ""}).service("").image == "app"


def test_the_env_file_chooses_files_and_the_first_gives_the_folder(folder):
    folder.with_service("").write(
        {
            ".env": "COMPOSE_FILE=deploy/a.yml,b.yml\nCOMPOSE_PATH_SEPARATOR=,\nA=root",
            "deploy/.env": "A=deploy\nB=deploy",
            "deploy/a.yml": "services: {api: {image: $A-$B}}",
            "b.yml": "services: {api: {build: .}}",
        }
    )
    project = folder.load()
    assert project.files == (folder.root / "deploy/a.yml", folder.root / "b.yml")
    assert project.services["api"].image == "root-deploy"
    assert project.services["api"].build.context == project.folder == folder.root / "deploy"
    assert list(folder.load(["compose.yaml"]).services) == ["web"]


def test_named_env_files_replace_the_default_and_the_environment_wins(folder):
    folder.with_service("user: $A$B$C").write({".env": "C=0", "a.env": "A=1\nB=1"})
    assert folder.load(env_files=["a.env"], B="2").services["web"].options["user"] == "12"


def test_the_name_of_the_project(folder):
    assert folder.with_service("").load().name == "mycafshop"
    assert folder.service("user: $COMPOSE_PROJECT_NAME", "name: The $X", X="Shop").options["user"] == "theshop"
    assert folder.load(COMPOSE_PROJECT_NAME="other").name == "other"


def test_profiles(folder):
    folder.write({".env": "COMPOSE_PROFILES=x, a"}).with_service(
        "depends_on: {b: {condition: service_started, required: false}}",
        "  a: {image: a, profiles: [a]}\n  b: {image: b, profiles: [b]}",
    )
    assert folder.load().inactive == {"b": ("b",)}
    assert not folder.load().services["web"].depends_on["b"].required
    assert list(folder.load(profiles=["b"]).services) == ["web", "b"]
    assert folder.load(profiles=["*"]).inactive == {}


def test_merge_keys_keep_the_line_of_the_anchor(folder):
    text = "x-a: &a\n  image: a\n  privileged: true\nx-b: &b {image: b, user: b}\n"
    text += "services: {web: {<<: [*a, *b], user: c}}"
    web = folder.write({"compose.yaml": text}).load().services["web"]
    assert (web.image, web.options["user"], web.at("privileged").line) == ("a", "c", 3)


def test_extends_keeps_each_path_relative_to_its_own_file(folder):
    folder.write(
        {
            "base/a.yml": "services: {a: {extends: {file: deep/b.yml, service: b}, build: ., ports: [1]}, bad: {x: 1}}",
            "base/deep/b.yml": "services:\n  b:\n    volumes: [./data:/data]",
        }
    )
    web = folder.service("extends: {file: base/a.yml, service: a}\nports: !override [2]")
    assert (web.build.context, [port.number for port in web.ports]) == (folder.root / "base", [2])
    assert (web.mounts[0].source, web.mounts[0].location) == (
        f"{folder.root}/base/deep/data",
        Location("base/deep/b.yml", 3),
    )
    assert web.location == Location("compose.yaml", 2)


def test_an_include_has_its_own_folder_and_variables(folder):
    folder.write(
        {
            ".env": "A=outer",
            "db/.env": "A=inner\nB=inner",
            "db/c.yml": "services: {db: {build: {target: t}, user: $A-$B, environment: [B], post_start: [command: a]}}",
            "again.yml": "include: [db/c.yml]",
            "compose.yaml": "include: [db/c.yml, again.yml]\nservices: {db: {tty: true}}",
        }
    )
    db = folder.load().services["db"]
    assert (db.build.context, db.environment) == (folder.root / "db", {"B": "inner"})
    assert (db.options, len(db.post_start)) == ({"user": "outer-inner", "tty": True}, 1)


def test_the_long_form_of_include(folder):
    folder.write(
        {
            "a.yml": "services: {db: {build: .}}",
            "b.yml": "services: {db: {image: $A}}",
            "v.env": "A=1",
            "compose.yaml": "include: [{path: [a.yml, b.yml], project_directory: there, env_file: v.env}]",
        }
    )
    db = folder.load().services["db"]
    assert (db.image, db.build.context) == ("1", folder.root / "there")


@pytest.mark.parametrize(
    ("content", "value"),
    [(b"# note\rA=1\rB=2\r", "1"), (b'A="x\r\ny"\r\n', "x\r\ny")],
    ids=["CR alone ends lines", "CRLF in quotes stays, as in Compose"],
)
def test_line_ends_of_variables(folder, content, value):
    assert folder.write({"a.env": content}).service("env_file: a.env").environment["A"] == value


def test_a_dotenv_that_turns_itself_off_still_sets_up_compose(folder):
    folder.write({".env": "COMPOSE_DISABLE_ENV_FILE=true\nCOMPOSE_PROJECT_NAME=mine\nA=1\n"})
    project = folder.with_service("environment: [A]").load()
    assert (project.name, project.services["web"].environment) == ("mine", {"A": None})


@pytest.mark.parametrize(
    ("keys", "message"),
    [("ports: [{target: -1}]", "not a port from 1 to 65535"), ('environment: {A: "\\0"}', "cannot hold a NUL")],
)
def test_what_no_engine_takes_is_refused(folder, keys, message):
    (problem,) = folder.with_service(keys).problems()
    assert message in problem
