"""The menus that say how to read an upload, and the page's advice on using them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple, Self

from arena.errors import ArenaError
from arena.files.column_kinds import MOST_CODES
from arena.files.columns import FIXED_NAME, SIDES, WINNER, column_name
from arena.files.judges import NO_JUDGE
from arena.files.options import ReadOptions
from arena.files.outcomes import OUTCOME_NAMES, UNKNOWN, meaning, value_key
from arena.files.responses import PART as MODELS
from arena.importing.preview import ImportPreview
from ratings.internal import Note

PART_GROUPS = MappingProxyType(
    {
        "Responses": {
            "prompt": "Prompt",
            "model": "Model's name",
            "response": "Response",
            MODELS: "One model's responses",
            "prompt_id": "Prompt's id",
            "prompt_file": "Prompt's image or sound",
            "response_file": "Response's image or sound",
        },
        "Votes": {
            "model_a": "Model A",
            "model_b": "Model B",
            "winner": "Winner",
            "voter": "Voter",
            "llm_judge": "LLM judge",
            "time": "Time",
            "metric": "Criterion",
            "strength": "Strength",
            "prompt_text": "Prompt's text",
            "response_a": "Response A",
            "response_b": "Response B",
        },
        "Votes in other layouts": {
            "raters": "One voter's votes",
            "pair": "Both models",
            "loser": "Loser",
            "score_a": "Score of A",
            "score_b": "Score of B",
            "count": "Number of votes",
            "wins_a": "Wins of A",
            "wins_b": "Wins of B",
            "ties": "Ties",
            "both_bad": "Both bad",
            "seconds": "Seconds taken",
            "item": "Item",
        },
    }
)
PART_LABELS = MappingProxyType({p: n for group in PART_GROUPS.values() for p, n in group.items()})
OUTCOME_LABELS = MappingProxyType(
    dict(zip(OUTCOME_NAMES, ("A won", "B won", "Tie", "Both bad", "Not a vote"), strict=True))
)
GRADED_LABELS = MappingProxyType(
    {f"{s}:{n}": f"{OUTCOME_LABELS[s]}, strength {n}" for s in SIDES for n in (1, 2, 3)}
)
ENCODINGS = MappingProxyType(
    {
        "utf-8": "Unicode (UTF-8)",
        "cp1252": "Western European",
        "cp1250": "Central European",
        "cp1251": "Cyrillic",
        "cp1256": "Arabic",
        "cp932": "Japanese",
        "gb18030": "Simplified Chinese",
        "cp950": "Traditional Chinese",
        "cp949": "Korean",
    }
)
GUESSED_MODEL, NO_MODEL = "guessed-model", "no-model"
"""A column that was guessed to hold a model's responses is left so, or is said not to."""

_COLUMN, _WINNER, _NAME = "column.", "winner.", "name."
_SINGLE_FIELDS = ("cast_by", "judge", "encoding", "pool")
_OF_SEVERAL_COLUMNS = (MODELS, "raters")


class ColumnMenu(NamedTuple):
    field: str
    heading: str
    examples: list[str]
    found: str | None
    """The part that it plays if the menu is left alone, where that is known."""


class WinnerMenu(NamedTuple):
    field: str
    value: str
    found: str
    """What it means if the menu is left alone, in words."""


@dataclass(frozen=True)
class ReadingChoices:
    """The fields that are not left alone. The page's address holds those that it was read with."""

    fields: dict[str, str]

    @classmethod
    def of(cls, sent: Mapping[str, str]) -> Self:
        fields = {
            name: value.strip()
            for name, value in sent.items()
            if value.strip()
            and (name in _SINGLE_FIELDS or name.startswith((_COLUMN, _WINNER, _NAME)))
        }
        # To add or drop one model's column is to choose them all.
        chosen = not {MODELS, NO_MODEL}.isdisjoint(_under(fields, _COLUMN).values())
        kept = {n: v for n, v in fields.items() if chosen or v != GUESSED_MODEL}
        return cls({name: MODELS if v == GUESSED_MODEL else v for name, v in kept.items()})

    @property
    def to_pool(self) -> bool:
        return "pool" in self.fields

    def options(self) -> ReadOptions:
        named = defaultdict(list)
        for column, part in _under(self.fields, _COLUMN).items():
            named[part].append(column)
        for side, name in _under(self.fields, _NAME).items():
            named[side].append(FIXED_NAME + name)
        if named.pop(NO_MODEL, None):
            named.setdefault(MODELS, ["none"])
        for part, columns in named.items():
            if part not in PART_LABELS:
                raise ArenaError("Choose each column's part from its menu.", code="unknown_part")
            if len(columns) > 1 and part not in _OF_SEVERAL_COLUMNS:
                message = f"“{PART_LABELS[part]}” is chosen twice. Choose it for one column."
                raise ArenaError(message, code="part_named_twice", part=part)
        cast_by, judge = self.fields.get("cast_by"), self.fields.get("judge")
        if (cast_by == "llm" and not judge) or (cast_by == "people" and judge):
            message = "If an LLM cast the votes, give its name. If people did, leave that empty."
            raise ArenaError(message, code="invalid_judge_name")
        return ReadOptions(
            {part: ",".join(columns) for part, columns in named.items()},
            NO_JUDGE if cast_by == "people" else judge,
            self.fields.get("encoding"),
            winners=_under(self.fields, _WINNER),
        )

    def with_suggestion(self, preview: ImportPreview) -> Self:
        """These choices, and whatever the refusal guesses that the menus can show."""
        retry = preview.refusal.values.get("retry") if preview.refusal else None
        guessed = {}
        for part, given in retry["columns"].items() if retry else ():
            if given.startswith(FIXED_NAME) and not given.endswith(("NAME_A", "NAME_B")):
                guessed[_NAME + part] = given.removeprefix(FIXED_NAME)
            for column in given.split(",") if part in _OF_SEVERAL_COLUMNS else [given]:
                if column_name(column) in preview.columns and part in PART_LABELS:
                    guessed[_COLUMN + column_name(column)] = part
        for value, outcome in retry["winners"].items() if retry else ():
            if outcome in OUTCOME_LABELS or outcome in GRADED_LABELS:
                guessed[_WINNER + value_key(value)] = outcome
        return type(self)(guessed | self.fields)


def _under(fields: Mapping[str, str], prefix: str) -> dict[str, str]:
    return {n.removeprefix(prefix): v for n, v in fields.items() if n.startswith(prefix)}


def column_menus(preview: ImportPreview) -> list[ColumnMenu]:
    return [
        ColumnMenu(_COLUMN + name, c.heading, [*filter(None, c.values)], preview.parts.get(name))
        for name, c in preview.columns.items()
    ]


def winner_menus(preview: ImportPreview, choices: ReadingChoices) -> list[WinnerMenu]:
    """One for each value that has been given a meaning, and for all if they are few."""
    parts = dict.fromkeys(WINNER, "winner") | preview.parts
    chosen = _under(choices.fields, _COLUMN)
    names = [name for name, part in chosen.items() if part in ("winner", "raters")]
    names = names or [name for name, part in parts.items() if part == "winner"]
    columns = [preview.columns[name] for name in names if name in preview.columns]
    values = {value_key(value): value for column in columns for value in column.values}
    values = values if len(values) <= MOST_CODES else {}
    menus = []
    for key in sorted({*values, *_under(choices.fields, _WINNER)}):
        said = meaning(values.get(key, key), {})
        found = "Automatic" if preview.added else "Choose, unless it names a model"
        if said.outcome != UNKNOWN:
            found = OUTCOME_LABELS[OUTCOME_NAMES[said.outcome ^ said.worse]]
        menus.append(WinnerMenu(_WINNER + key, values.get(key, key), found))
    return menus


def needs_names(preview: ImportPreview, choices: ReadingChoices) -> bool:
    """Whether to ask for the two models' names, as no column may hold them."""
    missing = preview.refusal.values.get("parts", ()) if preview.refusal else ()
    unchosen = {*SIDES} - {*_under(choices.fields, _COLUMN).values()}
    return bool(_under(choices.fields, _NAME) or unchosen.intersection(missing))


def upload_advice(about: Note | ArenaError) -> str:
    """A page names its own controls, and never a flag or an argument."""
    match about.code:
        case "missing_column" | "unclear_responses" | "winners_without_votes":
            return "You can say below what each column holds."
        case "pool_read" if about.advice:
            return "If some hold responses, say so in their menus."
        case "wide_table" if about.advice:
            return f"Below, each model's column should say “{PART_LABELS[MODELS]}”."
        case "media_as_text" | "media_not_shown":
            return "To show them, choose “image or sound” for that column below."
        case "model_from_file_name":
            return f"If a column names the models, choose “{PART_LABELS['model']}” for it below."
        case "no_voter_column":
            return "If a column says who voted, choose “Voter” for it below."
        case "unknown_winner" | "ambiguous_winner":
            return "You can say below what each value means."
        case "judge_from_name" | "votes_may_be_llms" | "judge_without_votes":
            return "You can say below who cast the votes."
        case "voters_may_be_llms":
            return "If they are all LLMs, choose “LLM judge” for that column below."
        case "encoding_guessed" | "wrong_encoding":
            return "If letters look wrong, choose the file's alphabet below."
        case "texts_not_in_pool":
            return "To collect more votes on them, tick the box below."
    return ""
