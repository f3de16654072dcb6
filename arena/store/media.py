"""Images and sounds: what is known of each, and its bytes. All run in the caller's transaction.

A response and a prompt may each have one, in their column ``media_id``. Their text may then be
empty. The responses to one prompt are all images, all sounds or all plain text.

``described``, ``of_responses`` and ``of_prompts`` give a ``Media``, with the kind, pixel size and
duration, and never read the bytes. Those have their own table, which only ``content`` reads.

What a voter gets comes from ``arena.media.shown``, and what a reader gets from ``previews``.
No field of a ``Media`` but its kind may reach a voter before the vote, as each can tell models
apart. Nor may the original, which is kept for exports.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Connection, FromClause, select

from arena.domain import Attachment
from arena.store.engine.transfer import id_batches
from arena.store.tables import media_contents, media_files, prompts, responses


@dataclass(frozen=True)
class Media:
    """An image or a sound, without its bytes."""

    kind: Literal["image", "sound"]
    sha256: str
    """Of the original."""
    suffix: str
    """That of the original's format, as in ``jpg``."""
    width: int | None = None
    height: int | None = None
    """The pixels of an image's blind copy."""
    seconds: float | None = None
    gain: float | None = None
    """The decibels by which a sound's blind copy is louder than its original."""
    loudness: float | None = None
    """That of the blind copy, in LUFS. Silence has none."""
    id: int = 0


_FIELDS = media_files.c[*Media.__dataclass_fields__]


def described(connection: Connection, ids: Iterable[int]) -> dict[int, Media]:
    """These media, by id."""
    return _by(connection, media_files, media_files.c.id, ids)


def of_responses(connection: Connection, ids: Iterable[int] | None = None) -> dict[int, Media]:
    """By response id, the media of these responses or of all. Plain texts are left out."""
    return _by(connection, responses.join(media_files), responses.c.id, ids)


def of_prompts(connection: Connection, ids: Iterable[int] | None = None) -> dict[int, Media]:
    """By prompt id, the media of these prompts or of all. Plain texts are left out."""
    return _by(connection, prompts.join(media_files), prompts.c.id, ids)


def attachments(found: dict[int, Media]) -> dict[int, Attachment]:
    return {key: Attachment(one.id, one.kind, one.seconds) for key, one in found.items()}


def of_their_prompts(connection: Connection) -> dict[int, Media]:
    """By response id, the media of the prompt that each response answers."""
    source = responses.join(prompts).join(media_files, media_files.c.id == prompts.c.media_id)
    return _by(connection, source, responses.c.id, None)


def _by(
    connection: Connection, source: FromClause, key: ColumnElement[int], ids: Iterable[int] | None
) -> dict[int, Media]:
    whole = select(key.label("key"), *_FIELDS).select_from(source)
    queries = [whole] if ids is None else [whole.where(key.in_(part)) for part in id_batches(ids)]
    return {row[0]: Media(*row[1:]) for query in queries for row in connection.execute(query)}


def any_stored(connection: Connection) -> bool:
    return connection.scalar(select(media_files.c.id).limit(1)) is not None


def any_response(connection: Connection) -> bool:
    query = select(responses.c.id).where(responses.c.media_id.is_not(None))
    return any_stored(connection) and connection.scalar(query.limit(1)) is not None


def any_sound(connection: Connection) -> bool:
    query = select(media_files.c.id).where(media_files.c.kind == "sound")
    return connection.scalar(query.limit(1)) is not None


def ids_by_hash(connection: Connection) -> dict[str, int]:
    query = select(media_files.c.sha256, media_files.c.id)
    return {row.sha256: row.id for row in connection.execute(query)}


def content(connection: Connection, media_id: int, version: Literal["blind", "original"]) -> bytes:
    """The bytes of the blind copy, which is a PNG or WAV file, or of the original."""
    which = media_contents.c.media_id == media_id, media_contents.c.version == version
    return bytes(connection.execute(select(media_contents.c.content).where(*which)).scalar_one())


def add(connection: Connection, media: Media, original: bytes, blind: bytes) -> int:
    """Store a file that is not yet stored, and return its id."""
    values = {name: value for name, value in asdict(media).items() if name != "id"}
    new = media_files.insert().returning(media_files.c.id)
    number = int(connection.execute(new, values).scalar_one())
    for version, data in (("original", original), ("blind", blind)):
        row = {"media_id": number, "version": version, "content": data}
        connection.execute(media_contents.insert(), row)
    return number
