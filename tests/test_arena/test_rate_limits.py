from arena import rate_limits


def test_a_limit_refills_and_remembers_only_so_many(monkeypatch):
    monkeypatch.setattr(rate_limits, "MOST_KEYS", 2)
    now = [0]
    limit = rate_limits.RateLimiter(2, 60, lambda: now[0])
    assert [limit.take("a") for _ in range(4)] == [0, 0, 30, 30]
    now[0] = 30
    assert [limit.take("a") for _ in range(2)] == [0, 30]
    assert [limit.take(key) for key in "bca"] == [0, 0, 0]


def test_the_default_lets_an_office_arrive_at_once(folder):
    office = rate_limits.RateLimiter(folder.config.guards.new_voters_per_hour, rate_limits.HOUR)
    assert not any(office.take("one address") for _ in range(500 * 3))
