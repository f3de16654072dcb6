"""``find_camps``: test for camps, place the voters, and rate the models within each camp.

The test leaves ties out. Each camp after the second must improve the fit by half as much as all
before it (a share tuned on one real study), and by twice the BIC's penalty. A study is called too
small if it would usually miss 30% of voters moving two models by about 200 points each.

Voters sorted by their own luck would seem to differ, so each eighth of the votes is placed by its
voters' other votes. The boards' intervals take that placing as given. Attributes are tested by
shuffling voters, with Holm's correction.
"""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from ratings._camps import conclusion
from ratings._camps.attributes import attribute_table, camp_attributes
from ratings._camps.mixture import Mixture, fit_mixture, one_camp, refine
from ratings._camps.preferences import most_divisive, preference_table, preferences
from ratings._camps.residuals import VoterResiduals, voter_residuals
from ratings._camps.result import Camps
from ratings._camps.smooth_tastes import camps_test, smooth_tastes
from ratings._data.columns import by_llm_judge, check_frame, factorise
from ratings._data.encode import TIE, Votes
from ratings._data.options import bounded, check_inference
from ratings._groups.compare import prompt_notes
from ratings._groups.grouped_votes import GroupedVotes, encode_for_groups
from ratings._note import Note
from ratings._scale import Ints
from ratings._text import counted

MAX_CAMPS = 6
MIN_TESTED = 10  # voters
MOST_MODELS = 50
_MOST_SINGLE_VOTES = 2_000_000  # that rows of counts are written out to
_TEST_VOTES, _TEST_VOTES_EACH, _TEST_CELLS = 50_000, 200, 30_000  # cells are voters times models
_FOLDS = 8


def find_camps(
    votes: pd.DataFrame,
    *,
    n_camps: int | None = None,
    min_voters: int = 5,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    rng: int | np.random.Generator | None = 0,
) -> Camps:
    """Find groups of voters who want different things, from their votes alone.

    Args:
        votes: As for ``bradley_terry``, with ``voter``. Further columns that describe voters are
            tested against the camps. An LLM judge is no voter, so its votes are left out.
        n_camps: How many camps to fit, whatever the evidence. By default, as many as it supports.
        min_voters: The fewest voters in any camp, or in any group of an attribute.
        confidence_level: For the tests and the intervals.
        n_resamples: Resamples in each board's bootstrap; 0 gives boards without intervals.
        rng: A seed or a generator.

    Raises:
        RatingsError: The votes or an option cannot be used.
    """
    check_frame(votes)
    inference = check_inference(votes, "auto", True, confidence_level, n_resamples, rng)
    if n_camps is not None:
        bounded("n_camps", n_camps, 1, MAX_CAMPS, whole=True)
    # The tests choose their own number of draws, so any number of resamples will do.
    everyone = encode_for_groups(votes, replace(inference, n_resamples=10**9), min_voters)
    everyone = _without_judges(replace(everyone, inference=inference))
    grouped, voters = _known_voters(everyone)
    least = max(MIN_TESTED, 2 * min_voters)
    sample = _test_sample(grouped.votes, inference.rng) if len(voters) >= least else None
    if sample is None or _repeat_voters(sample[0]) < least:
        return _undivided(everyone, voters, conclusion.too_few_voters(least))
    tested, chosen, kept = voter_residuals(sample[0], sample[2]), sample[1], sample[2]
    null = smooth_tastes(tested)
    p_value, powerful = camps_test(null, grouped.alpha, inference.rng)
    evident, varied = p_value <= grouped.alpha, null.p_varied <= grouped.alpha
    mixture = _mixture(tested, n_camps or (None if evident else 1), min_voters, inference.rng)
    size, camps = mixture.shares.size, None
    if size > 1:
        camps = _divided(grouped, voters, voter_residuals(grouped.votes, kept), mixture, p_value)
    said = conclusion.no_camps(p_value, varied=varied, powerful=powerful)
    if evident:
        said = camps.conclusion if camps else conclusion.camps_not_shown(p_value, size, min_voters)
    camps = camps or _undivided(everyone, voters, said)
    membership = camps.membership.to_numpy()[chosen].T
    divisive = most_divisive(tested, grouped.alpha, min_voters) if varied or evident else None
    return replace(
        camps,
        p_value=p_value,
        preferences=preferences(
            tested, membership, null.prompt_variance, grouped.alpha, min_voters, inference.rng
        ),
        divisive=divisive,
        conclusion=conclusion.with_divisive(said, divisive),
        notes=list(dict.fromkeys([*grouped.notes, *camps.notes, *_notes(tested, camps)])),
    )


def _without_judges(grouped: GroupedVotes) -> GroupedVotes:
    """People's votes. If there are none, the judges' stay for the one board, under no voter."""
    votes = grouped.votes
    if not (judged := by_llm_judge(grouped.frame)[votes.row]).any():
        return grouped
    number = int(votes.count[judged].sum())
    sentence = f"Camps leave out {counted(number, 'vote')} by an LLM judge."
    note = Note(sentence, code="llm_votes_not_in_camps", votes=number)
    return replace(grouped if judged.all() else grouped.take(~judged), notes=(*grouped.notes, note))


def _known_voters(grouped: GroupedVotes) -> tuple[GroupedVotes, "pd.Index[str]"]:
    """The votes that name a voter, a row for each, with voters numbered as in the index."""
    votes = grouped.votes
    known = (grouped.ids("voter") >= 0) & ~by_llm_judge(grouped.frame)[votes.row]
    count, notes = (votes.count * known).astype(np.int64), list(grouped.notes)
    if not known.any():
        return grouped, pd.Index([], name="voter", dtype=str)
    if unknown := int(votes.count[~known].sum()):
        sentence = f"Camps leave out {counted(unknown, 'vote')} with no voter."
        notes.append(Note(sentence, code="votes_without_voter", votes=unknown))
    if count.sum() > (most := max(_MOST_SINGLE_VOTES, len(count))):
        count = grouped.inference.rng.binomial(count, most / count.sum())
        sentence = f"Camps rest on a random {counted(count.sum(), 'vote')}."
        notes.append(Note(sentence, code="camps_from_some_votes", votes=count.sum()))
    votes, codes = _renumbered(votes.take(np.repeat(np.arange(len(count)), count)))
    votes = replace(votes, count=np.ones(len(votes.row)))
    names = factorise(grouped.frame["voter"])[1][codes].rename("voter")
    return replace(grouped, votes=votes, notes=tuple(notes)), names


def _renumbered(votes: Votes) -> tuple[Votes, Ints]:
    """The votes with their voters numbered from 0, and each one's former number."""
    voter, former = pd.factorize(votes.clusters["voter"])
    return replace(votes, clusters={**votes.clusters, "voter": voter}), former


def _repeat_voters(votes: Votes) -> int:
    return int(np.count_nonzero(np.bincount(votes.clusters["voter"], votes.outcome < TIE) > 1))


def _test_sample(votes: Votes, rng: np.random.Generator) -> tuple[Votes, Ints, Ints]:
    """As many votes as can be simulated quickly, their voters, and the models to compare on.

    The busiest voters and models come first, as they say the most.
    """
    voter = votes.clusters["voter"]
    kept = np.argsort(-np.bincount(np.append(votes.a, votes.b)), kind="stable")[:MOST_MODELS]
    cast = np.bincount(voter)
    # A permutation, as the draws themselves may have made simulated voters with the same seed.
    order = np.lexsort((rng.random(len(cast)).argsort(), -cast))[: _TEST_CELLS // len(kept)]
    each = np.minimum(cast, max(_TEST_VOTES_EACH, _TEST_VOTES // len(cast)))
    order = order[each[order].cumsum() <= _TEST_VOTES]
    chance = np.zeros(len(cast))
    chance[order] = each[order] / cast[order]
    return *_renumbered(votes.take(rng.random(len(voter)) < chance[voter])), kept


def _mixture(
    found: VoterResiduals, n_camps: int | None, min_voters: int, rng: np.random.Generator
) -> Mixture:
    """The fit with ``n_camps``; or else with two, and each further one that fits far better."""
    score, information = found.score()[None], found.information()
    one = one_camp(score, information)

    def fit(size: int) -> Mixture:
        copies, variance = np.repeat(score, 5, axis=0), np.repeat(one.variance, 5)
        return fit_mixture(copies, information, variance, size, 60, rng).best()

    if n_camps:
        return one if n_camps == 1 else fit(n_camps)
    best, penalty = fit(2), len(found.kept) * math.log(found.n_voters)
    for size in range(3, MAX_CAMPS + 1):
        more = fit(size)
        gain = float(more.likelihood[0] - best.likelihood[0])
        so_far = float(best.likelihood[0] - one.likelihood[0])
        # With many voters any flaw in the model pays the penalty, so the gain must also be large.
        if gain < max(penalty, so_far / 2) or _smallest(more) < min_voters:
            break
        best = more
    return best


def _smallest(mixture: Mixture) -> int:
    """The voters of the smallest camp: those likeliest to be in it, or those expected if fewer."""
    membership = mixture.membership[0]
    placed = np.bincount(membership.argmax(axis=0), minlength=len(membership))
    return round(float(min(placed.min(), membership.sum(axis=1).min())))


def _undivided(grouped: GroupedVotes, voters: "pd.Index[str]", said: Note) -> Camps:
    shares = pd.Series(1.0, _names(1), name="share")
    return Camps(
        p_value=math.nan,
        shares=shares,
        boards={shares.index[0]: grouped.board(1)},
        membership=pd.DataFrame(1.0, voters, shares.index),
        attributes=attribute_table({}),
        preferences=preference_table([]),
        divisive=None,
        conclusion=said,
        notes=list(grouped.notes),
    )


def _divided(
    grouped: GroupedVotes,
    voters: "pd.Index[str]",
    found: VoterResiduals,
    start: Mixture,
    p_value: float,
) -> Camps | None:
    """The camps among all the voters, or None if one is too small to show."""
    begin = start.tastes, start.shares, start.variance
    mixture = refine(found.score()[None], found.information(), *begin, steps=20).best()
    names, camp = _names(mixture.shares.size), _camp_of_each_vote(grouped, found, mixture)
    parts = {name: grouped.take(camp == number) for number, name in enumerate(names)}
    fewest = min(_smallest(mixture), *(part.distinct("voter") for part in parts.values()))
    if fewest < grouped.min_voters:
        return None
    membership = pd.DataFrame(mixture.membership[0].T, voters, names)
    shares = membership.mean().rename("share")
    boards = {name: part.board(len(names)) for name, part in parts.items()}
    attributes = camp_attributes(grouped, membership.to_numpy(), list(names))
    linked = attributes.index[attributes["p_adjusted"] <= grouped.alpha].tolist()
    said = conclusion.camps_found(p_value, shares, boards, linked, grouped.alpha)
    notes = prompt_notes(grouped, "camp", camp, len(names))
    no_pairs = preference_table([])
    return Camps(p_value, shares, boards, membership, attributes, no_pairs, None, said, notes)


def _camp_of_each_vote(grouped: GroupedVotes, found: VoterResiduals, mixture: Mixture) -> Ints:
    """Place each vote by its voter's other votes, so that luck cannot drive the boards apart."""
    voter = grouped.ids("voter")
    fold, camp = grouped.inference.rng.integers(_FOLDS, size=len(voter)), np.empty_like(voter)
    start = mixture.tastes, mixture.shares, mixture.variance
    for number in range(_FOLDS):
        others = fold[found.rows] != number
        fitted = refine(found.score(others)[None], found.information(others), *start, steps=3)
        camp[fold == number] = fitted.membership[0].argmax(axis=0)[voter[fold == number]]
    return camp


def _names(n_camps: int) -> "pd.Index[str]":
    return pd.Index([f"Camp {number + 1}" for number in range(n_camps)], name="camp")


def _notes(tested: VoterResiduals, camps: Camps) -> list[Note]:
    notes = []
    if len(camps.shares) > 1:
        sentence = (
            "Each vote counts for the camp that its voter's other votes point to. Some voters are "
            "misplaced, so the camps' ratings tend to understate their differences."
        )
        notes.append(Note(sentence, code="camp_boards_held_out"))
        sentence = (
            "Camps need not be sharply apart: they may be the ends of one range of taste, with "
            "many voters between."
        )
        notes.append(Note(sentence, code="camps_may_be_a_range"))
    if len(camps.shares) > 2:
        sentence = "The test asks only whether there are camps. Their number is a rough guess."
        notes.append(Note(sentence, code="number_of_camps_untested"))
    if tested.n_voters < len(camps.membership):
        sentence = (
            f"The test for camps, and the shares who prefer each model, rest on the "
            f"{tested.n_voters:,} busiest of {len(camps.membership):,} voters."
        )
        notes.append(Note(sentence, code="camps_from_busiest_voters", voters=tested.n_voters))
    if len(tested.kept) < len(tested.strength):
        sentence = f"Voters are compared on the {MOST_MODELS} models with the most votes."
        notes.append(Note(sentence, code="camps_from_some_models", models=MOST_MODELS))
    return notes
