"""Suggestions for a votes table that is refused: the columns and winners that would read it.

They are guesses, and so are only ever shown to the user.
"""

import re
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from arena.errors import ArenaError
from arena.files import columns
from arena.files.column_kinds import (
    MOST_CODES,
    RATER,
    WINNER_HINT,
    asks_for_verdict,
    distinct,
    free_columns,
    has_verdicts,
    holds_names,
    holds_numbers,
    likely_sides,
    name_columns,
    paired_columns,
)
from arena.files.columns import FIXED_NAME, SIDES
from arena.files.judges import names_llm, voter_column
from arena.files.options import with_retry
from arena.files.outcomes import (
    MOST_VALUES,
    OUTCOME_NAMES,
    UNKNOWN,
    Meaning,
    meaning,
    model_index,
    value_key,
)
from arena.files.reshape import RESPONSE_STEM, split_pairs
from arena.files.table import Table

_LOWER_WINS = (
    r"rank|place|position|err(?:or|s?$)|mistake|fault|loss|penalt|perplex|toxic|halluc"
    r"|(?:^|_)(?:[wct]er|ppl|mse|mae|fid)(?:_|$)"
)
_HIGHER_WINS = (
    r"score|rating|grade|points|stars|reward|quality|accura|correct|helpful|fluen|bleu|rouge|chrf"
    r"|comet|meteor|(?:^|_)(?:acc|f1|mos)(?:_|$)"
)
_SUMMARY = r"majority|consensus|final|gold|agree|aggregate|mode$"
_QUESTION = (
    rf"{_HIGHER_WINS}|overall|relevan|coheren|clarity|safe|style|factual|creativ|concise|harmless"
    r"|honest|ness$|ility$|ality$|\?|^q[0-9]|^answer"
)
_CHOSEN = (("chosen", "rejected"), ("winner", "loser"), ("winning", "losing"))
_WON = (
    r"winner|preferred|better|which_.*(?:better|prefer).*"
    r"|(?:winning|preferred|better|best)_(?:model|system)"
)
_PAIR_HINT = r"pair|vs|versus|cmp|compar|match|options|models|systems|conditions"
_NO_VOTE = r"|n/?a|nan|null|none|-|\?|error|invalid|unknown|unsure|not sure|.*(?:n't|not) .*"
_YES_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_RESULTS = {"win": "model_a", "loss": "model_b", "lose": "model_b"}
_PLACEHOLDERS = {"OUTCOME", "COLUMN", f"{FIXED_NAME}NAME_A", f"{FIXED_NAME}NAME_B"}


def with_suggestion(error: ArenaError, table: Table, winners: Mapping[Any, str]) -> ArenaError:
    """``error``, with the options that would read ``table`` as it is after reshaping."""
    given = {"" if value is None else str(value): outcome for value, outcome in winners.items()}
    if error.code == "ambiguous_winner":
        values = distinct(table, table.find(columns.WINNER) or "", rows=None)
        sides = {value: meaning(value, {}) for value in values}
        given |= {v: OUTCOME_NAMES[m.outcome ^ m.worse] for v, m in sides.items() if m[0] in (0, 1)}
        return with_retry(error, "If these values mean the sides", table.given, given)
    parts, models = _sides(table)
    if chosen := _chosen_and_rejected(table):
        return with_retry(error, "If this guess is right", {**table.given, **chosen})
    if (found := _winner(table, parts, models)) is None:
        return error
    more, said = found
    parts |= more
    values = [value for name in said for value in table.cells[name].str.strip().unique()]
    values = [value for value in values if value or "raters" not in more]
    if len(values) > MOST_VALUES:
        return error
    if unnamed := not models:
        models = _fixed_names(table, parts, values)
        fixed = zip(SIDES, models, (columns.MODEL_A, columns.MODEL_B), strict=True)
        parts |= {side: FIXED_NAME + name for side, name, own in fixed if not table.find(own)}
        if headed := _headed_by(table, models):
            parts |= dict(zip(SIDES, headed, strict=True))
    explained = {*map(value_key, given)}
    guessed = _outcomes(values, model_index(models), table.heading(said[0]) if said else "")
    guessed = {value: one for value, one in guessed.items() if value_key(value) not in explained}
    if not (parts or guessed) or ("winner" in more and "OUTCOME" in guessed.values() and unnamed):
        return error
    own = {part: table.heading(column) for part, column in parts.items()}
    condition = "If this guess at the meanings is right" if guessed else "If this guess is right"
    if "raters" in more and not guessed:
        condition = "If each of these columns is one rater's"
    if _PLACEHOLDERS & {*guessed.values(), *own.values()}:
        condition = "With your own words for those in capitals"
    return with_retry(error, condition, {**table.given, **own}, given | guessed)


def seems_to_hold_votes(table: Table) -> bool:
    """Whether a table has what look like two models and a winner, and is not for the pool."""
    if table.find((*columns.RESPONSE, *columns.MODEL, "turns", "messages")):
        return False
    two_responses = any(re.fullmatch(RESPONSE_STEM, stem) for stem, *_ in paired_columns(table))
    sides, models = _sides(table)
    judged = bool(sides and _merits(table, _besides(table, sides), model_index(models)))
    if _has_bare_votes(table) or (two_responses and has_verdicts(table)):
        return True
    if two_responses or not table.find(columns.PROMPT_TEXT):
        return judged
    # Prompts may come with two options and the right one, or with two scores of their own.
    if voter_column(table):
        decided = has_verdicts(table) or table.find(columns.WINNER)
        return bool(judged or decided or _scores(table, _besides(table, sides)))
    of_models = any(re.search("model|system", name) for name in sides.values())
    asked = sides and any(asks_for_verdict(table, name) for name in table.cells.columns)
    return bool((judged and of_models) or asked or _chosen_and_rejected(table))


def _has_bare_votes(table: Table) -> bool:
    """Whether a sheet says who won on each prompt, though no column names the two models."""
    if not table.find((*columns.PROMPT_TEXT, *columns.PROMPT_ID)):
        return False
    raters, tied = [], False
    for name in filter(None, (table.find(["winner"]), *free_columns(table))):
        values = distinct(table, name)
        if not 0 < len(values) <= MOST_CODES:
            continue
        outcomes = [meaning(value, {}).outcome for value in values]
        if re.fullmatch(_WON, name) and outcomes.count(UNKNOWN) <= 2 and holds_names(table, name):
            return True
        if UNKNOWN not in outcomes:
            raters.append(name)
            tied |= OUTCOME_NAMES.index("tie") in outcomes
    # Without a tie or a rater's heading, A and B may be the options of a question.
    return len(raters) > 1 and (tied or any(re.fullmatch(RATER, name) for name in raters))


def _chosen_and_rejected(table: Table) -> dict[str, str]:
    """The parts of a table of preference pairs, which names the winner and the loser."""
    for words, form in product(_CHOSEN, ("{}_model", "model_{}")):
        names = [form.format(word) for word in words]
        if all(table.find([name]) for name in names) and not table.find(columns.WINNER):
            parts = zip(("winner", "loser", *columns.TEXTS[1:]), (*names, *words), strict=True)
            return {part: table.heading(name) for part, name in parts if table.find([name])}
    return {}


def _besides(table: Table, parts: dict[str, str]) -> list[str]:
    return [name for name in free_columns(table) if name not in parts.values()]


def _sides(table: Table) -> tuple[dict[str, str], list[str]]:
    """The columns that seem to name the models, if the table lacks them, and the models."""
    first, second = table.find(columns.MODEL_A), table.find(columns.MODEL_B)
    if first and second:
        return {}, distinct(table, first, second, rows=None)
    held = name_columns(table)
    if own := first or second:
        known = set(distinct(table, own))
        for name in (n for n in held if held[n] & known or re.search("model|system|baseline", n)):
            return {SIDES[bool(first)]: name}, distinct(table, own, name, rows=None)
        return {}, []
    if likely := likely_sides(table):
        return dict(zip(SIDES, likely, strict=True)), distinct(table, *likely, rows=None)
    for name in (name for name in held if re.search(_PAIR_HINT, name)):
        split = split_pairs(distinct(table, name, rows=None), set().union(*held.values()))
        models = [model for pair in split for model in pair or ()]
        if None not in split and not any(map(str.isdigit, models)):  # or it holds ids
            return {"pair": name}, models
    return {}, []


def _winner(
    table: Table, sides: dict[str, str], models: list[str]
) -> tuple[dict[str, str], list[str]] | None:
    """The parts that seem to give the winner, and the columns they read. None if nothing does."""
    if own := table.find(columns.WINNER):
        return {}, [own]
    if "score_a" in table.named or "score_b" in table.named:
        return {part: "COLUMN" for part in ("score_a", "score_b") if part not in table.named}, []
    if table.find(columns.MODEL) and not models:
        return None  # a row for each model's score or response
    free = _besides(table, sides)
    figures = [n for n in free if holds_numbers(table, n) and not re.search("(^|_)idx?$|index", n)]
    for stem, a, b in paired_columns(table):
        if {a, b} <= {*figures} and re.search("win|won|votes", stem):
            ties = [name for name in figures if re.search(r"(^|[_.])(tie|draw)s?($|[_.])", name)]
            return dict(zip(("wins_a", "wins_b", "ties"), (a, b, *ties), strict=False)), []
    merits = _merits(table, free, model_index(models))
    if len(raters := _raters(merits)) > 1:
        return {"raters": ",".join(map(table.heading, raters))}, raters
    if merits:
        best = max(merits, key=merits.__getitem__)
        return {"winner": best}, [best]
    if scores := _scores(table, free):
        return dict(zip(("score_a", "score_b"), scores, strict=True)), []
    scales = [name for name in figures if re.fullmatch("rating|scale|likert|q[0-9]+", name)]
    if len(scales) == 1 and len(distinct(table, *scales)) <= 7:
        return {"winner": scales[0]}, scales
    return None


def _scores(table: Table, names: list[str]) -> tuple[str, ...]:
    """Two columns of numbers whose headings say which end is better, for the higher to win."""
    figures = [name for name in names if holds_numbers(table, name)]
    for stem, a, b in paired_columns(table):
        if {a, b} <= {*figures} and re.search(f"{_LOWER_WINS}|{_HIGHER_WINS}", stem):
            return (b, a) if re.search(_LOWER_WINS, stem) else (a, b)
    named = [n for n in figures if re.search("score|rating", n) and not re.search(_LOWER_WINS, n)]
    return tuple(named) if len(named) == 2 else ()


def _raters(merits: dict[str, tuple[int, bool, bool]]) -> list[str]:
    """The columns headed like raters, or else by what may be their names."""
    names = [name for name in merits if not re.search(_SUMMARY, name)]
    if len(numbered := [name for name in names if re.fullmatch(RATER, name)]) > 1:
        return numbered
    return [] if any(re.search(f"{WINNER_HINT}|{_QUESTION}", name) for name in names) else names


def _merits(
    table: Table, names: list[str], models: dict[str, int]
) -> dict[str, tuple[int, bool, bool]]:
    """How well each column would do as the winner, by its values and its name, if at all."""
    merits = {}
    for name in names:
        values = distinct(table, name)
        if 0 < len(values) <= MOST_CODES + len(models):
            known = 2 * sum(meaning(value, models) != Meaning() for value in values) > len(values)
            hinted = bool(re.search(WINNER_HINT, name) or re.fullmatch(RATER, name))
            asks = asks_for_verdict(table, name)
            if known or asks or (hinted and holds_names(table, name)):
                merit = known + (hinted or asks)
                merits[name] = (merit, not names_llm(table.heading(name)), "overall" in name)
    return merits


def _fixed_names(table: Table, parts: dict[str, str], values: list[str]) -> list[str]:
    """The two models of a table that has no columns for them, from its winners or its scores."""
    names = [v for v in dict.fromkeys(values) if _is_word(v) and meaning(v, {}) == Meaning()]
    if len(names) != 2 and "score_a" in {*parts, *table.named}:
        headings = (table.heading(parts.get(part, part)) for part in ("score_a", "score_b"))
        names = [re.sub(r"(?i)[\s_]*(?:score|rating)[\s_]*", "", name) for name in headings]
        names = [name for name in names if len(name) > 1]
    return names if len(names) == 2 else ["NAME_A", "NAME_B"]


def _headed_by(table: Table, models: list[str]) -> list[str]:
    """The columns of responses that have these two models for their headings, if both do."""
    names = [*map(columns.column_name, models)]
    found = [name for name in table.cells.columns if name in names]
    return found if len(found) == 2 and not any(holds_numbers(table, n) for n in found) else []


def _is_word(value: str) -> bool:
    key = value_key(value)
    return not (key in _YES_NO or re.fullmatch(rf"-?[0-9.]+|{_NO_VOTE}", key))


def _outcomes(values: list[str], models: dict[str, int], heading: str) -> dict[str, str]:
    """An outcome for each value that has none by itself, if there are few enough to list."""
    by_key = {value_key(value): value for value in values}
    unknown = {key: v for key, v in by_key.items() if meaning(v, models) == Meaning()}
    if len(unknown) > MOST_CODES or not all(len(v) < 80 and v.isprintable() for v in unknown):
        return {}
    coded = {key: float(key) for key in unknown if re.fullmatch(r"-?[0-9]+\.?[0-9]*", key)}
    coded |= {key: _YES_NO[key] for key in unknown if key in _YES_NO}
    scale = _scale(sorted(set(coded.values())), heading)
    plain = {key: "tie" for key in unknown if key.strip("[]") == "c"}  # as MT-Bench's judges write
    plain |= {key: _RESULTS[key] for key in unknown if key in _RESULTS}
    words = [key for key in unknown if _is_word(key) and key not in plain]
    # One odd word among known ones is most likely no vote. Several are a coding.
    other = "skip" if len(words) == 1 and len(unknown) < len(by_key) else "OUTCOME"
    guesses = {key: scale[coded[key]] for key in sorted(coded, key=lambda k: scale[coded[k]])}
    guesses |= {key: other if key in words else "skip" for key in unknown if key not in coded}
    guesses |= plain
    return {key if key in coded else unknown[key]: guess for key, guess in guesses.items()}


def _scale(figures: list[float], heading: str) -> dict[float, str]:
    """The usual meanings of these numbers. Low is side A, unless 1 is a yes to the heading."""
    used = set(figures)
    if all(0 <= figure <= 1 for figure in figures):
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]", " ", heading).lower().split()
        yes, no = SIDES[::-1] if {"b", "right", "second", "2"} & set(words) else SIDES
        return {f: "tie" if f == 0.5 else yes if f > 0.5 else no for f in figures}
    if used <= {0, 1, 2} or used <= {1, 2, 3}:
        return {1: "model_a", 2: "model_b", 0: "tie", 3: "tie"}
    low, high = figures[0], figures[-1]
    middle = 0 if low < 0 else (min(low, 1) + high) / 2
    reach = np.ceil(max(high - middle, middle - min(low, 1)))
    scale = {}
    for figure in figures:
        side = "tie" if figure == middle else SIDES[figure > middle]
        graded = figure != middle and 1 < reach <= 3
        scale[figure] = f"{side}:{np.ceil(abs(figure - middle)):.0f}" if graded else side
    return scale
