"""Who cast a table's votes: its voter column, and which of its votes are an LLM judge's."""

import re
import shlex
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from arena.errors import ArenaError
from arena.files import columns
from arena.files.options import MAX_NAME_LENGTH
from arena.files.shards import TABLE_SUFFIX, whole_name
from arena.files.table import Table
from arena.files.values import labels
from arena.text import counted, listed, quoted
from ratings.internal import Note

NO_JUDGE = "none"
"""What the user gives as the judge to say that a name does not make the votes an LLM's."""
_UNNAMED = "unnamed"
_ASSESSOR = "(?:judge|evaluator|grader|annotator|rater|reviewer)"
_JUDGE_COLUMN = (
    rf"{_ASSESSOR}_?(?:model|llm)(?:_?(?:name|id))?|(?:llm|ai|auto)_?{_ASSESSOR}(?:_?(?:name|id))?"
    r"|(?:judging|eval|evaluation|grading)_?model"
)
_KIND_COLUMN = rf"(?:{columns.PERSON})_?(?:type|kind)"
_FLAG_COLUMN = r"is_?(?:(human)|llm|ai)(?:_?judge)?"
_PEOPLE = (
    rf"(?i)humans?(?:[ _-]?(?:[0-9]+|expert|{columns.PERSON})s?)?|people|person|crowd"
    r"|none|n/?a|null|nan|-|false|no"
)
_MACHINE = r"(?i)llm|ai|model|machine|auto(?:matic|mated)?|(?:llm|ai|model)[ _-]?judge"

# FastChat names a judge with its prompt: ["gpt-4", "pair-v2"].
_WITH_PROMPT = r'^\[\s*["\']([^"\']+)["\'],\s*["\']pair[^"\']*["\']\s*\]$'
_FAMILY = (
    "claude|gemini|gemma|llama|mistral|grok|phi|yi|glm|kimi|nova|command|falcon|palm|olmo|granite"
    "|sonnet|opus|haiku|prometheus|minimax|ernie|jamba|hermes|tulu|zephyr|alpaca|vicuna|selene"
)
_TIER = (
    "sonnet|opus|haiku|instant|pro|flash|ultra|mini|nano|small|medium|large|lite|turbo|plus|max"
    "|chat|instruct|latest|preview|nemo|scout|maverick|beta|k2"
)
_LLM = (
    r"(?:^|[^a-z0-9])(?:(?:chat)?gpt|llms?(?:$|[^a-z])|deepseek|qwen|qwq|(?:mix|magis|minis)tral"
    r"|codestral|codellama|chatglm|nemotron|internlm|wizardlm|pandalm|judgelm|auto-?rater"
    r"|o[134][ _-](?:mini|preview|pro|high|20[0-9]{2}-)|command-[ra](?:$|[^a-z])"
    rf"|(?:{_FAMILY})[ _:-]?(?:v?[0-9][.-][0-9](?:$|[^0-9])"
    r"|(?:v?[0-9][ _:-])?[0-9x.]+b(?:$|[^a-z0-9])"
    rf"|(?:v?[0-9][ _-])?(?:{_TIER})(?:$|[^a-z]))"
    r"|(?:claude|gemini|gemma|llama|grok|phi|glm|sonnet|opus|haiku)-v?[0-9](?:$|[^0-9])"
    r"|(?:llama|grok|glm)[ _]?[0-9]$|[0-9]b[ _-](?:instruct|chat|it)(?:$|[^a-z]))"
    r"|^(?:openai|anthropic|google|meta-llama|mistralai|x-ai|cohere|ollama|azure|bedrock)[/:]"
    r"""|^\[.*["']pair"""
)
# People are called Claude and Gemma too, and observers o1 and o3.
_PERHAPS_LLM = (
    r"^(?:claude|gemini|gemma|llama|mistral|grok|kimi|sonnet|opus|haiku|bard|copilot"
    r"|openai|anthropic|ai|bot|auto|model)(?:[ _-]?(?:judge|rater|v?[0-9]))?$|^o[13]$"
    r"|^[a-z]*[g-z][a-z0-9.]*(?:[_-][a-z0-9.]+)?[_:-][0-9.]+b(?:$|[_-])"
)
_JUDGING = "judge[ds]?|judge?ments?|verdicts?|grader|evaluator|annotator|rater"
_VOTING = (
    rf"(?i)(?<![a-z])(?:{_JUDGING}|(?:vote|choice|preference|label|winner|annotation|rating"
    r"|comparison|decision|pick)s?|pair(?:s|wise)?|by|as|an?|of)(?![a-z])"
)
_OF_PEOPLE = r"(?i)(?<![a-z])(?:vs|versus|against|humans?|people)(?![a-z])"
_SOURCE_COLUMN = r"(?:(?:vote|label|judge|rating|annotation)_?)?(?:source|origin)"
_FILE_SUFFIX = f"(?i){TABLE_SUFFIX}$"
_EMAIL = r"@.*\.[A-Za-z]{2,}$"


def voter_column(table: Table) -> str | None:
    """The column that says who voted. An id is preferred to a name."""
    if found := table.find(columns.VOTER):
        return found
    for pattern in columns.OTHER_VOTERS:
        for name in (name for name in table.cells.columns if re.fullmatch(pattern, name)):
            cells = table.cells[name].head(1000)
            # A column called user may hold what the user wrote, and rater may just say "human".
            text = cells.str.contains(r"(?:\s.*){3}|\?$|^\[|^\{").mean() > 0.2
            if not (text or cells.str.fullmatch(r"(?i)humans?|experts?|crowd|").all()):
                return str(name)
    return None


def read_judges(
    table: Table, data: dict[str, Any], roles: dict[str, str], given: str | None
) -> list[Note]:
    """Put each vote's LLM judge in ``data``, in place, and take LLMs out of its voters."""
    notes = _from_judge_columns(table, data)
    # Naming the voter's column says that it holds people. Any other may hold both.
    mixed = [name for name in data if re.fullmatch(_ASSESSOR + "(?:_?(?:name|id))?", name)]
    for name in [*mixed, "voter"]:
        if isinstance(data.get(name), pd.Categorical):
            notes += _from_names(table, data, name, roles.get(name, name))
    if given is not None:
        return notes + ([] if given.lower() == NO_JUDGE else _from_user(table, data, given))
    if "llm_judge" not in data:
        notes += _from_sources(table, data) or _from_titles(table, data, roles["winner"])
    return notes


def marks_judge(column: str) -> bool:
    """Whether a column of this name is taken to say which votes an LLM cast."""
    return bool(re.fullmatch(f"{_JUDGE_COLUMN}|{_KIND_COLUMN}|{_FLAG_COLUMN}", column))


def is_judge_name(name: str) -> bool:
    """False for a word that stands for people, in a file or in a choice of judges."""
    return not (re.fullmatch(_PEOPLE, name) or name.lower() == "all")


def names_llm(text: str) -> bool:
    return bool(re.search(_LLM, text, re.IGNORECASE))


def _from_sources(table: Table, data: dict[str, Any]) -> list[Note]:
    """A source may be the prompt's, so it names judges only where it alone says who voted."""
    for column in (name for name in data if re.fullmatch(_SOURCE_COLUMN, name)):
        cells = table.cells[column].str.strip()
        values = [v for v in cells.unique()[:100] if v and not re.search(_FILE_SUFFIX, v)]
        if llms := [v for v in values if names_llm(v) or re.fullmatch(_MACHINE, v)]:
            rows = cells.isin(llms).to_numpy()
            sure = all(v in llms or re.fullmatch(_PEOPLE, v) for v in values)
            sure &= "voter" not in data or bool(data["voter"][rows].isna().all())
            if sure:
                _mark(data, pd.Series(cells.where(rows).array), "voter")
            heading = table.heading(column)
            flag = f"--column {shlex.quote(f'llm_judge={heading}')}"
            return [_named_note(table, f"column {quoted(heading)}", llms, flag, taken=sure)]
    return []


def _from_titles(table: Table, data: dict[str, Any], winner: str) -> list[Note]:
    """The judge that the winner's heading names, or the name of a file that has no voters."""
    titles = {} if "raters" in table.given else {"the winner's heading": table.heading(winner)}
    if "voter" not in data:
        stem = re.sub(_FILE_SUFFIX, "", PurePath(whole_name(table.name)).name)
        titles["the file's name"] = stem
    for place, title in titles.items():
        name = re.sub(_VOTING, "", title).strip(" _-.()[]")
        judging = bool(re.search(_JUDGING, title, re.IGNORECASE))
        # Without a word for judging, "LLM" is what was voted on.
        sure = names_llm(name if judging else re.sub("(?i)llms?", "", name))
        perhaps = re.search(_PERHAPS_LLM, name, re.IGNORECASE) and (
            judging or name.lower() != "model"
        )
        if not (sure or perhaps) or (re.search(_OF_PEOPLE, title) and not judging):
            continue
        words = [w for w in re.findall("[a-z]{2,}", name.lower()) if not re.fullmatch(_TIER, w)]
        sure = sure and len(words) < 2 and (judging or not _is_in_every_pair(data, name))
        if sure:
            _mark(data, pd.Series(name, range(len(table.cells)), dtype="str"), "voter")
        flag = f"--llm-judge {shlex.quote(f'{table.name}=NAME')}"
        return [_named_note(table, place, [name], flag, taken=sure)]
    return []


def _is_in_every_pair(data: dict[str, Any], name: str) -> bool:
    """Whether the votes are about this model, as in a folder with a file for each."""
    letters = re.sub(r"[\W_]", "", name.lower())
    models = [m for m in data["model_a"].categories if letters in re.sub(r"[\W_]", "", m.lower())]
    return bool((data["model_a"].isin(models) | data["model_b"].isin(models)).all())


def _named_note(table: Table, place: str, names: list[str], flag: str, *, taken: bool) -> Note:
    if taken:
        fact = f"{table.name}: going by {place}, votes are taken for an LLM's: {listed(names)}."
        flag = f"--llm-judge {shlex.quote(f'{table.name}={NO_JUDGE}')}"
        code, advice = "judge_from_name", f"If people cast them, add {flag}."
    else:
        fact = f"{table.name}: {place} may name an LLM, but the votes are counted as people's."
        code, advice = "votes_may_be_llms", f"If an LLM cast them, add {flag}."
    return Note(fact, code=code, advice=advice, file=table.name, judges=names)


def _from_judge_columns(table: Table, data: dict[str, Any]) -> list[Note]:
    notes = []
    found = (name for name in data if re.fullmatch(_JUDGE_COLUMN, name))
    if column := "llm_judge" if "llm_judge" in data else next(found, None):
        names = table.cells[column].str.strip()
        names = names.mask(names.str.fullmatch(_PEOPLE), "")
        data["llm_judge"] = labels(names.mask(names.str.fullmatch("(?i)true|yes"), _UNNAMED))
        if column != "llm_judge":
            del data[column]
            fact = f"{table.name}: read {quoted(table.heading(column))} as llm_judge."
            notes.append(Note(fact, code="column_renamed", file=table.name, column=column))
    for column in [name for name in table.cells.columns if name in data]:
        cells = table.cells[column]
        if re.fullmatch(_KIND_COLUMN, column):
            rows = cells.str.strip().str.fullmatch(_MACHINE)
        elif marked := re.fullmatch(_FLAG_COLUMN, column):
            rows = cells.str.fullmatch("(?i)false|no|0" if marked[1] else "(?i)true|yes|1")
        else:
            continue
        if rows.any():
            names = pd.Series(data.get("voter", _UNNAMED), range(len(rows)), dtype="str")
            _mark(data, names.fillna(_UNNAMED).where(rows.to_numpy()), "voter")
            fact = (
                f"{table.name}: column {quoted(table.heading(column))} marks some votes as LLMs'."
            )
            notes.append(Note(fact, code="judges_marked", file=table.name, column=column))
    return notes


def _from_names(table: Table, data: dict[str, Any], name: str, column: str) -> list[Note]:
    """Find the LLMs in a column of people's names. One that may be either stays a person."""
    who: pd.Categorical = data[name]
    models = [model for model in data["model_a"].categories if re.search("[A-Za-z]{3}", model)]
    ids = who.categories
    # Through .str, pandas would first parse this long pattern in Python, which takes far longer.
    named_so = pc.match_substring_regex(pa.array(ids), f"(?i){_LLM}|{_PERHAPS_LLM}")
    likely = ids[named_so.to_numpy(zero_copy_only=False) | ids.isin(models)]
    if likely.empty:
        return []
    if "llm_judge" in data:
        likely = likely.intersection(who[data["llm_judge"].isna()].dropna().unique().astype("str"))
    sure = likely[likely.str.contains(_LLM, case=False) & ~likely.str.contains(_EMAIL)]
    doubtful = likely.str.contains(_PERHAPS_LLM, case=False) | likely.isin(models)
    perhaps = likely[doubtful].difference(sure)
    if len(perhaps) and ids.isin(("o2", "O2")).any():
        perhaps = perhaps[~perhaps.str.fullmatch("(?i)o[13]")]
    if name == "voter" and "voter" in table.given:
        sure, perhaps = sure[:0], sure.union(perhaps)
    heading, notes = table.heading(column), []
    if len(sure):
        llms = dict(zip(sure, sure.str.replace(_WITH_PROMPT, r"\1", regex=True), strict=True))
        _mark(data, pd.Series(who).map(llms).astype("str"), name)
        judges = list(dict.fromkeys(llms.values()))
        fact = (
            f"{table.name}: these in column {quoted(heading)} are taken for LLMs: {listed(judges)}."
        )
        advice = f"If they are people, add --column {shlex.quote(f'voter={heading}')}."
        advice = "" if "raters" in table.given else advice
        notes.append(
            Note(fact, code="judges_taken_for_llms", advice=advice, file=table.name, judges=judges)
        )
    if len(perhaps):
        notes.append(_caution(table, heading, perhaps))
    return notes


def _caution(table: Table, heading: str, names: Iterable[str]) -> Note:
    """Only the advice, which no page shows, gives the names, as they may be people's."""
    fact = f"{table.name}: column {quoted(heading)} has names that may be LLMs', counted as people."
    advice = (
        f"They are {listed(names)}. If it holds only LLMs, give --column "
        f"{shlex.quote(f'llm_judge={heading}')}; if both, give it as judge, with the models' "
        "names in full, as in claude-sonnet-4."
    )
    return Note(fact, code="voters_may_be_llms", advice=advice, file=table.name, column=heading)


def _mark(data: dict[str, Any], judges: "pd.Series[str]", column: str) -> None:
    """Give the rows that have none these judges, who are then no longer people in ``column``."""
    own = pd.Series(data.get("llm_judge"), judges.index, dtype="str")
    if column in data:
        data[column] = pd.Series(data[column]).mask(judges.notna() & own.isna()).array
        data[column] = data[column].remove_unused_categories()
        if column == "voter" and not len(data[column].categories):
            del data[column]
    data["llm_judge"] = labels(own.fillna(judges).fillna(""))


def _from_user(table: Table, data: dict[str, Any], given: str) -> list[Note]:
    name = given.strip()
    if not name or not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        fact, advice = "Give the LLM judge a short name.", "An example is --llm-judge gpt-4o."
        raise ArenaError(fact, code="invalid_judge_name", advice=advice, name=name)
    if name.lower() in ("people", "all"):
        message = f"An LLM judge takes the name of the model that voted, not {name!r}."
        raise ArenaError(message, code="invalid_judge_name", name=name)
    own = pd.Series(data.get("llm_judge"), range(len(table.cells)), dtype="str")
    data["llm_judge"] = labels(own.replace(_UNNAMED, name).fillna(name))
    if not (others := list(data["llm_judge"].categories.drop(name, errors="ignore"))):
        return []
    fact = f"{table.name} names its own judges, and their votes keep {listed(others)}."
    return [Note(fact, code="own_judges_kept", file=table.name, judges=others)]


def similar_voter_notes(table: Table, voters: pd.Categorical) -> list[Note]:
    """A caution if some voters' ids differ only in letter case. They still count as two."""
    ids = voters.categories
    lower = ids.str.lower()
    if lower.equals(ids) or not (alike := lower.duplicated(keep=False)).any():
        return []
    names = sorted(ids[alike], key=str.lower)
    fact = (
        f"{table.name}: {counted(len(names), 'voter id')} differ from another only in letter case,"
        " and count as different people."
    )
    advice = f"They are {listed(names)}. Spell each person's one way."
    return [Note(fact, code="similar_voters", advice=advice, file=table.name, voters=len(names))]
