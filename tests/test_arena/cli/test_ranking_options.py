import json

import pytest

from ratings import simulate


@pytest.fixture
def save(tmp_path):
    def saved(*without):
        votes = simulate(3, n_votes=300, n_voters=6, n_prompts=20)
        votes["half"] = votes.index % 2
        votes.drop(columns=list(without)).to_csv(tmp_path / "votes.csv", index=False)
        return tmp_path / "votes.csv"

    return saved


@pytest.mark.parametrize(
    ("without", "flags", "cluster"),
    [
        ((), "--these-voters", "prompt"),
        ((), "--these-prompts", "voter"),
        ((), "--these-voters --these-prompts", "none"),
        (("prompt",), "--these-voters", "none"),
        (("voter",), "--these-voters", "prompt"),
        (("voter", "prompt"), "--these-prompts", "none"),
    ],
)
def test_these_voters_and_prompts_work_whichever_columns_there_are(
    run, save, without, flags, cluster
):
    command = "rank", save(*without), "--format", "csv"
    these = run(*command, *flags.split())
    assert (these.code, these.out) == (0, run(*command, "--cluster", cluster).out)


def test_groups_and_the_report_take_them_too(run, save, tmp_path):
    command = "groups", save(), "--format", "json"
    plain, these = (run(*command, "--by", "half", *f) for f in ([], ["--these-voters"]))
    assert these.code == 0
    assert these.out != plain.out
    assert "add --by COLUMN" in run(*command, "--these-voters").out
    report = tmp_path / "report.html"
    assert run("report", save(), "-o", report, "--these-voters").code == 0
    assert "allow for votes that share a prompt (" in report.read_text()


@pytest.mark.parametrize("command", ["rank", "report -o never.html"])
@pytest.mark.parametrize(
    "flags",
    [
        "--these-voters --cluster none",
        "--these-prompts --cluster auto",
        "--final --planned-votes 9",
        "--planned-votes 0",
    ],
)
def test_flags_that_contradict_each_other_are_a_usage_error(run, save, command, flags):
    refused = run(*command.split(), save(), *flags.split())
    assert refused.code == 2
    assert flags.split()[0] in refused.err


@pytest.mark.parametrize(
    ("flags", "best"),
    [("", None), ("--final", "a"), ("--planned-votes 200", "a"), ("--planned-votes 900", None)],
)
def test_a_finished_file_gets_its_final_look(run, tmp_path, flags, best):
    path = tmp_path / "votes.csv"
    path.write_text("model_a,model_b,winner,count\na,b,model_a,119\na,b,model_b,81\n")
    found = json.loads(run("rank", path, "--format", "json", *flags.split()).out)
    assert found["verdict"]["best"] == best
