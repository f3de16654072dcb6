"""The renderer: responses as Markdown, and prompts as they were typed.

Where Markdown would lose text, the text wins. HTML, entities, link definitions, indentation,
prices, stray asterisks and underscores, and maths that cannot be converted appear as written. An
image is linked and never fetched. A program without a fence is code, and a table with a row wider
than its header is preformatted. Text that is too long or too deeply nested is plain. Each paragraph
takes its own direction.
"""

import re
import time
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup
from pygments import format as formatted
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_all_lexers, get_lexer_by_name

from arena.render.markdown.blocks import narrow_block_rules
from arena.render.markdown.inline import narrow_inline_rules
from arena.render.markdown.maths import MATHS, is_maths, maths_html

MAX_NESTING = 30
MAX_MARKDOWN = 200_000
MAX_HIGHLIGHTED = 20_000
HIGHLIGHT_SECONDS = 30e-6
"""Processor time for each character of code. Some lexers take quadratic time on an open string."""

# Asking for any other name would search the installed packages each time.
_LANGUAGES = frozenset(name for lexer in get_all_lexers(plugins=False) for name in lexer[1])
_DIRECTED = {"p", "ul", "ol", "blockquote", "table", "h3", "h4", "h5", "h6"}
_AS_TYPED = '<p class="arena-plain" dir="auto">{}</p>'
_FENCED = re.compile(
    r"^ {0,3}(?P<fence>`{3,})(?P<info>[^`\n]*)\n(?P<code>.*?)"
    r"(?:^ {0,3}(?P<closed>(?P=fence))[ \t]*$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_CODE_OR_MATHS = re.compile(r"`[^`\n]{1,500}`|" + MATHS.pattern, MATHS.flags)


class Renderer:
    """The Markdown renderer, with a cache.

    Calling it gives safe HTML. It remembers recent texts, since a pool is shown many times.
    """

    def __init__(self) -> None:
        options = {"html": False, "maxNesting": MAX_NESTING}
        self._parser = (
            _Parser("commonmark", options, renderer_cls=_Html)
            .enable(["table", "strikethrough"])
            .disable(["image", "reference", "entity"])
            .use(narrow_block_rules)
            .use(narrow_inline_rules)
        )
        self._remembered = lru_cache(maxsize=2048)(self.render_uncached)
        self._blocks = lru_cache(maxsize=4096)(self.render_uncached)
        self._prompts = lru_cache(maxsize=1024)(_prompt)

    def __call__(self, text: str) -> Markup:
        return self._remembered(text)

    def prompt(self, text: str) -> Markup:
        """Render what a person typed: as it was typed, but for fenced code and maths."""
        return self._prompts(text)

    def render_partial(self, text: str) -> Markup:
        """Render a text that is still arriving, paying only once for each finished block."""
        *finished, last = _blocks(text)
        parts = [self._blocks(block) for block in finished if block.strip()]
        return Markup().join([*parts, self.render_uncached(last)] if last.strip() else parts)

    def render_uncached(self, text: str) -> Markup:
        """Render a text that will not come again."""
        if not text.strip():
            return Markup('<p class="arena-empty">(empty response)</p>')
        tokens = self._parser.parse(text) if len(text) <= MAX_MARKDOWN else []
        # The parser drops whatever lies past its nesting limit.
        if not tokens or max(token.level for token in tokens) >= MAX_NESTING - 1:
            return Markup(_AS_TYPED).format(text)
        _adjust(tokens)
        _keep_list_marks(tokens)
        return Markup(self._parser.renderer.render(tokens, self._parser.options, {}))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Only an address is a link: ``handlers[i](x)`` and ``<xs:element>`` are text."""
        return url.lower().startswith(("http://", "https://", "mailto:", "tel:", "/"))

    def normalizeLinkText(self, link: str) -> str:
        return link


class _Html(RendererHTML):
    """The HTML of tokens. It adds no white space, as the page shows all that there is."""

    def renderToken(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return super().renderToken(tokens, idx, options, env).strip("\n")

    def softbreak(self, *_: Any) -> str:
        return "<br>"

    def maths(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return maths_html(tokens[idx].meta["match"])

    def fence(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return _code(tokens[idx].content, tokens[idx].info)

    def code_block(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return self.fence(tokens, idx)


def _prompt(text: str) -> Markup:
    if len(text) > MAX_MARKDOWN:
        return Markup(_AS_TYPED).format(text)
    text, parts, position = re.sub(r"\r\n?", "\n", text), [], 0
    for match in _FENCED.finditer(text):
        if match["closed"]:
            parts += [_typed(text[position : match.start()]), _code(match["code"], match["info"])]
            position = match.end()
    return Markup("".join([*parts, _typed(text[position:])]))


def _typed(text: str) -> str:
    text, parts, position = text.rstrip().lstrip("\n"), [], 0
    for match in _CODE_OR_MATHS.finditer(text):
        if match.lastgroup and is_maths(match):
            parts += [escape(text[position : match.start()]), maths_html(match)]
            position = match.end()
    return _AS_TYPED.format("".join([*parts, escape(text[position:])])) if text else ""


def _blocks(text: str) -> list[str]:
    """Split at blank lines before unindented text, outside fenced code and display maths."""
    blocks, is_open = [""], False
    for piece in re.split(r"(?<=\n\n)(?=\S)", text):
        if not is_open:
            blocks.append("")
        blocks[-1] += piece
        is_open ^= (piece.count("```") + piece.count("$$")) % 2 == 1
    return blocks


def _adjust(tokens: list[Token]) -> None:
    outline: list[str] = []
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"  # below the page's own headings
        if token.type == "heading_open":  # models skip levels, and a screen reader should not
            outline = [*(tag for tag in outline if tag < token.tag), token.tag]
            token.attrSet("aria-level", len(outline) + 2)
        if token.nesting == 1 and token.tag in _DIRECTED:
            token.attrSet("dir", "auto")
        if token.type == "table_open":
            token.attrSet("tabindex", "0")  # it may scroll
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs |= {"target": "_blank", "rel": "noopener noreferrer nofollow"}


def _keep_list_marks(tokens: list[Token]) -> None:
    """Keep numbers as written, unless all are 1, and the signs in a list of pros and cons."""
    signed = any(token.type == "bullet_list_open" and token.markup == "+" for token in tokens)
    items: dict[int, list[Token]] = {}
    for token in tokens:
        if token.type == "list_item_open":
            items.setdefault(token.level - 1, []).append(token)
            if token.markup == ")" or (signed and token.markup in "+-"):
                token.attrSet("data-mark", token.markup)
        elif token.type.endswith("list_close"):
            closed = items.pop(token.level)
            if {item.info for item in closed} - {"", "1"}:
                for item in closed:
                    item.attrSet("value", item.info)


def _code(code: str, info: str) -> str:
    info = info.strip()
    label = f'<div class="arena-language">{escape(info)}</div>' if info else ""
    html = _highlighted(code, info.split()[0] if info else "")
    return f'<div class="arena-code" dir="ltr">{label}<pre><code>{html}</code></pre></div>'


def _highlighted(code: str, language: str) -> str:
    if language.lower() not in _LANGUAGES or len(code) > MAX_HIGHLIGHTED:
        return escape(code)
    lexer, tokens = get_lexer_by_name(language, stripnl=False), []
    deadline = time.thread_time() + len(code) * HIGHLIGHT_SECONDS
    for token in lexer.get_tokens(code):
        if len(code) > 1000 and time.thread_time() > deadline:
            return escape(code)
        tokens.append(token)
    if "".join(text for _, text in tokens).rstrip("\n") != code.rstrip("\n"):
        return escape(code)  # some lexers drop or rewrite what they do not expect
    return formatted(tokens, HtmlFormatter(nowrap=True, classprefix="tok-"))
