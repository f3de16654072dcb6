"""Small versions of images and sounds, for lists of battles and for the report."""

from arena.media.shown import ShownFile, shown_alone
from arena.media.sounds import excerpt
from arena.store.engine.database import Database

PREVIEW_PIXELS = 640
PREVIEW_SECONDS = 10


def preview(db: Database, media_id: int, *, level: bool) -> ShownFile:
    """An image as a small JPEG, or the start of a sound as an MP3."""
    whole = shown_alone(db, media_id, level=level)
    if whole.content_type == "audio/wav":
        return ShownFile(excerpt(whole.content, PREVIEW_SECONDS), "audio/mpeg")
    from arena.media.images import reduced  # late, so that nothing else waits for Pillow

    return ShownFile(reduced(whole.content, PREVIEW_PIXELS), "image/jpeg")
