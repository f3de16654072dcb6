"""The preflight check of ``show``: whether voters will see each attribute, and stay blind."""

from collections.abc import Iterator

from arena.files.columns import column_name, named_attributes
from arena.folder import Folder
from arena.preflight.findings import PoolSnapshot, PreflightFinding, examples, fault, warning
from arena.store import content
from arena.text import comparable, counted
from arena.voting.shown_attributes import ShownAttributes


def shown_attributes(folder: Folder, pool: PoolSnapshot) -> Iterator[PreflightFinding]:
    if not folder.config.voting.show:
        return
    with folder.db.read() as connection:
        shown = ShownAttributes(connection, folder.config)
        prompts = [one for one in content.all_prompts(connection) if one.id in pool.prompts]
    for name in folder.config.voting.show:
        found = {one.id: named_attributes(one.attributes, [name]).get(name) for one in prompts}
        texts = {number: text for number, text in found.items() if text}
        if name not in shown.names:
            yield _never_shown(name, "is the name of a model")
        elif texts:
            yield from _cautions(name, texts, shown, pool)
        elif any(column_name(name) in response.attributes for response in pool.shown):
            fix = (
                "If it holds each prompt's document, answers to different ones will meet: import "
                "the files into a new arena with this arena.toml, which keeps them apart. "
                "Otherwise take it out of show under [voting]."
            )
            yield _never_shown(name, "differs between the responses to a prompt", fix)
        else:
            known = examples(key for one in prompts for key in one.attributes) or "none"
            yield _never_shown(name, f"is no attribute of the prompts (they have {known})")


def _never_shown(
    name: str, why: str, fix: str = "Correct show under [voting]."
) -> PreflightFinding:
    return fault(
        f"'{name}' {why}, so voters will not see it. {fix}",
        code="not_showable",
        attribute=name,
    )


def _cautions(
    name: str, texts: dict[int, str], shown: ShownAttributes, pool: PoolSnapshot
) -> Iterator[PreflightFinding]:
    repeated = {
        one.prompt_id
        for one in pool.shown
        if one.prompt_id in texts and comparable(one.text) == comparable(texts[one.prompt_id])
    }
    masked = {number for number, text in texts.items() if shown.masked(text) != text}
    for code, among, what in (
        ("shown_missing", pool.prompts.keys() - texts.keys(), "is missing from"),
        ("shown_masked", masked, "names a model, which is masked, in"),
        ("shown_is_response", repeated, "is also a response, which gives that one away, in"),
    ):
        if among:
            yield warning(
                f"'{name}' {what} {counted(len(among), 'prompt')}: "
                f"{examples(pool.prompts[number] for number in sorted(among))}.",
                code=code,
                attribute=name,
                prompts=len(among),
            )
