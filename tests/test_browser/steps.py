"""What a voter does on the page."""

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True}
NO_GUARD = "[voting]\nclick_guard_seconds = 0\n"


def make_arena(path, run, *files, config=NO_GUARD):
    path.mkdir(exist_ok=True)
    (path / "arena.toml").write_text(config, encoding="utf-8")
    imported = run("import", *files, "--dir", path)
    assert imported.code == 0, imported.err
    return path


def saved(frame, path):
    frame.to_json(path, orient="records", lines=True)
    return path


def pair(page):
    """The text of the two responses on show."""
    expect(page.locator(".arena-open")).to_be_visible()
    return page.locator(".arena-pane .arena-text").all_inner_texts()


def ask(page, prompt):
    page.get_by_label("Your prompt").fill(prompt)
    send(page)


def send(page):
    expect(page.locator("html:not([data-waiting]) .arena-live")).to_be_visible()
    page.get_by_label("Your prompt").press("Enter")


def models(params="{}", **urls):
    return "".join(
        f'[models.{n}]\nbase_url = "{url}"\nparams = {params}\n' for n, url in urls.items()
    )


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def vote(page, label="A is better", *, total):
    expect(page.get_by_role("button", name=label, exact=True)).to_be_visible()
    expect(page.locator("html[data-waiting]")).to_have_count(0)  # a request holds the buttons
    press(page, label)
    expect_votes(page, total)


def expect_votes(page, total):
    expect(page.locator(".arena-vote-count")).to_have_text(
        f"{total} vote{'s' * (total != 1)} from you"
    )
