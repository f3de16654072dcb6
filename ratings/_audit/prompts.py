"""Checks of the prompt mix, and of whether every model met the same prompts.

Coverage is flagged if, beyond chance, a model met under 70% of the prompts that even dealing would
give it, or over 20% of its votes are off the mix of categories. It is also flagged if most of a
model's votes are on one or two prompts, which holds up a verdict too.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import chdtrc

from ratings._audit.context import AuditContext
from ratings._audit.finding import MIN_VOTES, Finding, checked, needs_columns, too_few, unchecked
from ratings._data.columns import factorise
from ratings._errors import RatingsError
from ratings._inference.covariance import MIN_MODEL_VOTES
from ratings._note import Note
from ratings._scale import Bools, Floats, Ints
from ratings._sequential.cluster_support import cluster_supports
from ratings._text import MISSING, OTHER, counted, listed

_NOT_OF_PROMPTS = re.compile(
    r".*_[ab]|winner|voter(_.*)?|prompt|time.*|seconds.*|count|source|mode|llm_judge|simulated"
    r"|anony|comments?|(.*_)?(id|ip|email|text)"
)
_NEEDS = needs_columns("This check needs a prompt or a category column.", "prompt", "category")
_MOST_VALUES, _LONGEST_VALUE = 50, 80
_FEW_PROMPTS = 20  # by effective number
_DOMINANT = 0.75  # of the votes, in one category
_MIN_COVERAGE = 0.7  # of the prompts that random assignment would have given a model
_SKEW = 0.2  # of a model's votes would have to change category


def prompt_mix(context: AuditContext) -> Finding:
    name, count, prompt = "prompt mix", context.votes.count, _prompts(context)
    tables = [_mix(context, *attribute) for attribute in _attributes(context)]
    if not tables and prompt.max() < 0:
        return unchecked(name, _NEEDS)
    if count.sum() < MIN_VOTES:
        return too_few(name)
    sentences, flagged, number, effective = [], False, 0, 0.0
    if prompt.max() >= 0:
        sizes = np.bincount(prompt + 1, count)[1:]
        number, effective = int(np.count_nonzero(sizes)), sizes.sum() ** 2 / (sizes @ sizes)
        flagged = effective < _FEW_PROMPTS and sizes.sum() > 2 * number
        sentences.append(
            f"The votes cover {counted(number, 'prompt')}, which weigh as much as {effective:,.0f} "
            f"used evenly; the busiest has {sizes.max() / count.sum():.1%} of the votes."
        )
    # Pooled and missing values are many kinds, so their share says nothing of the mix.
    tops = [table.iloc[0] for table in tables if table["value"].iloc[0] not in (OTHER, MISSING)]
    for top in tops[:3]:
        flagged |= top["attribute"] == "category" and top["share"] > _DOMINANT
        sentences.append(
            f"The commonest {top['attribute']} is {top['value']}, with {top['share']:.0%} of the "
            "votes."
        )
    if flagged:
        sentences.append("The ranking speaks for a narrow set of prompts.")
    evidence = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    said = " ".join(sentences) or "No named category stands out."
    note = Note(said, code="prompt_mix", prompts=number, effective_prompts=effective)
    return checked(name, flagged, note, evidence)


def prompt_coverage(context: AuditContext) -> Finding:
    name, prompt = "prompt coverage", _prompts(context)
    category = (
        factorise(context.frame["category"])[0] if "category" in context.frame else prompt[:0]
    )
    by_category = 0 < category.max(initial=-1) < _MOST_VALUES
    if prompt.max() < 0 and not by_category:
        return unchecked(name, _NEEDS)
    if context.votes.count.sum() < MIN_VOTES:
        return too_few(name)
    parts = [_prompts_met(context, prompt)] if prompt.max() >= 0 else []
    parts += [_skew(context, category)] if by_category else []
    uneven = np.any([part.pop("uneven") for part in parts], axis=0)
    table = pd.concat([pd.DataFrame({"model": context.votes.models}), *parts], axis=1)
    dominated, sentences = _on_few_prompts(context, prompt), []
    if prompt.max() >= 0:
        table["busiest_prompt_share"] = _busiest_share(context, prompt)
    if dominated.any():
        sentences.append(
            f"Most votes on {listed(table['model'][dominated])} come from one or two prompts, "
            "too few to speak for prompts in general."
        )
    if uneven.any():
        sentences.append(
            f"{listed(table['model'][uneven])} met a narrower or different set of prompts than "
            "even dealing would give, so part of a gap may come from the prompts."
        )
    flagged = uneven | dominated
    note = Note(
        " ".join(sentences)
        or "No model met a much narrower or different set of prompts than the rest.",
        code="prompt_coverage",
        uneven_models=table["model"][uneven],
        dominated_models=table["model"][dominated],
    )
    table = table.iloc[np.argsort(~flagged, kind="stable")].reset_index(drop=True)
    return checked(name, flagged.any(), note, table)


def _on_few_prompts(context: AuditContext, prompt: Ints) -> Bools:
    """The models whose votes come mostly from one or two prompts, by the verdict's rule."""
    votes = replace(context.votes, clusters={"prompt": prompt})
    enough = votes.by_model(votes.count) >= MIN_MODEL_VOTES
    supports = cluster_supports(votes)
    return enough & supports[0].dominated if supports else np.zeros_like(enough)


def _busiest_share(context: AuditContext, prompt: Ints) -> Floats:
    """The share of each model's votes that are on its busiest prompt."""
    votes = context.votes
    cells = np.concatenate([votes.a, votes.b]), np.tile(np.maximum(prompt, 0), 2)
    sizes = sparse.csr_array((np.tile(votes.count * (prompt >= 0), 2), cells))
    return np.asarray(sizes.max(axis=1).toarray().ravel() / votes.by_model(votes.count))


def _prompts(context: AuditContext) -> Ints:
    return context.votes.clusters.get("prompt", np.full(len(context.frame), -1))


def _attributes(context: AuditContext) -> list[tuple[str, Ints, list[str]]]:
    """The prompt attributes: ``category``, and few-valued columns constant within prompts."""
    found, prompt = [], _prompts(context)
    voter = context.votes.clusters.get("voter", prompt[:0])
    for name, cells in context.frame.items():
        if _NOT_OF_PROMPTS.fullmatch(str(name)):
            continue
        try:
            codes, distinct = factorise(cells)
        except RatingsError:
            continue
        if not 0 < len(distinct) <= _MOST_VALUES:
            continue
        labels = [*map(str, distinct), MISSING]
        if max(map(len, labels)) > _LONGEST_VALUE:
            continue
        of_voters = (
            voter.max(initial=0) > 0 and len(distinct) > 1 and _constant_within(codes, voter)
        )
        if not of_voters and (
            name == "category"
            or (
                _constant_within(codes, prompt)
                and 1 < len(distinct) <= len(pd.unique(prompt[codes >= 0])) / 2
            )
        ):
            found.append((str(name), codes, labels))
    return sorted(found, key=lambda attribute: attribute[0] != "category")


def _constant_within(values: Ints, owner: Ints) -> bool:
    """Whether ``values`` is constant within each ``owner``."""
    known = (owner >= 0) & (values >= 0)
    last = np.zeros(owner.max() + 1, values.dtype)
    last[owner[known]] = values[known]
    return bool(known.any() and (last[owner[known]] == values[known]).all())


def _mix(context: AuditContext, name: str, codes: Ints, labels: list[str]) -> pd.DataFrame:
    votes = np.bincount(codes % len(labels), context.votes.count, len(labels)).astype(int)
    table = pd.DataFrame(
        {"attribute": name, "value": labels, "votes": votes, "share": votes / votes.sum()}
    )
    return table[votes > 0].sort_values("votes", ascending=False, kind="stable")


def _prompts_met(context: AuditContext, prompt: Ints) -> pd.DataFrame:
    """How many prompts each model met, and how many random assignment would give it."""
    votes, size = context.votes.take(prompt >= 0), len(context.votes.models)
    prompt = prompt[prompt >= 0]
    model = np.concatenate([votes.a, votes.b])
    met = np.bincount(pd.unique(np.tile(prompt, 2) * size + model) % size, minlength=size)
    share = np.bincount(model, minlength=size) / len(prompt)  # a row is one draw, at any count
    battles, prompts = np.unique(np.bincount(prompt), return_counts=True)
    missed = (1 - share[:, None]) ** battles
    expected, variance = (1 - missed) @ prompts, (missed * (1 - missed)) @ prompts
    uneven = met < np.minimum(_MIN_COVERAGE * expected, expected - 4 * np.sqrt(variance))
    return pd.DataFrame(
        {"prompts_met": met, "if_dealt_evenly": np.rint(expected).astype(int), "uneven": uneven}
    )


def _skew(context: AuditContext, category: Ints) -> pd.DataFrame:
    """The total variation distance from each model's mix of categories to the overall mix."""
    votes, size = context.votes, len(context.votes.models)
    category = pd.factorize(category)[0]
    kinds = category.max() + 1
    cells = np.concatenate([votes.a, votes.b]) * kinds + np.tile(category, 2)
    seen = np.bincount(cells, np.tile(votes.count, 2), size * kinds).reshape(size, kinds)
    totals = seen.sum(axis=1)
    expected = np.outer(totals, seen.sum(axis=0)) / seen.sum()
    skew = np.abs(seen - expected).sum(axis=1) / (2 * totals)
    p_values = chdtrc(kinds - 1, ((seen - expected) ** 2 / expected).sum(axis=1))
    uneven = (skew > _SKEW) & (p_values < (1 - context.level) / size)
    return pd.DataFrame({"off_mix_share": skew, "uneven": uneven})
