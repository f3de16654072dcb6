"""Jinja templates, for the site and the report."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup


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

    def render(self, template: str, /, **values: object) -> Markup:
        """Fill a template. Every value is escaped unless it is already ``Markup``."""
        return Markup(self._environment.get_template(template).render(values))


render = Templates("arena.render").render
