import pytest

from arena.voting.live.turn import Pacer, SideProgress


def timeline(*sides):
    """What is shown each tenth of a second. A side is (delay, characters a second, length)."""
    pacer, shown = Pacer(0), []
    for step in range(1, 600):
        now = step / 10
        written = [min(max(int((now - delay) * rate), 0), size) for delay, rate, size in sides]
        progress = [
            SideProgress(n, n, n == side[2]) for n, side in zip(written, sides, strict=True)
        ]
        shown.append(pacer.advance(now, progress))
    return shown


def test_nothing_shows_until_the_slower_model_begins():
    shown = timeline((0.1, 10_000, 300), (8, 10_000, 300))
    assert (max(shown[:80]), shown[-1]) == (0, 300)


@pytest.mark.parametrize("slow", [(8, 10_000), (0.1, 60), (2, 200)])
def test_timing_does_not_say_whether_the_longer_answer_is_the_fast_models(slow):
    fast = (0.1, 10_000)
    one, other = timeline((*fast, 300), (*slow, 1500)), timeline((*slow, 300), (*fast, 1500))
    assert one.index(1500) == pytest.approx(other.index(1500), rel=0.06)
    assert max(abs(a - b) for a, b in zip(one, other, strict=True)) <= 100
