import re
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from envclone.model.container import Container, Mount, Payload
from envclone.model.errors import Location
from envclone.runtimes.containers.image import Image
from envclone.runtimes.kubernetes.namespace import clone_of, valid_name
from envclone.runtimes.kubernetes.needs import PODS_AT_A_DEPOT
from envclone.runtimes.kubernetes.pieces import depots_of, small_files
from envclone.runtimes.kubernetes.replica_spec import Placing, Settings, replica_spec
from envclone.runtimes.kubernetes.storage import Mounted

HERE = Location("")


@given(st.text(), st.text())
def test_names_are_valid_and_stay_apart(one, other):
    assert re.fullmatch("[a-z]([a-z0-9-]{0,48}[a-z0-9])?", valid_name(one))
    assert (valid_name(one) == valid_name(other)) == (one == other)


def test_no_secret_and_no_reference_is_in_a_pods_words():
    container = Container(HERE, command=("serve", "--key=hunter2", "$(HOME) $$"), environment={"A": "b", "UNSET": None})
    settings = Settings.of(container, Image("", {}), ["hunter2"])
    assert settings.words == {"args": ["serve", "$(ENVCLONE_WORD_1)", "$$(HOME) $$$$"]}
    assert dict(zip(settings.variables, settings.data.values(), strict=True)) == {
        "A": b"b",
        "ENVCLONE_WORD_1": b"--key=hunter2",
    }


def test_a_config_is_measured_in_bytes_against_the_mebibyte_of_a_config_map():
    plain, accented = (Payload(letter, f"/{letter}", text=letter * 600_000) for letter in "eé")
    assert [payload.name for payload in small_files(Container(HERE, payloads=(plain, accented)), [])] == ["e"]


def test_a_privileged_pod_is_not_barred_from_gaining_privileges_which_the_api_refuses():
    def escalation(**options):
        container, image = Container(HERE, options={"security_opt": ("no-new-privileges",), **options}), Image("", {})
        spec = replica_spec(
            container, image, Settings.of(container, image, []), "", Placing(1, "", None, None, Mounted())
        )
        return spec["containers"][0]["securityContext"].get("allowPrivilegeEscalation")

    assert (escalation(), escalation(privileged=True)) == (False, None)


def test_services_that_share_a_volume_share_a_depot_and_others_spread():
    def mounting(*volumes):
        return Container(HERE, mounts=tuple(Mount("volume", name, f"/{name}") for name in volumes))

    alone = {f"s{number}": mounting(f"v{number}") for number in range(3 * PODS_AT_A_DEPOT)}
    depots = depots_of(
        {"first": mounting("a"), **alone, "second": mounting("b"), "both": mounting("a", "b")}, [], Path()
    )
    assert depots["first"] == depots["second"] == depots["both"]
    assert len(set(depots.values())) == 4


def test_a_namespace_is_ours_only_by_both_its_name_and_its_labels():
    labels = {"app.kubernetes.io/managed-by": "envclone", "envclone.clone": "0123456789ab"}
    assert clone_of({"metadata": {"name": "envclone-0123456789ab", "labels": labels}}) == "0123456789ab"
    assert clone_of({"metadata": {"name": "staging", "labels": labels}}) is None
    assert clone_of({"metadata": {"name": "envclone-0123456789ab"}}) is None
