"""Measurements, each run as ``python -m benchmarks.NAME``.

Some read public data from ``../shared/data``, beside the clone. docs/benchmarks.md says where each
set comes from. These are the files, by folder:

- ``chatbot_arena``: ``counts_2024-08-14.csv``, leaderbot's counts with a row for each pair, as
  ``model_a``, ``model_b``, ``wins_a``, ``wins_b``, ``ties`` and ``both_bad``.
- ``llmfao``: ``crowd-comparisons.csv``, ``prompts.jsonl`` and ``results.jsonl``.
- ``arena_hard``: ``question.jsonl``, ``gpt-3.5-turbo-0125.jsonl`` and ``gpt-4-0613.jsonl``.
- ``mt_bench``: ``question.jsonl`` and ``reference_answer_gpt-4.jsonl``.
- ``vicuna80``: ``question.jsonl`` and the five ``answer_MODEL.jsonl``.
- ``autoarena``: ``gpt-4-0314.csv``, ``vicuna-13b.csv`` and ``vicuna-33b.csv``.
- ``kaggle_lmsys``: AutoArena's ``train_subset.csv``.
- ``pandalm``: ``testset-v1.json``, and ``votes.csv``.
- ``crowdrag25``: ``votes.csv.gz``, with responses grouped into six models by author and style, and
  the criterion in ``metric``.

The last two files of votes are reshaped from their sources to a row for each person's or judge's
vote, with ``item``, ``prompt_id``, ``model_a``, ``model_b``, ``winner``, and ``voter`` or
``llm_judge``. The R packages' data, for ``small_teams --panels``, is likewise reshaped to a votes
file. The published count of prompts includes a few short image and speech prompts, from
linzhiqiu/t2v_metrics and kha84/tts-comparison on GitHub, in the ``prompt`` column of any folder's
``responses.csv``.
"""

import os

# It may name a real arena, which must not get made-up votes.
os.environ.pop("ARENA_DATABASE_URL", None)
