import asyncio
import gzip
import io
import os
import re
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from openpyxl import Workbook
from PIL import Image

from arena.admin.invitations import invitation_frame, invite
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.query import select_votes
from arena.background.results import Results
from arena.folder import open_folder
from arena.importing.uploads import FOLDER_NAME, KEPT_SECONDS
from arena.rate_limits import RateLimits
from arena.services import Services
from arena.store.settings import operator_secret
from arena.web.middleware.requests import RequestGuard
from arena.web.operator.routes import add_operator, recognise_operator
from arena.web.operator.uploads import expiring_uploads
from tests.pools import sql

LIMIT = 400_000
RESPONSES = "prompt,model,response\nHi?,ant,Hello <b>there\nHi?,bee,Good day\n"
CODED = "first,second,pick\n" + "ant,bee,1\nbee,ant,2\nant,bee,0\n" * 4
PICTURES = "prompt,model,response_file\nA cat,ant,{}\nA cat,bee,img/b.png\n"


class Operator(TestClient):
    """The operator's page behind the real guard, without the slow voting page."""

    def __init__(self, folder, url=None, **options):
        app, rules, self.folder = FastAPI(), folder.config.guards, folder
        services = Services(folder, Results(ArenaVotes(folder)), limits := RateLimits(rules))
        add_operator(app, services, url)
        recognise_operator(app, services)
        words = folder.config.catalogue
        app.add_middleware(RequestGuard, rules=rules, rejections=limits.rejections, words=words)
        super().__init__(app, **options)
        self.html = ""
        self.page = self.get("/operator", params={"secret": operator_secret(folder.db)})
        self.token = re.search(r'name="token" value="(\w+)"', self.page.text)[1]

    def upload(self, *files):
        address = f"/operator?view=responses&files={self.token}"
        return self._read(self.post(address, files=[("files", file) for file in files]))

    def press(self, action, **changes):
        """Send the page's menus as a browser would."""
        fields = {}
        for name, options in re.findall(r'(?s)<select[^>]* name="(.*?)">(.*?)</select>', self.html):
            chosen = re.search(r'value="([^"]*)" selected', options)
            fields[unescape(name)] = (chosen or re.search(r'value="(.*?)"', options))[1]
        fields |= dict(re.findall(r'<input name="(.*?)" value="(.*?)"', self.html))
        form = fields | changes | {"token": self.token, "action": action}
        return self._read(self.post(self.page.url, data=form))

    def _read(self, page):
        self.page, self.html = page, page.text
        text = " ".join(unescape(re.sub("<[^>]*>", "", page.text)).split())
        assert not re.search(rf"--[a-z]|`|columns=|{FOLDER_NAME}|{self.folder.path}", text)
        return text

    @property
    def waiting(self):
        return list(self.folder.path.glob(f"{FOLDER_NAME}/*"))


@pytest.fixture
def operator(folder):
    settings = f'[guards]\nupload_bytes = {LIMIT}\n[study]\naccess = "invitation"\n'
    (folder.path / "arena.toml").write_text(settings)
    yield Operator(opened := open_folder(folder.path))
    opened.db.close()


def zipped(*entries, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries:
            archive.writestr(name, content, method)
    return "study.zip", file.getvalue()


def png(colour):
    Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


def test_an_empty_arena_offers_an_upload_and_nothing_empty(operator):
    assert 'type="file"' in operator.page.text
    for html in (operator.page.text, operator.get("/operator?view=progress").text):
        assert not re.search("download=|leaderboard|view=(voters|battles|aside|invite)", html)


def test_nothing_is_stored_until_the_import_and_nothing_is_left_after_it(operator):
    (operator.folder.path / "arena.toml").write_text("title = ")  # the running settings hold
    longer_than_any_other_request = RESPONSES + "Hi?,cat," + "word " * 60_000
    text = operator.upload(("../answers.csv", longer_than_any_other_request))
    assert "Ready to import 3 responses and 1 prompt." in text
    assert "Hello &lt;b&gt;there" in operator.html
    assert (sql(operator.folder, "SELECT * FROM response"), len(operator.waiting)) == ([], 1)
    shown = operator.page.url
    assert "Voters can compare 3 models on 1 prompt." in operator.press("import")
    assert operator.waiting == []
    assert "has been imported or discarded" in operator.get(shown).text


def test_a_refused_workbook_is_fixed_from_a_menu_and_never_imported_unseen(operator):
    book = Workbook()
    for row in (("prompt", "bot", "response"), ("Hi?", "ant", "Hello"), ("Hi?", "bee", "Hey")):
        book.active.append(row)
    book.save(file := io.BytesIO())
    assert "no column for the model" in operator.upload(("responses.xlsx", file.getvalue()))
    twice = {"column.bot": "model", "column.prompt": "model"}
    assert "is chosen twice" in operator.press("read", **twice)
    assert "was read again" in operator.press("import", **{"column.prompt": ""})
    assert sql(operator.folder, "SELECT * FROM response") == []
    assert "compare 2 models" in operator.press("import")


def test_responses_under_unknown_headings_are_asked_for_before_an_import_is_offered(operator):
    sheet = RESPONSES.replace("model,response", "which bot,what it said")
    text = operator.upload(("answers.csv", sheet))
    assert "Which columns hold the responses?" in text
    assert "Ready to import" not in text
    chosen = {"column.which_bot": "model", "column.what_it_said": "response"}
    assert "Ready to import 2 responses" in operator.press("read", **chosen)


def test_a_column_that_was_taken_for_a_model_can_be_dropped(operator):
    sheet = "prompt,ant,bee,memo\nHi?,Hello to you,Good day to you,Ask them about this\n"
    assert "3 responses" in operator.upload(("wide.csv", sheet))
    assert "2 responses" in operator.press("read", **{"column.memo": "no-model"})
    assert "Responses: ant (1), bee (1)." in operator.press("import")


def test_coded_votes_are_explained_from_menus_and_lead_to_the_results(operator):
    assert "The menus hold a guess" in operator.upload(("votes.csv", CODED))
    assert "give its name" in operator.press("read", cast_by="llm", **{"winner.0": "both_bad"})
    text = operator.press("read", judge="big")
    assert "Ready to import 12 votes" in text
    assert "LLM judge: 12 votes. By default, the ranking leaves these out when" in text
    assert "Download the report" in operator.press("import")
    votes = select_votes(ArenaVotes(operator.folder)).frame
    assert votes["winner"].tolist() == ["model_a", "model_b", "both_bad"] * 4
    assert set(votes["llm_judge"]) == {"big"}
    assert re.findall(r"download=([\w.]+)", operator.html) == ["report.html", "votes.csv"]


def test_uploaded_votes_can_be_declared_complete(operator):
    operator.upload(
        ("votes.csv", "model_a,model_b,winner\n" + "ant,bee,ant\nbee,ant,ant\nant,bee,bee\n" * 4)
    )
    text = operator.press("import")
    assert ("ant for now" in text, "Are these all" in text, "Pause" in text) == (True, True, False)
    text = operator.press("close")
    assert ("for now" in text, "though it is not settled" in text) == (False, True)


def test_one_bad_file_keeps_all_out(operator):
    bad = ("votes.csv", "model_a,model_b,winner\nant,bee,who knows\n")
    assert "cannot be imported yet" in operator.upload(("answers.csv", RESPONSES), bad)
    operator.html = ""  # as if Import had been on offer
    assert "Nothing was imported" in operator.press("import")
    assert sql(operator.folder, "SELECT * FROM response") == []
    operator.press("discard")
    assert operator.waiting == []


@pytest.mark.parametrize(
    ("cell", "said"),
    [("img/é.png", "Ready to import 2"), ("../../../../a.png", "leads out"), (None, "absolute")],
)
def test_a_zips_table_reaches_its_own_files_and_no_others(operator, cell, said):
    (outside := operator.folder.path / "a.png").write_bytes(png("red"))
    table = ("study/t.csv", PICTURES.format(cell or outside.resolve().as_posix().upper()))
    files = [("study/img/é.png", png("red")), ("study/img/b.png", png("blue"))]
    assert said in operator.upload(zipped(table, *files, ("__MACOSX/._t.csv", "\0")))


@pytest.mark.parametrize(
    ("file", "said"),
    [
        (zipped(("../t.csv", RESPONSES)), "leads out of its folder"),
        (zipped(("a\\..\\..\\t.csv", RESPONSES)), "leads out of its folder"),
        (zipped((link("t.csv"), "other.csv")), "is a link"),
        (zipped(("t.csv", "0" * LIMIT), ("u.csv", "0")), "unpacks to over the limit"),
        (("t.csv.gz", gzip.compress(b"0" * (LIMIT + 1))), "over the limit of 400,000"),
        (zipped(*((f"{n}.csv.gz", gzip.compress(b"0" * 300_000)) for n in "tu")), "400,000"),
        (("t.xlsx", zipped(("[Content_Types].xml", "0" * (LIMIT + 1)))[1]), "400,000"),
        (zipped(("t.csv", RESPONSES), method=zipfile.ZIP_BZIP2), "unusual way"),
        (zipped(("a.png", "")), "holds no table"),
        (zipped(("a", ""), ("a/t.csv", RESPONSES)), "could not be kept"),
        (("cut.zip", zipped(("t.csv", RESPONSES))[1][:60]), "is damaged"),
        (("big.csv", "0" * LIMIT), "over the limit of 400.0 kB"),
        (("..", RESPONSES), "is unusable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_refused_and_leaves_nothing(operator, file, said):
    assert said in operator.upload(file)
    assert (operator.page.status_code, operator.waiting) == (400, [])


@pytest.mark.parametrize(
    ("signed_in", "token", "length", "status", "chunks"),
    [
        (False, None, None, 403, 0),
        (True, "stale", None, 403, 0),
        (True, None, LIMIT + 1, 400, 0),
        (True, None, None, 400, 5),
    ],
)
def test_an_endless_body_is_read_no_further_than_need_be(
    operator, signed_in, token, length, status, chunks
):
    head = b'--x\r\nContent-Disposition: form-data; name="files"; filename="t.csv"\r\n\r\n'
    headers = {"content-type": "multipart/form-data; boundary=x", "content-length": length}
    headers["cookie"] = signed_in and "=".join(*operator.cookies.items())
    scope = {"type": "http", "method": "POST", "path": "/operator", "scheme": "http"}
    scope["query_string"] = f"files={token or operator.token}".encode()
    scope["headers"] = [(name.encode(), str(v).encode()) for name, v in headers.items() if v]
    read, sent = [], []

    async def receive():
        read.append((b"" if read else head).ljust(LIMIT // 4, b"0"))
        return {"type": "http.request", "body": read[-1], "more_body": True}

    async def send(message):
        sent.append(message)

    with ThreadPoolExecutor(1) as thread:  # a browser test may hold this thread's event loop
        thread.submit(asyncio.run, operator.app(scope, receive, send)).result()
    assert (sent[0]["status"], len(read), operator.waiting) == (status, chunks, [])


def test_an_upload_goes_after_an_hour_or_when_the_site_stops(operator):
    operator.upload(("old.csv", RESPONSES))
    (old,) = operator.waiting
    operator.upload(("new.csv", RESPONSES))
    os.utime(old, (0, old.stat().st_mtime - KEPT_SECONDS))
    operator.upload(("newer.csv", RESPONSES))
    assert (old.exists(), len(operator.waiting)) == (False, 2)
    with TestClient(FastAPI(lifespan=lambda _: expiring_uploads(operator.folder))):
        pass
    assert operator.waiting == []


def test_a_link_on_any_page_of_the_list_can_be_revoked_and_renewed(operator, monkeypatch):
    def links():
        return invitation_frame(operator.folder.db, "")["link"].tolist()

    monkeypatch.setattr("arena.web.operator.invite.MOST_LISTED", 2)
    invite(operator.folder.db, 3)
    first, *others = links()
    assert "view=invite&amp;before=1" in operator.get("/operator?view=invite").text
    operator.page = operator.get("/operator?view=invite&before=1")
    (name,) = re.findall(r'name="name" value="(.*?)"', operator.page.text)
    assert "guest-1 revoked" in operator.press("revoke", name=name)
    assert links() == ["", *others]
    assert "<b>0 of 2</b> have finished" in operator.get("/operator?view=progress").text
    renewed = operator.press("renew", name=name)
    assert "guest-1 invited" in renewed
    assert "the new link below" in renewed
    assert links()[0] not in ("", first)


def test_links_are_made_by_name_or_number_and_start_where_voters_arrive(operator):
    def invite(people):
        form = {"token": operator.token, "action": "invite", "people": people}
        return operator.post("/operator?view=invite", data=form).text

    assert "listed twice" in invite("Ann\nAnn")
    invite("Ann <b>\r\n\r\nBo B@X.org")
    assert re.findall("<b><bdi>(.*?)<", invite("1")) == ["Ann &lt;b&gt;", "Bo b@x.org", "guest-3"]
    local = {"base_url": "http://127.0.0.1:7860", "client": ("127.0.0.1", 1)}
    forwarded = {"X-Forwarded-Host": "192.0.2.5"}
    for client, start in (
        (Operator(operator.folder, **local), "http://127.0.0.1:7860/"),
        (Operator(operator.folder, **local, headers=forwarded), "http://192.0.2.5/"),
        (Operator(operator.folder, "https://example.org/a/", **local), "https://example.org/a/"),
    ):
        html = client.get("/operator?view=invite").text
        assert html.count(f'value="{start}?invite=') == 3
        assert client.get("/operator?download=links.csv").text.count(f",{start}?invite=") == 3
        assert ("only on this computer" in html) == ("127.0.0.1" in start)
        command = f"arena start {operator.folder.path} --host 0.0.0.0 --port 7860 --url "
        assert (command in html) == ("127.0.0.1" in start)
