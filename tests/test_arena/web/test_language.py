import re
from html import unescape

from fastapi.testclient import TestClient

from arena.store.settings import operator_secret
from tests.pseudo_language import english_in, pseudo_settings
from tests.test_arena.web.test_access import link, site

STUDY = """
[study]
access = "invitation"
consent = "…"
quota = 1
[survey.age]
question = "…"
min = 18
[guards]
request_bytes = 10000
analyses_per_minute = 1
"""


def test_no_english_is_left_on_the_plain_pages_or_in_a_refusal(folder):
    with site(folder, pseudo_settings(STUDY)) as arena:
        voter = TestClient(arena.app())
        answers = [voter.get(path) for path in ("/", "/?invite=wrong", "/leaderboard", "/nothing")]
        answers += [form := voter.get(link(folder)), voter.post("/consent", data={"decline": "1"})]
        version = re.search(r'"agree" value="(\w+)"', form.text)[1]
        answers += [voter.post("/consent", data={"agree": one}) for one in ("old", version)]
        answers += [voter.post("/welcome", data={"age": age}) for age in ("3", "1" * 10_000)]
        answers += [voter.get("/instructions"), voter.post("/", headers={"Origin": "null"})]
        answers.append([voter.get("/audit") for _ in range(2)][-1])
    statuses = [403, 403, 403, 404, 200, 200, 400, 200, 400, 413, 200, 403, 429]
    assert [answer.status_code for answer in answers] == statuses
    for answer in answers:
        assert english_in(unescape(re.sub(r"<.*?>", " ", answer.text))) == []
        assert "<html" not in answer.text or '<html lang="qaa">' in answer.text


def test_voters_pages_are_marked_with_their_language_and_the_others_as_english(folder):
    with site(folder, 'language = "ar"') as arena:
        client = TestClient(arena.app())
        for path in ("/", "/instructions"):
            assert '<html lang="ar" dir="rtl"' in client.get(path).text
        assert 'href="leaderboard" hreflang="en"' in client.get("/instructions").text
        client.get("/operator", params={"secret": operator_secret(folder.db)})
        operator = client.get("/operator?view=responses")  # the Study tab quotes the question
        for page in (client.get("/leaderboard"), operator):
            assert '<html lang="en">' in page.text
            assert not re.search("[\u0600-\u06ff]", page.text)
