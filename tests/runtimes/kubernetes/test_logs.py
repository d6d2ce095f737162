import io
import json
from types import SimpleNamespace

from click.testing import CliRunner

from envclone.cli import cloning
from envclone.model.errors import CloneError
from envclone.runtimes.kubernetes.logs import follow_log

LINES = [f"2026-01-01T08:00:0{second}.{n}00+08:00 line {n}\n".encode() for n, second in enumerate((1, 2, 2, 3))]


def test_a_log_in_the_nodes_time_zone_is_taken_up_where_it_broke():
    asked, written = [], []

    def follow(path, query, silence):
        asked.append(query.get("sinceTime"))
        pod.has_ended = True
        return io.BytesIO(b"".join(LINES[1:] if asked[-1] else LINES[:2]))

    pod = SimpleNamespace(
        is_gone=False, has_ended=False, path="", namespace=SimpleNamespace(cluster=SimpleNamespace(follow=follow))
    )
    follow_log(pod, written.append)
    assert asked == [None, "2026-01-01T08:00:02+08:00"]
    assert written == [f"line {n}\n".encode() for n in range(4)]


def test_no_line_is_skipped_for_one_that_the_node_does_not_send_again():
    """It sends only its newest file, and stdout and stderr are stamped apart, so not always in order."""
    late = b"2026-01-01T08:00:01.900+08:00 late\n"
    answers, written = iter([[LINES[1], late, LINES[2]], LINES[3:]]), []

    def follow(path, query, silence):
        pod.has_ended = True
        return io.BytesIO(b"".join(next(answers)))

    pod = SimpleNamespace(
        is_gone=False, has_ended=False, path="", namespace=SimpleNamespace(cluster=SimpleNamespace(follow=follow))
    )
    follow_log(pod, written.append)
    assert written == [b"line 1\n", b"late\n", b"line 2\n", b"line 3\n"]


def test_logs_are_printed_though_the_cluster_cannot_say_what_has_crashed(monkeypatch):
    def crashes(with_logs):
        raise CloneError("the cluster does not answer")

    live = SimpleNamespace(is_starting=False, logs=lambda *_, **__: [("web", "hi")], notices=list, crashes=crashes)
    monkeypatch.setattr(cloning, "clone_manager", lambda: SimpleNamespace(running=lambda *_, **__: live))
    result = CliRunner().invoke(cloning.logs, ["mine", "--json"])
    assert (result.exit_code, json.loads(result.stdout)["logs"]) == (0, {"web": ["hi"]})
    assert result.stderr == "warning: the cluster does not answer\n"
