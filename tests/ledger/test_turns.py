from threading import Event, Thread

from envclone.ledger.turns import Turn


def test_a_turn_waits_for_all_ahead_even_if_the_nearest_gives_up(tmp_path):
    first, second, third = (Turn(tmp_path) for _ in range(3))
    second.end()
    delayed, served = Event(), []
    waiting = Thread(target=lambda: (third.wait(delayed.set), served.append("third"), third.end()))
    waiting.start()
    assert delayed.wait(30)
    served.append("first")
    first.end()
    waiting.join()
    assert served == ["first", "third"]


def test_turns_that_are_over_hold_nobody_up_and_are_cleared(tmp_path):
    Turn(tmp_path).end()
    turn, delays = Turn(tmp_path), []
    turn.wait(lambda: delays.append(1))
    turn.end()
    assert (delays, len(list(tmp_path.iterdir()))) == ([], 1)
