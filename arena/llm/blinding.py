"""Blinding: masks the names by which a response would give its model or maker away."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from arena.config.schema import Model

BEHIND, AHEAD = 160, 24
"""How many characters on each side of a name are read."""

_I_AM = r"(?:i am|i'm|ich bin|je suis|soy|sou|sono|ik ben|я)"
_MADE = r"(?:trained|made|created|developed|built|designed|programmed|fine-?tuned|powered)"
_KIND = r"(?:model|assistant|ai|chatbot|llm|intelligence)"
_AN_AI = (
    r"\b(?:i am|i'm|(?<!such )as) (?:[\w.-]{1,30}, )?(?:just |only |actually )?(?:an?|the|your) "
    rf"(?:(?!of |for |with |to |in )[\w,-]{{1,20}} ){{0,5}}{_KIND},? "
)
_BY = r"(?:by|at|from) (?:the )?(?:(?:team|researchers|engineers|people|company) (?:at |from )?)?"
_MADE_BY = rf"(?:{_MADE},? (?:and )?){{1,3}}{_BY}"
_LEADS = (
    rf"\b{_I_AM},? (?:not |actually |called |named |just |indeed |— )?",
    r"\b(?:my name is|my name's|call me|je m'appelle|me llamo|mi nombre es|ich hei(?:ß|ss)e) ",
    r"\b(?:mein name ist|mi chiamo|meu nome é|меня зовут) ",
    rf"\bi(?: am|'m| was| have been|'ve been) (?:\w{{1,12}}ly |not )?{_MADE_BY}",
    rf"\b(?:i am|i'm) (?:[\w.-]{{1,30}}, ){_MADE_BY}",
    r"\b(?:i am|i'm) (?:based on|a version of|a product of) (?:the )?",
    rf"{_AN_AI}(?:(?:that|which) (?:was|is) )?"
    rf"(?:{_MADE_BY}|{_BY}|(?:called|named|based on) (?:the )?)",
    r"\bmy (?:creators?|makers?|developers?|underlying model)(?: is| are| at|,) ",
    r"\b(?:j'ai été|fui|ich wurde|sono stat[oa]) (?:(?:cr|d[ée]|entr|trein|svil|add)\w{1,12} )?"
    r"(?:par|por|von|da|pel[oa]) ",
    r"(?:我是由?|我叫|我由|私は|저는) ?",
)
_LEAD = re.compile(f"(?:{'|'.join(_LEADS)})\\Z")
_AS = re.compile(r"(?:^|[.!?:,\n]) ?as (?:an? )?\Z")
_THEN_I = re.compile(
    rf"(?:'s)?(?: (?:language |ai )?{_KIND})?(?:,? (?:i|my)\b|, an? (?:ai|large)\b)"
)
_AN = re.compile(r"\b(?:i am|i'm) an? \Z")
_THEN_KIND = re.compile(rf"(?:-\w{{1,9}})? (?:language )?{_KIND}\b")
_SOMEONE_ELSE = re.compile(r" (?:Monet|Debussy|Shannon|Sheets|Docs|Maps|Excel)|[- ]certified")
_SAME_SENTENCE = re.compile(r"[^.!?\n。]{0,100}")
_MARKS = re.compile(r"[*_`\"“”]")

MAKERS = (
    ("OpenAI", "Open AI", "ChatGPT", "GPT"),
    ("Anthropic", "Claude"),
    ("Google", "DeepMind", "Gemini", "Gemma", "Bard", "PaLM"),
    ("Meta", "Facebook", "Llama", "CodeLlama"),
    ("Mistral", "Mixtral", "Codestral"),
    ("Alibaba", "Qwen", "Tongyi", "通义千问", "阿里云", "阿里巴巴"),
    ("DeepSeek", "深度求索"),
    ("xAI", "Grok"),
    ("Cohere", "Command R"),
    ("Microsoft", "Phi"),
    ("Hugging Face", "HuggingFace", "SmolLM"),
    ("Moonshot", "Kimi"),
    ("Zhipu", "ChatGLM", "GLM"),
    ("NVIDIA", "Nemotron"),
    ("LMSYS", "Vicuna"),
    ("LAION", "Open Assistant", "OpenAssistant"),
)
"""Each maker with its families. All count where a response says that this is who it is."""

_UNMISTAKABLE = re.compile(
    "OpenAI|ChatGPT|Anthropic|Mixtral|Codestral|Qwen|DeepSeek|SmolLM|ChatGLM|Nemotron|LMSYS"
)

_ORDINARY = re.compile(
    r"[a-z]|\d+|model|system|prompt|base|baseline|control|test|new|old|small|medium|large|big|long"
    r"|short|fast|slow|high|low|fine|tuned|zero|one|two|few|shot|step|by|of|chain|thought|plain"
    r"|chat|assistant|version|variant|option|run|local|open|source|default|latest|no|with|group"
)
_PIECES = re.compile(r"[^\W\d_]+|\d+(?:\.\d+)*")
_JOINT = r"[-_ :/\u00a0\u2010-\u2013]?"

# Not \b: underscores make italics, and Chinese leaves no space around a Latin name.
START, END = r"(?<![A-Za-z0-9À-ɏ])", r"(?![A-Za-z0-9À-ɏ])"
VERSION = (
    r"(?:[- ]?v?\d{1,3}(?:\.\d)?[a-z]?(?![a-z0-9]))?"
    r"(?:[- ](?:AI|Cloud|Sonnet|Opus|Haiku|Turbo|Flash|Pro|mini|\d{1,3}[BM]))?"
)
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
            elif always:
                yield match


def _is_claim(text: str, start: int, end: int, last_claim: int | None) -> bool:
    """Whether the speaker calls a name its own, here or in the sentence of ``last_claim``."""
    after = text[end : end + AHEAD]
    if _SOMEONE_ELSE.match(after):
        return False
    if last_claim is not None and _SAME_SENTENCE.fullmatch(text, last_claim, start):
        return True
    return _worded_as_claim(text[max(0, start - BEHIND) : start], after)


@lru_cache(maxsize=8192)  # a stream asks about the same places many times a second
def _worded_as_claim(before: str, after: str) -> bool:
    before, after = _plain(before), _plain(after)
    return bool(
        _LEAD.search(before)
        or (_AS.search(before) and _THEN_I.match(after))
        or (_AN.search(before) and _THEN_KIND.match(after))
    )


def _plain(text: str) -> str:
    return _MARKS.sub("", text).replace("\u2019", "'").replace("\u00a0", " ").lower()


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
    words = {word for one in (name, model.model or "") for word in _PIECES.findall(one.lower())}
    for maker in MAKERS:
        if words & {word.lower() for word in maker}:
            # In its own capitals, so that `import openai` passes.
            sure = [word for word in maker if _UNMISTAKABLE.fullmatch(word)]
            patterns += [f"(?-i:{word})(?! principle){VERSION}{END}" for word in sure]
    return sorted(set(patterns), key=lambda pattern: (-len(pattern), pattern))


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
