"""Jinja templates, for the site and the report."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from arena.render.notes import READING_HEADING, other_notes, reading_notes, unsaid_notes


class Templates:
    """The ``templates`` folders of some packages, searched in order."""

    def __init__(self, *packages: str) -> None:
        self._environment = Environment(
            loader=ChoiceLoader([PackageLoader(package) for package in packages]),
            autoescape=True,
            auto_reload=False,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        for select in (reading_notes, other_notes, unsaid_notes):
            self._environment.filters[select.__name__] = select
        self._environment.globals["READING_HEADING"] = READING_HEADING

    def render(self, template: str, /, **values: object) -> Markup:
        """Fill a template. Every value is escaped unless it is already ``Markup``."""
        return Markup(self._environment.get_template(template).render(values))


render = Templates("arena.render").render
