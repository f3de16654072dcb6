"""Label Studio's JSON export: tasks, each with its annotators' pairwise choices."""

from typing import Any

from arena.files.columns import column_name
from arena.files.other_tools.nested import (
    Fields,
    as_list,
    contains,
    field_at,
    has,
    json_column,
    plain_table,
    style_columns,
)
from arena.files.table import Table
from arena.text import counted
from ratings.internal import Note

_SIDES = {"a": ("a", "1", "left"), "b": ("b", "2", "right")}
_LONGEST_ATTRIBUTE = 200


def is_label_studio(table: Table) -> bool:
    return has(table, "data") and contains(table, "annotations", '"pairwise"')


def from_label_studio(table: Table) -> Table:
    tasks = [_task(data) for data in json_column(table, "data", dict)]
    annotations = json_column(table, "annotations", list)
    nameless = [not (task["model_a"] and task["model_b"]) for task in tasks]
    fix = "Add model_a (shown on the left) and model_b to each task's data, and export again."
    table.refuse(nameless, "data", "does not name both models", fix, code="models_not_named")
    rows, positions = [], []
    for position, task in enumerate(tasks):
        for vote in (vote for one in annotations[position] for vote in _votes(one)):
            rows.append(task | vote)
            positions.append(position)
    waiting = annotations.count([])
    fact = f"Passed over, with no annotation: {counted(waiting, 'task')}."
    notes = [Note(fact, code="tasks_skipped", tasks=waiting)] if waiting else []
    used = table.cells.columns
    return plain_table(
        table, "a Label Studio export", rows, positions=positions, used=used, notes=notes
    )


def _task(data: Fields) -> Fields:
    fields = {column_name(name): value for name, value in data.items()}
    row: Fields = {}
    for side, marks in _SIDES.items():
        row[f"model_{side}"] = _take(fields, ("model",), marks)
        row |= style_columns(side, [_take(fields, ("response", "answer", "output", "text"), marks)])
    if asked := next((n for n in ("prompt", "question", "instruction") if n in fields), None):
        row["prompt"] = fields.pop(asked)
    short = {
        name: value
        for name, value in fields.items()
        if isinstance(value, bool | str) and len(str(value)) <= _LONGEST_ATTRIBUTE
    }
    return short | row


def _take(fields: Fields, words: tuple[str, ...], marks: tuple[str, ...]) -> Any:
    """Remove the field called, say, model_a, model1 or left_model, and give its value."""
    forms = ("{0}_{1}", "{0}{1}", "{1}_{0}")
    names = (form.format(word, mark) for word in words for mark in marks for form in forms)
    return next((fields.pop(name) for name in names if name in fields), None)


def _votes(annotation: Any) -> list[Fields]:
    """A vote for each question that the annotator answered, or else one that was skipped."""
    who = field_at(annotation, "completed_by")
    shared = {
        "voter": field_at(who, "id") if isinstance(who, dict) else who,
        "seconds": field_at(annotation, "lead_time"),
        "time": field_at(annotation, "created_at"),
    }
    results = as_list(field_at(annotation, "result"))
    results = [one for one in results if field_at(one, "type") == "pairwise"]
    if field_at(annotation, "was_cancelled") is True or not results:
        return [shared | {"winner": "skip"}]
    votes = []
    for result in results:
        side = field_at(result, "value", "selected")
        winner = "skip" if side in (None, "none") else side
        votes.append(shared | {"winner": winner, "metric": field_at(result, "from_name")})
    return votes
