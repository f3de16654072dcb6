"""Columns of text as pandas' categories, made in Arrow: pandas' own way costs a millisecond."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def sorted_categories(texts: pa.Array, positions: NDArray[np.intp]) -> pd.Categorical:
    """The text at each of these positions. Equal texts are one category, and a null is missing."""
    codes = pc.rank(texts, tiebreaker="dense").to_numpy().astype(np.int32) - 1
    examples = np.empty(codes.max(initial=-1) + 1, np.intp)
    examples[codes] = np.arange(len(codes))
    categories = pd.Index(texts.take(examples).drop_null(), dtype="str")
    codes[codes == len(categories)] = -1  # nulls rank last
    # An index that knows it is sorted checks that it is unique without hashing every name.
    _ = categories.is_monotonic_increasing
    return pd.Categorical.from_codes(codes.take(positions), categories=categories)
