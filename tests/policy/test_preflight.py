import psutil
import pytest

from envclone import InputError
from tests.policy.rig import at_terminal, clear, experiment, planned, refusal, set_policy
from tests.support.leaks import eventually

QUESTION = "Is anyone deploying?"
FAILURES = {
    "a failure, with its output": ("echo db is down; exit 3", "db is down"),
    "a missing program": (["./all-healthy"], "could not start"),
    "a missing program, through the shell": ("./all-healthy", "127"),
    "a signal": ("kill -9 $$", "SIGKILL"),
    "an unset variable": ("true ${env.NOT_SET_HERE}", "NOT_SET_HERE is not set"),
    "a secret is masked": ("echo got ${env.HOOK}; false", "got ***"),
    "control characters are inert": (r"printf '\033[2J'; false", r"\u001b[2J"),
}


@pytest.mark.parametrize(("command", "said"), FAILURES.values(), ids=FAILURES.keys())
def test_a_command_refuses(shop, monkeypatch, command, said):
    monkeypatch.setenv("HOOK", "very; secret")
    set_policy(shop, preflight=[{"command": "touch first"}, {"command": command}, {"command": "touch third"}])
    assert said in refusal(planned(shop))
    assert (shop.root / "first").exists()
    assert not (shop.root / "third").exists()


def test_a_command_that_hangs_is_ended_with_its_children(shop):
    set_policy(shop, preflight={"command": "sleep 100 & echo $! > pid; wait", "timeout": "1s"})
    assert "had not finished after 1s" in refusal(planned(shop))
    pid = int((shop.root / "pid").read_text())
    assert eventually(
        lambda: not any(p.pid == pid and p.info["status"] != "zombie" for p in psutil.process_iter(["status"]))
    )


@pytest.mark.parametrize("want", ["no", "false", '"No"'])
def test_answers(shop, want):
    shop.write("envclone.yaml", f'policy: {{preflight: [{{ask: "{QUESTION}", want: {want}}}]}}')
    plan = planned(shop)
    assert f"pass answers={{'{QUESTION}': 'no'}}" in refusal(plan)
    assert "is yes; try again when it is no" in refusal(plan, answers={QUESTION: True})
    clear(plan, answers={QUESTION: "no"})
    with pytest.raises(InputError, match="did you mean"):
        clear(plan, answers={"Is anyone deploying": "no"})


@pytest.mark.soak
def test_questions_on_the_command_line(shop):
    set_policy(shop, preflight=[{"ask": QUESTION, "want": "no"}, {"command": "echo asked; false"}])
    experiment(shop)
    shop.write("typed", "no\n")
    with (shop.root / "typed").open() as piped:
        assert f"--answer '{QUESTION}=no'" in shop.run("trial", stdin=piped, code=4).stderr
    assert "| asked" in shop.run("trial", "--answer", f"{QUESTION}=no", code=4).stderr
    assert "| asked" in at_terminal(shop, "trial", types=["\n", "n\n"], code=4)
    assert "nobody has answered" in at_terminal(shop, "trial", types=["\x04"], code=4)
