import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.render.markdown import Renderer

render = Renderer()


class Parsed(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.text, self.tags, self.attributes = "", [], {}
        self.feed(str(render(source)))

    def handle_data(self, data):
        self.text += data

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= dict(attrs)


@pytest.mark.parametrize(
    "text",
    [
        "use List<String> then <stop>",
        "<html><style>body { display: none }</style><script>alert(1)</script></html>",
        "${1+1} and {{x}}",
        "costs $5 or $10",
        "between $5-$10, or US$3 and A$4",
        "cp $HOME/$USER ${A}${B} $(pwd)/$(date)",
        "2*3*4 and x**2 + y**2",
        "define __init__ first",
        r"open \\server\share or match \d+\.\d+",
        "write &amp; or &nbsp;",
        "[1]: https://example.com/source",
        "<!-- a comment -->",
        "[click](javascript:alert(1))",
        r"$$\href{javascript:alert(1)}{x}$$",
        r"$$\frac{1}{$$",
    ],
)
def test_text_is_shown_as_written(text):
    parsed = Parsed(text)
    assert parsed.text.strip() == text
    assert parsed.tags == ["p"]


def test_both_spellings_of_maths_are_the_same_maths():
    assert render(r"\[x^2\]") == render("$$x^2$$")
    assert render(r"so \(x^2\).") == render("so $x^2$.")
    assert "msup" in Parsed(r"\[x^2\] beside $$x^2$$").tags


def test_display_maths_is_not_read_as_a_list_or_heading():
    parsed = Parsed("Thus:\n$$\na\n- b\n=\n50% c\n$$\nDone.")
    assert not {"ul", "h3"} & set(parsed.tags)
    assert "50%c" in parsed.text
    assert "Done." in parsed.text


def test_markup_inside_maths_stays_text():
    parsed = Parsed(r"$$\text{<img src=x onerror=alert(1)>} \color{white} y$$")
    assert "img" not in parsed.tags
    assert "<img" in parsed.text
    assert "mathcolor" not in parsed.attributes


def test_an_image_is_a_link_and_is_never_fetched():
    parsed = Parsed("![a cat](https://example.com/cat.png)")
    assert parsed.tags == ["p", "a"]
    assert "a cat" in parsed.text


def test_code_is_highlighted_and_unchanged():
    code = 'def f(x):\n    return "<b>" if x < 1 else "$a$"\n'
    assert code in Parsed(f"```python\n{code}```").text
    assert '<span class="tok-k">def</span>' in render(f"```python\n{code}```")
    assert code in Parsed(f"```no-such-language\n{code}").text


def test_a_table_is_a_table_unless_cells_would_be_lost():
    assert Parsed("Look:\n| a | b |\n|---|---|\n| 1 | 2 |").tags.count("td") == 2
    assert "third" in Parsed("| a | b |\n|---|---|\n| 1 | 2 | third |").text


def test_each_block_finds_its_own_direction():
    assert render("שלום\n\n- مرحبا").count('dir="auto"') >= 2


def test_a_list_keeps_the_numbers_that_were_written():
    assert Parsed("1. a\n5. b").attributes["value"] == "5"


@pytest.mark.parametrize("text", ["", " \n\t"])
def test_an_empty_response_is_visibly_empty(text):
    assert Parsed(text).text == "(empty response)"


def test_deep_nesting_loses_nothing():
    assert "bottom" in Parsed("> " * 200 + "bottom").text


PIECES = [*"*_`$|>#-[]{}<\\\n ", "\n\n", "```", "$$", "\\(", "\\)", "---", "<b>", "W", "W", "W"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_mix_of_marks_loses_a_letter_or_makes_a_tag(text):
    parsed = Parsed(text)
    assert len(re.findall("W", parsed.text)) == text.count("W")
    assert "b" not in parsed.tags


def test_a_growing_text_renders_as_it_will_when_whole():
    text = "One **bold**.\n\n```py\nx = 1\n\ny = '<b>'\n```\n\n- a\n\n  b\n\n$$\nx\n$$\n\nEnd"
    renderer = Renderer()
    assert renderer.render_partial(text) == renderer(text)
    assert renderer.render_partial("") == ""
