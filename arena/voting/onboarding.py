"""Onboarding, before a voter's first pair: personal links, consent, attributes and the survey."""

import hashlib
import re
import time
from collections.abc import Mapping

from arena.config import Question
from arena.folder import Folder
from arena.store import settings, voters
from arena.store.engine.database import Connection, mark_changed
from arena.store.voters import INVITATION, OTHER_SUBMISSIONS, PROLIFIC, derived_token, token_hash
from arena.voting.eligibility import Eligibility, EndScreen, StopReason
from arena.voting.screen import Refusal

INVITE = "invite"
MAX_VALUE = 80
_MOST_SUBMISSIONS = 20
_PROLIFIC_IDS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")

AttributeValue = str | int | float


class Onboarding:
    """The steps before voting. An attribute is set once: no later link or survey changes it."""

    def __init__(self, folder: Folder) -> None:
        self._db, self._key = folder.db, folder.db.signing_key
        self._survey = folder.config.survey
        self._from_link = folder.config.voting.link_attributes
        self._study, self._eligibility = folder.config.study, Eligibility(folder.config)
        self.consent_version = consent_version(self._study.consent)

    def follow_link(self, link: Mapping[str, str]) -> str | None:
        """The token of the person whom the link names, if it names one."""
        if INVITE in link:
            return self._invited(link[INVITE])
        if self._study.access == PROLIFIC and any(name in link for name in _PROLIFIC_IDS):
            return self._participant(link)
        return None

    def stop_reason(self, voter: str | None) -> StopReason | None:
        with self._db.read() as connection:
            return self._eligibility.look_up(connection, voter or "").stop

    def may_see_results(self, voter: str | None) -> bool:
        if self._study.show_results and self._study.access == "open":
            return True
        with self._db.read() as connection:
            access = self._eligibility.look_up(connection, voter or "")
        return self._eligibility.shows_results(access)

    def ending(self, voter: str) -> EndScreen | None:
        if self.stop_reason(voter) is None:
            return None  # most visits, which need not wait for the writer
        with self._db.write() as connection:
            return self._eligibility.ending(
                connection, self._eligibility.look_up(connection, voter)
            )

    def consent(self, voter: str, version: str) -> bool:
        """Record when they agreed, and to which text. False if they read another than today's."""
        if version != self.consent_version:
            return False
        with self._db.write() as connection:
            if self._eligibility.look_up(connection, voter).stop is StopReason.NO_CONSENT:
                store_consent(
                    connection, voters.find_or_add(connection, voter), self._study.consent
                )
        return True

    def needs_welcome(self, voter: str) -> bool:
        """Whether they have yet to pass the welcome page."""
        with self._db.read() as connection:
            who = self._eligibility.look_up(connection, voter).state
        # A mail scanner that runs scripts must meet a button before it meets a pair.
        wanted = self._study.instructions or (who.channel and not self._study.consent)
        return who.welcomed_at is None and bool(wanted or self.arrive(voter, {}))

    def arrive(self, voter: str, link: Mapping[str, str]) -> dict[str, Question]:
        """Keep what the link says about the voter. Returns the questions still to put to them."""
        given = {
            name: value
            for name in self._from_link
            if (value := _link_value(link.get(name, ""))) and self._in_bounds(name, value)
        }
        if not given and not self._survey:
            return {}
        with self._db.write() as connection:
            if (access := self._eligibility.admit(connection, voter)).stop:
                return {}
            profile = voters.profile(connection, access.voter_id)
            known = _add_attributes(
                connection, profile, {k: _number_if_exact(v) for k, v in given.items()}
            )
        if profile.welcomed_at is not None:
            return {}
        return {name: question for name, question in self._survey.items() if name not in known}

    def answer_survey(self, voter: str, form: Mapping[str, str]) -> None:
        """Store the survey. A question left blank stays missing."""
        answers = {
            name: _checked(text, question.question or name, question)
            for name, question in self._survey.items()
            if (text := form.get(name, "")).strip()
        }
        with self._db.write() as connection:
            if (access := self._eligibility.admit(connection, voter)).stop:
                return
            profile = voters.profile(connection, access.voter_id)
            if profile.welcomed_at is None:
                _add_attributes(connection, profile, answers)
                voters.update(connection, profile.id, welcomed_at=time.time())

    def _in_bounds(self, name: str, text: str) -> bool:
        question, number = self._survey.get(name), _number(text)
        return question is None or number is None or question.allows(number)

    def _invited(self, secret: str) -> str:
        token = secret.strip(" .,;)>]\"'")  # a mail program may take these for part of the link
        with self._db.read() as connection:
            who = voters.state(connection, token_hash(self._key, token))
        if who.channel != INVITATION or who.forgotten_at:
            raise Refusal("unknown_link")
        if who.revoked_at:
            raise Refusal("revoked_link")
        return token

    def _participant(self, link: Mapping[str, str]) -> str:
        participant, study, session = (link.get(name, "").strip() for name in _PROLIFIC_IDS)
        for name in _PROLIFIC_IDS:
            value = link.get(name, "")
            if name in value.upper() or "{" in value:
                raise Refusal("link_placeholder", parameter=name)
        if not re.fullmatch("[0-9A-Za-z]{24}", participant):
            raise Refusal("no_participant_id")
        participant = participant.lower()
        token = derived_token(self._key, PROLIFIC, participant)
        hashed = token_hash(self._key, token)
        ids = {"study_id": _an_id(study), "session_id": _an_id(session)}
        with self._db.write() as connection:
            access = self._eligibility.look_up(connection, hashed)
            if not access.voter_id:
                if self._eligibility.is_closed(access):
                    raise Refusal("study_closed")
                _add_participant(connection, participant, hashed, ids)
                return token
            if _may_return(connection, access.state, ids):
                return token
        raise Refusal("took_part_before")


def consent_version(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def store_consent(connection: Connection, voter_id: int, text: str) -> None:
    version = consent_version(text)
    details = {**(voters.profile(connection, voter_id).details or {}), "consent": version}
    voters.update(connection, voter_id, consented_at=time.time(), details=details)
    settings.put(connection, f"consent {version}", text)


def _add_participant(
    connection: Connection, participant: str, hashed: str, ids: Mapping[str, str]
) -> None:
    known = voters.known_as(connection, participant)
    if known and known.channel:
        raise Refusal("has_personal_link")
    voter_id = known.id if known else voters.add(connection, participant)
    voters.update(connection, voter_id, token_hash=hashed, channel=PROLIFIC, details=ids)


def _may_return(connection: Connection, who: voters.VoterState, ids: Mapping[str, str]) -> bool:
    """Whether a participant may come in by this link: by another study's, only if they never voted.

    The submission that loses its place is recorded, so that it is never taken for the one to pay.
    """
    profile = voters.profile(connection, who.id or 0)
    details = profile.details or {}
    if not ids["study_id"] or details.get("study_id", "") in ("", ids["study_id"]):
        return True
    took_part = bool(who.votes or who.finished_at)
    unpaid = [*details.get(OTHER_SUBMISSIONS, ()), (ids if took_part else details)["session_id"]]
    details[OTHER_SUBMISSIONS] = list(dict.fromkeys(unpaid))[-_MOST_SUBMISSIONS:]
    if not took_part:
        details |= {**ids, "submission_id": "", "status": ""}
    voters.update(connection, profile.id, details=details)
    return not took_part


def _add_attributes(
    connection: Connection, profile: voters.Profile, new: Mapping[str, AttributeValue]
) -> dict[str, AttributeValue]:
    attributes = {**new, **profile.attributes}
    if attributes != profile.attributes:
        voters.update(connection, profile.id, attributes=attributes)
        if voters.has_voted(connection, profile.id):
            mark_changed(connection)
    return attributes


def _checked(text: str, asked: str, question: Question) -> AttributeValue:
    if question.choices:
        if text not in question.choices:
            raise Refusal("not_a_choice", question=asked)
        return text
    if (number := _number(text.strip())) is None:
        raise Refusal("not_a_number", question=asked)
    if question.min is not None and number < question.min:
        raise Refusal("number_too_small", question=asked, least=question.min)
    if question.max is not None and number > question.max:
        raise Refusal("number_too_large", question=asked, most=question.max)
    return number


def _link_value(text: str) -> str:
    """A link's value, or nothing if it could not be a group's name."""
    text = text.strip()
    return text if len(text) <= MAX_VALUE and text.isprintable() else ""


def _number_if_exact(text: str) -> AttributeValue:
    """A link's value is a number only if nothing is lost by that, as it would be for 007."""
    number = _number(text)
    return number if number is not None and str(number) == text else text


def _number(text: str) -> int | float | None:
    if not re.fullmatch(r"-?[0-9]{1,12}(\.[0-9]{1,12})?", text):
        return None
    return float(text) if "." in text else int(text)


def _an_id(text: str) -> str:
    return text if re.fullmatch("[0-9A-Za-z]{1,64}", text) else ""
