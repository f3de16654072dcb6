import pytest

from arena.domain import Reply
from arena.llm.reasoning import ReasoningSplitter


def replies(text):
    """What comes of the text letter by letter, and cut in two at every place."""
    for chunks in [list(text), *([text[:at], text[at:]] for at in range(len(text)))]:
        reply, shown = Reply(), []
        splitter = ReasoningSplitter(reply)
        for chunk in chunks:
            splitter.feed(chunk)
            shown.append(reply.text)
        splitter.flush(complete=True)
        yield reply, shown


@pytest.mark.parametrize(
    ("text", "answer", "reasoning"),
    [
        ("<thinking>x</thinking>Hi", "Hi", "x"),
        ("\n <think>a < b</think>\n\nHi", "Hi", "a < b"),
        ("<think>a</think><think>b</think>Hi", "Hi", "ab"),
        ("</think>Hi", "Hi", ""),
        ("<think></think>End with</think>.", "End with</think>.", ""),
        ("<think>never ends</thi", "", "never ends</thi"),
    ],
)
def test_opened_reasoning_never_shows(text, answer, reasoning):
    for reply, shown in replies(text):
        assert (reply.text, reply.reasoning, reply.unopened) == (answer, reasoning, False)
        assert all(map(answer.startswith, shown))


@pytest.mark.parametrize(
    "text", ["x</think>Hi", "So.\n</think>\n\nHi", "Yes. </thinking> Hi", "say hi </think>\nHi"]
)
def test_unopened_reasoning_is_taken_back(text):
    for reply, shown in replies(text):
        assert (reply.text, reply.unopened) == ("Hi", True)
        assert reply.reasoning == text.partition("<")[0]
        assert "<" not in "".join(shown)


@pytest.mark.parametrize(
    "text",
    [
        "use List<String> then <stop>",
        "Models write <think> first.",
        "Wrap it as <think>so</think> and go on.",
        "Split at `</think>` first.",
        "```python\ntext.split('</think>')\n```",
        "It ends with </think> as a rule.",
        'Look for "</think>".',
        "The tag is </think>",
        "<thinker> is a tag, and 1 <",
    ],
)
def test_a_tag_that_is_only_mentioned_stays(text):
    for reply, shown in replies(text):
        assert (reply.text, reply.reasoning) == (text, "")
        assert all(map(text.startswith, shown))
