"""Volumes go into a state folder, and come out of it as they were."""

import json
import shutil
from types import SimpleNamespace

import pytest

from envclone.model.errors import InputError
from envclone.runtimes.containers.files import saved
from envclone.runtimes.containers.files.uncopyable import uncopyable
from envclone.runtimes.docker.storage.layers import by_comparison, own_files
from envclone.runtimes.docker.storage.volumes import Volumes
from tests.runtimes.docker.stage import planned, staged
from tests.runtimes.docker.test_storage import IDLE, write

FILE = f"""{IDLE}
    services:
      app:
        <<: *idle
        scale: 2
        volumes: [named:/named, /anonymous, "./my äpp:/app", ./lone.txt:/lone.txt, own:/envclone/data, emptied:/var]
        secrets: [{{source: word, uid: "7"}}]
      heir: {{<<: *idle, image: $redis, volumes_from: [app], entrypoint: []}}
    volumes: {{named: , own: , emptied: }}
    secrets: {{word: {{file: ./secret.txt}}}}
"""
SEED = """
    cd /named && mkdir -m 2750 folder && echo x > folder/ü && chown -R 70:71 . && chmod 4711 folder/ü && chmod 700 .
    ln folder/ü hard && ln -s /etc/passwd soft && mkfifo pipe && touch -t 200102030405 folder/ü
    echo first > /anonymous/who; echo row > /app/rows; echo more >> /lone.txt; echo own > /envclone/data/own
    rm -rf /var/* /var/.[a-z]* /app/doomed; echo layer > /in-layer; echo scratch > /tmp/scratch; mkdir /empty
"""
LISTING = "cd /named && stat -c '%N %F %a %u:%g %h' . * folder/* && stat -c %Y hard"
FILES = {"my äpp/main.py": "old", "my äpp/doomed": "", "my äpp/gone.py": "", "lone.txt": "lone\n", "secret.txt": "old"}


@pytest.fixture(scope="module")
def copies(images, tmp_path_factory):
    """The fork is of a copy of the project, whose code has changed since."""
    top = tmp_path_factory.mktemp("saved")
    write(top / "first", FILES)
    with staged(top / "first", FILE) as original:
        original.sh("app", SEED)
        original.sh("app", "echo second > /anonymous/who", 2)
        original.sh("heir", "echo heir > /data/who")
        state = original.capture(top / "state")
        write(top / "second", FILES | {"my äpp/main.py": "new", "my äpp/pkg/added.py": "added", "secret.txt": "new"})
        (top / "second/my äpp/gone.py").unlink()
        with staged(top / "second", FILE, state=state) as fork:
            yield SimpleNamespace(original=original, fork=fork, state=state)


@pytest.mark.soak
def test_owners_modes_links_and_times_are_kept(copies):
    listing = copies.fork.sh("app", LISTING)
    assert "4711 70:71 2" in listing
    assert listing == copies.original.sh("app", LISTING)


@pytest.mark.soak
def test_each_replica_gets_its_own_anonymous_volume(copies):
    assert [copies.fork.sh("app", "cat /anonymous/who", number) for number in (1, 2)] == ["first", "second"]


@pytest.mark.soak
def test_a_borrower_has_its_lenders_volumes_and_its_images(copies):
    assert copies.fork.sh("heir", "cat /data/who /anonymous/who; echo shared > /anonymous/new") == "heir\nfirst"
    assert copies.fork.sh("app", "cat /anonymous/new") == "shared"


@pytest.mark.soak
def test_an_emptied_volume_is_not_filled_from_the_image_again(copies):
    assert copies.fork.sh("app", "ls -A /var; cat /envclone/data/own") == "own"


@pytest.mark.soak
def test_a_bind_has_the_clones_changes_and_todays_code(copies):
    assert copies.fork.sh("app", "cd /app; find . -type f | sort").split() == ["./main.py", "./pkg/added.py", "./rows"]
    assert copies.fork.sh("app", "cat /app/rows /lone.txt /app/main.py") == "row\nlone\nmore\nnew"
    assert copies.fork.sh("app", "cat /run/secrets/word") == "new"


@pytest.mark.soak
def test_writes_reach_neither_the_original_nor_the_project(copies):
    places = "/named/folder /anonymous /app /envclone/data"
    assert copies.fork.sh("app", f"for place in {places}; do mkdir $place/by-fork; done; echo done", 2) == "done"
    assert copies.original.sh("app", f"find {places} -name by-fork", 2) == ""
    assert not list(copies.fork.root.rglob("by-fork"))


@pytest.mark.soak
def test_the_state_names_neither_the_clone_nor_its_project(copies):
    for file in (copies.state / "volumes").iterdir():
        assert copies.original.owner.clone_id.encode() not in file.read_bytes()
        assert bytes(copies.original.root) not in file.read_bytes()


@pytest.mark.soak
def test_files_in_a_containers_own_layer_are_found_and_not_copied(copies):
    assert copies.fork.sh("app", "ls /in-layer 2>/dev/null") == ""
    stage, name = copies.original, copies.original["app"].name
    assert list(own_files(Volumes(stage.engine, stage.owner), name, stage.images["app"])) == ["/in-layer"]
    assert list(by_comparison(stage.engine, name, lambda path: path.name in ("in-layer", "empty"))) == ["/in-layer"]


def _cut_short(folder):
    largest = max(folder.glob("*.tar"), key=lambda file: file.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:1024])


DAMAGE = {
    "an archive cut short": (_cut_short, "damaged or missing"),
    "an archive gone": (lambda folder: next(folder.glob("*.tar")).unlink(), "damaged or missing"),
    "no JSON": (lambda folder: (folder / "index.json").write_text("["), "index of the volumes is damaged"),
    "a later format": (lambda folder: (folder / "index.json").write_text(json.dumps({"format": 2})), "another version"),
    "another runtime's": (shutil.rmtree, "not that of a clone in containers"),
}


@pytest.mark.parametrize(("damage", "message"), DAMAGE.values(), ids=DAMAGE.keys())
def test_a_damaged_state_is_refused(tmp_path, damage, message):
    file = saved.archive_file(tmp_path / "state", key := saved.named_key("rows"))
    file.parent.mkdir(parents=True)
    saved.write_index(tmp_path / "state", {key: saved.SavedVolume(file, file.write_bytes(bytes(2048)), {})})
    assert list(saved.read_index(tmp_path / "state")) == [key]
    damage(tmp_path / "state/volumes")
    with pytest.raises(InputError, match=message):
        saved.read_index(tmp_path / "state")


@pytest.mark.soak
def test_a_renewal_puts_state_back_and_leaves_nothing_of_the_last(images, tmp_path):
    text = f"""{IDLE}
    services: {{app: {{<<: *idle, volumes: [named:/named, /anonymous, ./app:/app, ./lone.txt:/lone.txt]}}}}
    volumes: {{named: }}
    """
    places = "/named/f /anonymous/f /app/f /lone.txt /tmp/f"
    write(tmp_path / "project", {"app/main.py": "", "lone.txt": ""})
    with staged(tmp_path / "project", text) as stage:
        api, ours = stage.engine.api, {"label": f"envclone.clone={stage.owner.clone_id}"}
        stage.sh("app", f"echo seed | tee {places}")
        state, hub = stage.capture(tmp_path / "state"), stage.hub
        for start, expected in ((state, ["seed"] * 4), (None, [])):
            stage.sh("app", f"echo trial | tee {places}")
            stage.do(stage["app"].freeze())
            stage.renew(start)
            assert stage.sh("app", f"cat {places} 2>/dev/null").split() == expected
        stage.site.check_state(state)
        write(tmp_path / "project", {"lone.txt": "mine"})
        with pytest.raises(InputError, match=r"changed its copy of .*lone\.txt"):
            stage.site.check_state(state)
        assert stage.hub is hub
        assert len(api.containers(all=True, filters=ours)) == 2
        assert len(api.volumes(filters=ours)["Volumes"]) == 3
        assert len(list((stage.folder.path / "mounted").iterdir())) == 1


UNCOPYABLE = {
    "an external volume": ("volumes: [theirs:/x]", False, "the external volume 'theirs'"),
    "another container's volumes": ("volumes_from: ['container:other']", False, "the volumes of container:other"),
    "a live clone's bind": ("volumes: [./app:/app]", True, "app in place (--live)"),
    "what is only read is no state": ("volumes: ['theirs:/x:ro', './app:/app:ro']", True, None),
    "a copied bind is the clone's own": ("volumes: [./app:/app]", False, None),
}


@pytest.mark.parametrize(("keys", "live", "named"), UNCOPYABLE.values(), ids=UNCOPYABLE.keys())
def test_what_cannot_be_copied_is_named(tmp_path, keys, live, named):
    text = f"services: {{app: {{image: x, {keys}}}}}\nvolumes: {{theirs: {{external: true}}}}"
    messages = [problem.message for problem in uncopyable(planned(tmp_path, text, live=live)[0])]
    assert [named in message for message in messages] == [True] * bool(named)
