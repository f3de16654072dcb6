"""``python -m arena``, which is the ``arena`` command."""

from arena.cli import main

main()
