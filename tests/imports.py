"""Import one kind of table, as ``Arena.add_votes`` and ``Arena.add_responses`` do."""

from arena.files.options import ReadOptions
from arena.files.read import TableInput
from arena.importing.run import import_tables


def import_votes(db, votes, options=None, *, simulated=False):
    return import_tables(db, [votes], options, expect="votes", simulated=simulated)


def import_responses(db, responses, models=None, columns=None, encoding=None):
    sources = [responses] if isinstance(responses, TableInput) else responses
    options = ReadOptions(columns or {}, encoding=encoding)
    return import_tables(db, sources, options, models, expect="responses")
