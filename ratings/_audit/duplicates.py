"""Exact and near-duplicate prompts, found by MinHash.

Two prompts are near-duplicates if they share 70% of their words and word pairs. The search is
approximate and can miss a pair. It compares words, not meaning.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ratings._audit.context import AuditContext
from ratings._audit.finding import Finding, checked, unchecked
from ratings._data.columns import factorise
from ratings._note import Note
from ratings._scale import Ints
from ratings._text import counted

_NAME = "duplicate prompts"
_SIMILAR = 0.7  # Jaccard similarity of the sets of words and pairs of words
_TOLERATED = 0.1
_BANDS, _HASHES = 12, 3
_BATCH = 20_000
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # scripts in which each sign is a word here
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|[^\s.,!?]")
_PROSE = re.compile(rf"\S\s+\S+\s+\S|[{_UNSPACED}]{{5}}")


def duplicate_prompts(context: AuditContext, prompts: Mapping[Any, str] | None) -> Finding:
    table = _texts(context, prompts)
    if len(table) < 2:
        return unchecked(
            _NAME,
            Note("This check needs the text of at least two prompts.", code="needs_prompt_texts"),
        )
    exact, texts = pd.factorize(
        np.array([" ".join(t.casefold().split()) for t in table["text"]], "O")
    )
    table["group"] = _similar_groups(list(texts))[exact]
    repeats, copies = len(table) - table["group"].nunique(), len(table) - len(texts)
    of = counted(len(table), "prompt")
    if not repeats:
        note = Note(f"None of {of} repeats another.", code="no_duplicates", prompts=len(table))
        return checked(_NAME, False, note, pd.DataFrame())
    table = table[table["group"].duplicated(keep=False)]
    groups = table.groupby("group")
    first, second = (groups.nth(place).set_index("group")[["prompt", "text"]] for place in (0, 1))
    evidence = first.join(second.add_prefix("similar_"))
    evidence = evidence.assign(prompts=groups.size(), votes=groups["votes"].sum())
    sentence = (
        f"{repeats:,} of {of} repeat{'s' if repeats == 1 else ''} another: {copies:,} exactly and "
        f"{repeats - copies:,} nearly. Prompts with a twin hold "
        f"{table['votes'].sum() / context.votes.count.sum():.0%} of the votes."
    )
    if flagged := repeats >= _TOLERATED * len(exact):
        sentence += " They count as separate prompts, so the intervals may be too narrow."
    evidence = evidence.sort_values("votes", ascending=False, kind="stable", ignore_index=True)
    note = Note(
        sentence, code="duplicate_prompts", prompts=len(exact), exact=copies, near=repeats - copies
    )
    return checked(_NAME, flagged, note, evidence)


def _texts(context: AuditContext, prompts: Mapping[Any, str] | None) -> pd.DataFrame:
    """The prompts whose text is known, with their votes."""
    if "prompt" not in context.frame:
        return pd.DataFrame()
    codes, distinct = factorise(context.frame["prompt"])
    ids = distinct.tolist()
    if prompts is not None:
        known = {str(label): text for label, text in prompts.items()}
        texts = [known.get(str(label)) for label in ids]
    elif np.mean([bool(_PROSE.search(str(label))) for label in ids[:1000]] or [False]) >= 0.5:
        texts = ids
    else:
        return pd.DataFrame()
    votes = np.bincount(codes + 1, context.votes.count, len(ids) + 1)[1:].astype(int)
    table = pd.DataFrame({"prompt": ids, "text": texts, "votes": votes})
    return table.loc[np.array([isinstance(t, str) and bool(t.strip()) for t in texts], bool)].copy()


def _similar_groups(texts: Sequence[str]) -> Ints:
    """A label that similar texts share. MinHash (Broder, 1997) proposes pairs; each is checked."""
    shingles, size = _shingles(texts), len(texts)
    sizes = np.diff(shingles.indptr)
    pairs = _candidates(shingles)
    similar = np.zeros(len(pairs), bool)
    for start in range(0, len(pairs), _BATCH):
        a, b = np.divmod(pairs[start : start + _BATCH], size)
        shared = shingles[a].multiply(shingles[b]).sum(axis=1)
        similar[start : start + _BATCH] = shared >= _SIMILAR * (sizes[a] + sizes[b] - shared)
    links = np.ones(similar.sum()), np.divmod(pairs[similar], size)
    graph = sparse.csr_array(links, shape=(size, size))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def _shingles(texts: Sequence[str]) -> "sparse.csr_array[np.bool_]":
    """Which shingles (words, and pairs of neighbouring words) each text holds."""
    hashes = []
    lengths: list[int] = []
    for start in range(0, len(texts), _BATCH):
        words = [_WORD.findall(text) or [text] for text in texts[start : start + _BATCH]]
        hashes.append(pd.util.hash_array(np.fromiter(chain.from_iterable(words), object)))
        lengths += map(len, words)
    word, vocabulary = pd.factorize(np.concatenate(hashes))
    text = np.repeat(np.arange(len(texts)), lengths)
    inside = text[1:] == text[:-1]
    pair = pd.factorize((word[:-1] * len(vocabulary) + word[1:])[inside])[0] + len(vocabulary)
    places = np.concatenate([text, text[1:][inside]]), np.concatenate([word, pair])
    return sparse.csr_array((np.ones(len(places[0]), bool), places))


def _candidates(shingles: "sparse.csr_array[np.bool_]") -> Ints:
    """Candidate pairs by locality-sensitive hashing: those that agree on a band of hashes.

    Only neighbours in sorted order pair up, so the work stays linear.
    """
    size, width = shingles.shape
    random, bands = np.random.default_rng(0), np.zeros((_BANDS, size), np.uint64)
    for band in bands:
        for _ in range(_HASHES):
            hashed = random.integers(2**32, size=width, dtype=np.uint32)[shingles.indices]
            band *= np.uint64(0x9E3779B97F4A7C15)
            band += np.minimum.reduceat(hashed, shingles.indptr[:-1])
    pairs = []
    for number, band in enumerate(bands):
        order = np.lexsort((bands[number - 2], bands[number - 1], band))
        same = band[order[1:]] == band[order[:-1]]
        a, b = order[:-1][same], order[1:][same]
        pairs.append(np.minimum(a, b) * size + np.maximum(a, b))
    return np.asarray(pd.unique(np.concatenate(pairs)))
