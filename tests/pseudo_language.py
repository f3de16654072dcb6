"""A made-up language with no Latin letters, in which any English that is left stands out."""

import json
import re

from arena.words import load_catalogue


def disguised(text):
    """``text`` in Cyrillic letters, with its placeholders as they are."""
    return re.sub(
        r"\{.*?\}|[A-Za-z]",
        lambda found: found[0] if found[0][0] == "{" else chr(ord(found[0].lower()) + 975),
        text,
    )


def pseudo_settings(sections=""):
    """An ``arena.toml`` that supplies the whole language."""
    lines = ['title = "…"', 'language = "qaa"', sections, "[words]"]
    for name, entry in load_catalogue().entries.items():
        text = disguised(entry) if isinstance(entry, str) else list(map(disguised, entry))
        lines.append(f"{name} = {json.dumps(text)}")
    return "\n".join(lines)


def english_in(text):
    """Latin words. A single letter is a side or a key."""
    return re.findall(r"[A-Za-z]{2,}", text)
