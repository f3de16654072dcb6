"""Templates: a model's prompt and system prompt, filled in from each prompt's attributes."""

from collections.abc import Mapping, Sequence

from arena.config import Model
from arena.config.endpoints import PLACEHOLDER
from arena.errors import ArenaError
from arena.files.columns import column_name
from arena.store.content import StoredPrompt
from arena.text import counted, listed, quoted


def filled(model: Model, prompt: StoredPrompt) -> tuple[Model, str]:
    """The model with this prompt's system prompt, and the text to send it."""
    values = _values(prompt)
    if model.system_template:
        model = model.model_copy(update={"system": _fill(model.system_template, values)})
    return model, _fill(model.prompt_template or "{{prompt}}", values)


def require_attributes(name: str, model: Model, prompts: Sequence[StoredPrompt]) -> None:
    """Raise an error unless each prompt has all that this model's templates name."""
    for template in (model.prompt_template, model.system_template):
        for wanted in PLACEHOLDER.findall(template):
            if lacking := [one for one in prompts if column_name(wanted) not in _values(one)]:
                raise ArenaError(
                    f"A template of {quoted(name)} needs the attribute {quoted(wanted.strip())}, "
                    f"which is missing from {counted(len(lacking), 'prompt')}, such as "
                    f"{quoted(lacking[0].text or '')}. That one has {listed(_values(lacking[0]))}. "
                    "Fill in that column, or correct the template. No model was asked.",
                    code="missing_attribute",
                    model=name,
                    attribute=wanted.strip(),
                    prompts=len(lacking),
                )


def _values(prompt: StoredPrompt) -> dict[str, object]:
    return {**prompt.attributes, "prompt": prompt.text}


def _fill(template: str, values: Mapping[str, object]) -> str:
    """One pass, so that braces in a value stay as they are."""
    return PLACEHOLDER.sub(lambda found: str(values[column_name(found[1])]), template)
