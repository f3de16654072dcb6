"""The Study tab: the settings, and what so many people can resolve."""

import hashlib
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from markupsafe import Markup

from arena.admin.study_settings import EDITABLE, SettingsFile, study_is_closed
from arena.analysis.plan import make_plan
from arena.background.cache import Analyses
from arena.config import FILE_NAME
from arena.config.schema import MOST_CRITERIA
from arena.errors import ArenaError, StorageError
from arena.services import Services
from arena.store import content
from arena.web.layout import incomplete_form, render
from arena.web.operator.settings_form import ROWS, SettingsForm
from arena.web.results.board import explain
from ratings import Plan

STUDY_ACTIONS = ("save", "estimate")
LANGUAGES = MappingProxyType(
    {
        "en": "English",
        "ar": "Arabic",
        "zh": "Chinese (Simplified)",
        "fr": "French",
        "de": "German",
        "ja": "Japanese",
        "pt": "Portuguese",
        "es": "Spanish",
    }
)
_EMPTY_ROWS = 3


class StudyTab:
    def __init__(self, services: Services) -> None:
        self._folder, self._results = services.folder, services.results

    def act(self, form: Mapping[str, str]) -> bool:
        """Whether it is done. If it is not, the form is to be shown again as it was typed."""
        return form["action"] == "save" and self._save(form)

    def _save(self, form: Mapping[str, str]) -> bool:
        file, sent = SettingsFile(self._folder), SettingsForm.sent(form)
        if sent.shown.keys() != EDITABLE.keys():
            raise incomplete_form()
        if stale := sent.changed_since(SettingsForm.of(file.config)):
            raise ArenaError(
                f"Nothing was saved, as these have changed since you opened the form: "
                f"{', '.join(EDITABLE[key] for key in stale)}. The form now has the latest "
                "settings, with your own changes on top. Check it, and save again.",
                code="stale_settings",
            )
        changes = sent.changes()
        if (risks := file.risks(changes)) and form.get("confirm") != _confirmation(risks):
            return False
        file.save(changes)
        return True

    def show(self, query: Mapping[str, str], token: str, typed: Mapping[str, str]) -> Markup:
        """``typed`` is a form that was not saved."""
        running = self._folder.config
        try:
            file, unreadable = SettingsFile(self._folder), ""
        except ArenaError as error:
            file, unreadable = None, f"The settings cannot be saved until this is mended. {error}"
        form = SettingsForm.of(file.config if file else running)
        risks: dict[str, str] = {}
        faults: dict[str, str] = {}
        if "shown" in typed:
            # Only an attempt to save may take a stale form's digests forward, as it says so.
            sent, saving = SettingsForm.sent(typed), typed.get("action") == "save"
            form = sent.over(form) if saving and file else sent
            if saving and file:
                risks, faults = _review(file, form)
        with self._folder.db.read() as connection:
            attributes = content.prompt_attribute_names(connection)
        values, people = form.values, typed.get("people", query.get("people", "")).strip()
        language = values["language"] or running.language
        room = {"criteria": MOST_CRITERIA - len(values["criteria"]), "survey": _EMPTY_ROWS}
        return render(
            "operator/study.html",
            token=token,
            labels=EDITABLE,
            values=values,
            shown=" ".join(form.shown.values()),
            edited=form.edited,
            rows={
                key: values[key] + [dict.fromkeys(fields, "")] * min(_EMPTY_ROWS, room[key])
                for key, fields in ROWS.items()
            },
            languages={**LANGUAGES, language: LANGUAGES.get(language, language)},
            default_question=running.catalogue("pair.question"),
            attributes=list(dict.fromkeys([*values["voting.show"], *attributes])),
            risks=risks,
            confirmation=_confirmation(risks),
            faults=faults,
            unreadable=unreadable,
            waiting=file and file.config.model_dump_json() != running.model_dump_json(),
            file_name=FILE_NAME,
            saved="saved" in query and not typed,
            closed=study_is_closed(self._folder),
            people=people,
            sized=running.study.planned_votes
            or (values["study.access"] == "invitation" and values["study.quota"]),
            **self._reach(people, values["study.quota"]),
        )

    def _reach(self, people: str, quota: str) -> dict[str, Any]:
        if not people:
            return {"plan": None, "no_plan": ""}
        if not all(re.fullmatch("[1-9][0-9]{0,5}", number) for number in (people, quota or "1")):
            return {"plan": None, "no_plan": "Give whole numbers of people and votes, from 1 up."}
        try:
            plan = self._results.get(_plan, int(people), int(quota) if quota else None).value
        except ArenaError as error:
            return {"plan": None, "no_plan": explain(error)[0]}
        return {"plan": plan, "no_plan": ""}


def _review(file: SettingsFile, form: SettingsForm) -> tuple[dict[str, str], dict[str, str]]:
    """The risks of saving this form, or else its mistakes, each by setting."""
    try:
        return file.risks(form.changes()), {}
    except StorageError:
        raise
    except ArenaError as error:
        places, mistakes = error.values.get("keys", ()), error.values.get("mistakes", ())
        return {}, {
            key: mistake
            for place, mistake in zip(places, mistakes, strict=False)
            for key in EDITABLE
            if f"{place}.".startswith(f"{key}.")
        }


def _confirmation(risks: Mapping[str, str]) -> str:
    """What confirms these risks, and no others that a later edit adds."""
    return hashlib.sha256(" ".join(risks).encode()).hexdigest()[:12]


def _plan(analyses: Analyses, voters: int, quota: int | None) -> Plan:
    return make_plan(analyses.source, {"voters": voters, "votes_per_voter": quota})
