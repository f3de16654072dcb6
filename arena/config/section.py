"""The base class of every section of ``arena.toml``, and the text types that several share."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints


class ConfigSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _model_name(name: str) -> str:
    if not name or name != name.strip() or len(name) > 200 or not name.isprintable():
        raise ValueError("name it in at most 200 visible characters, with no space at either end")
    return name


ModelName = Annotated[str, AfterValidator(_model_name)]
Text = Annotated[str, StringConstraints(pattern=r"\S")]
