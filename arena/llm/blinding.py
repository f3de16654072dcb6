"""Blinding: masks the names by which a response would give its model or maker away.

A claim includes a greeting or a signature, and masks names in the rest of its sentence. While an
answer streams, its last 80 characters are held back, for every model alike, so that a name split
between chunks is never shown in part.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from arena.config.endpoints import Model
from arena.llm.claims import AHEAD, BEHIND, in_first_person, worded_as_claim

_SOMEONE_ELSE = re.compile(
    r" (?:Monet|Debussy|Shannon|Lévi|Rains|Bernard|Sheets|Docs|Maps|Excel|Word|Office|Ads|Support)"
    r"|[- ]certified|['\u2019]s (?:biggest |newest )?(?:fan|customer|CEO)|的(?:用户|员工|粉丝)"
)
_SAME_SENTENCE = re.compile(r"[^.!?\n。]{0,100}")

MAKERS = (
    ("OpenAI", "Open AI", "ChatGPT", "GPT"),
    ("Anthropic", "Claude", "クロード", "클로드", "Клод"),
    ("Google", "DeepMind", "Gemini", "Gemma", "Bard", "PaLM", "谷歌", "グーグル", "구글"),
    ("Meta", "Facebook", "Llama", "CodeLlama", "Code Llama"),
    ("Mistral", "Mixtral", "Codestral"),
    ("Alibaba", "Qwen", "Tongyi", "通义千问", "阿里云", "阿里巴巴"),
    ("DeepSeek", "深度求索"),
    ("xAI", "Grok"),
    ("Cohere", "Command R"),
    ("Microsoft", "Phi", "Copilot"),
    ("Hugging Face", "HuggingFace", "SmolLM"),
    ("Moonshot", "Kimi", "月之暗面"),
    ("Zhipu", "ChatGLM", "GLM", "智谱"),
    ("NVIDIA", "Nemotron"),
    ("LMSYS", "Vicuna"),
    ("LAION", "Open Assistant", "OpenAssistant"),
    ("Baidu", "ERNIE", "百度", "文心一言"),
    ("ByteDance", "Doubao", "字节跳动", "豆包"),
    ("Tencent", "Hunyuan", "腾讯"),
    ("IBM", "Granite"),
    ("Databricks", "DBRX"),
    ("Ai2", "Allen Institute", "OLMo"),
)
"""Each maker with its families. All count where a response says that this is who it is."""

_COMPANY = re.compile(
    "Google|Meta|Facebook|Alibaba|Microsoft|NVIDIA|Baidu|ByteDance|Tencent|IBM|Databricks", re.I
)
_UNMISTAKABLE = re.compile(
    "OpenAI|ChatGPT|Anthropic|Mixtral|Codestral|Qwen|DeepSeek|SmolLM|ChatGLM|Nemotron|LMSYS"
)

_ORDINARY = re.compile(
    r"[a-z]|\d+|model|system|prompt|base|baseline|control|test|new|old|small|medium|large|big|long"
    r"|short|fast|slow|high|low|fine|tuned|zero|one|two|few|shot|step|by|of|chain|thought|plain"
    r"|chat|assistant|version|variant|option|run|local|open|source|default|latest|no|with|group"
    r"|code"
)
_PIECES = re.compile(r"[^\W\d_]+|\d+(?:\.\d+)*")
_JOINT = r"[-_ :/\u00a0\u2010-\u2013]?"

# Not \b: underscores make italics, and Chinese leaves no space around a Latin name.
START, END = r"(?<![A-Za-z0-9À-ɏ])", r"(?![A-Za-z0-9À-ɏ])"
VERSION = (
    r"(?:[- ]?v?\d{1,3}(?:\.\d)?[a-z]?(?![a-z0-9]))?"
    r"(?:[- ](?:AI|Cloud|Sonnet|Opus|Haiku|Turbo|Flash|Pro|mini|\d{1,3}[BM]))?"
)
_ANY_LISTED = re.compile(
    f"{START}(?:{'|'.join(word for maker in MAKERS for word in maker)})(?![a-z])"
)
_COMPARED_WITHIN = 1000
LONGEST = 40
"""A longer name is known by this many of its first characters."""

MARK = "[hidden]"
HELD_BACK = LONGEST + AHEAD
"""Whether a name starts at some place is settled by this many characters, for any model."""


@dataclass(frozen=True)
class Masked:
    text: str
    found: tuple[str, ...]
    """The hidden names as they were written, each once. Never for a voter's eyes."""


class Blinder:
    """Masks the responses of one contestant. It keeps nothing between calls."""

    def __init__(self, name: str, model: Model | None = None) -> None:
        model = model or Model()
        always = "|".join(_always_masked(name, model)) or "(?!)"
        listed = "|".join(_masked_in_claims(name, model))
        # A name in a script without spaces may follow any character.
        self._names = re.compile(
            rf"(?:{START}|(?=[\u2e80-\ud7ff]))"
            rf"(?:(?P<always>{always})|(?:{listed}){VERSION}{END})",
            re.IGNORECASE,
        )
        self._terms = tuple(term.strip().lower() for term in model.terms if term.strip())
        self._listed = tuple(word.lower() for maker in MAKERS for word in maker)

    def mask(self, text: str, *, finished: bool = True) -> Masked:
        """Until ``finished``, a tail is held back, so that each result is a prefix of the next."""
        cut = len(text) if finished else max(0, len(text) - HELD_BACK)
        parts, found, position = [], [], 0
        for match in self._leaks(text, cut):
            parts += [text[position : match.start()], MARK]
            found.append(match[0])
            position = match.end()
        return Masked("".join(parts) + text[position:cut], tuple(dict.fromkeys(found)))

    def _leaks(self, text: str, cut: int) -> Iterator[re.Match[str]]:
        last_claim = None
        for match in self._names.finditer(text):
            if match.start() >= cut:
                return
            always, word = match["always"] is not None, match[0]
            # "I am concise" is no claim, even from a contestant of that name.
            lowered = word.isalpha() and word.islower() and word not in self._listed
            if (always or not lowered) and _is_claim(text, *match.span(), last_claim):
                last_claim = match.end()
                yield match
            elif always and (word.lower().startswith(self._terms) or not _is_compared(text, match)):
                yield match


def _is_claim(text: str, start: int, end: int, last_claim: int | None) -> bool:
    """Whether the speaker calls a name its own, here or in the sentence of ``last_claim``."""
    after = text[end : end + AHEAD]
    if _SOMEONE_ELSE.match(after):
        return False
    if last_claim is not None and _SAME_SENTENCE.fullmatch(text, last_claim, start):
        return True
    company = bool(_COMPANY.match(text, start))
    return worded_as_claim(text[max(0, start - BEHIND) : start], after, company=company)


def _is_compared(text: str, match: re.Match[str]) -> bool:
    """Whether a well-known name stands among other makers' names, with no "I" beside it."""
    own = _ANY_LISTED.match(text, match.start())
    start, end = match.start(), match.end() + AHEAD
    if not own or in_first_person(text[max(0, start - AHEAD) : end]):
        return False
    maker = next(maker for maker in MAKERS if own[0] in maker)
    near = _ANY_LISTED.findall(text, max(0, start - _COMPARED_WITHIN), end)
    return any(word not in maker for word in near)


def _always_masked(name: str, model: Model) -> list[str]:
    """Patterns for what is masked wherever this contestant writes it, longest first."""
    own = _own_names(name, model)
    patterns = [_literal(term.strip()) for term in model.terms if term.strip()]
    for one in own:
        pieces = _PIECES.findall(one.lower())
        if len(one) < 4 or len(pieces) < 2 or not any(map(str.isalpha, pieces)):
            continue
        if not all(map(_ORDINARY.fullmatch, pieces)):
            patterns += _spellings(one, pieces)
        elif "_" in one:
            patterns.append(_literal(one))
    # In its own capitals, so that `import openai` passes.
    sure = [w for maker in _makers(name, model) for w in maker if _UNMISTAKABLE.fullmatch(w)]
    patterns += [f"(?-i:{word})(?! principle){VERSION}{END}" for word in sure]
    return sorted(set(patterns), key=lambda pattern: (-len(pattern), pattern))


def _makers(name: str, model: Model) -> set[tuple[str, ...]]:
    words = {word for one in (name, model.model or "") for word in _PIECES.findall(one.lower())}
    return {maker for maker in MAKERS if words & {word.lower() for word in maker}}


def share_a_maker(*named: tuple[str, Model | None]) -> bool:
    """Whether these models, each with its name, are the same or are named for the same maker."""
    marks = []
    for name, model in named:
        model = model or Model()
        served = (model.model or configured_name(name)).rpartition("/")[2].lower()
        series = "openai" if re.match(r"o\d\b", served) else ""  # as in o3-mini
        marks.append({served, *_makers(f"{name} {series}", model)})
    return bool(set.intersection(*marks))


def _masked_in_claims(name: str, model: Model) -> list[str]:
    """Patterns for what is masked only where a response speaks of itself."""
    words = {word for maker in MAKERS for word in maker}
    for one in _own_names(name, model):
        first = one.replace("_", " ").replace("-", " ").split()[:1]
        words |= {w for w in first if 2 <= len(w) <= 20 and not _ORDINARY.fullmatch(w.lower())}
    return [re.escape(word) for word in sorted(words, key=lambda word: (-len(word), word))]


def configured_name(contestant: str) -> str:
    """A contestant's name in ``arena.toml``, without a version such as ``(v2)``."""
    return re.sub(r" \(v\d+\)$", "", contestant)


def _own_names(name: str, model: Model) -> set[str]:
    names = {configured_name(name), model.model or configured_name(name)}
    return {one.rpartition("/")[2].removesuffix(".gguf") for one in names}


def _spellings(name: str, pieces: list[str]) -> list[str]:
    """The whole name and its family with the version, however their parts are joined."""
    found = [_literal(name)]
    runs = [pieces]
    if pieces[1][0].isdigit() and len(pieces[0]) > 2 and not _ORDINARY.fullmatch(pieces[0]):
        runs.append(pieces[:2])
    for run in runs:
        if len(" ".join(run)) <= LONGEST:
            found.append(_JOINT.join(map(re.escape, run)) + END)
    return found


def _literal(term: str) -> str:
    if len(term) > LONGEST:
        return re.escape(term[:LONGEST]) + f".{{0,{len(term) - LONGEST}}}"
    return re.escape(term) + (END if term[-1].isascii() else "")
