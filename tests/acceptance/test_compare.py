import shutil

import pytest

from tests.support.cli import document, fairsweep
from tests.support.reading_runs import nightly, void
from tests.support.scored_runs import scored_run


def test_a_baseline_gates_a_later_run_after_its_own_run_is_gone(tmp_path):
    before = scored_run(tmp_path / "before", {"a": [1] * 12})
    after = scored_run(tmp_path / "after", {"a": [0] * 8 + [1] * 4})
    saved = fairsweep("baseline", "save", before, "--output", "base.json", cwd=tmp_path)
    assert saved.returncode == 0
    assert "question" not in (tmp_path / "base.json").read_text()
    shutil.rmtree(tmp_path / "before")
    (tmp_path / "after" / "benchmark.json").unlink()

    done = fairsweep("compare", "base.json", after, "--fail-on-regression", cwd=tmp_path)
    assert done.returncode == 9
    assert "0 wins, 8 losses, -66.7 points" in done.stdout and "c7" in done.stdout
    done = fairsweep("compare", "base.json", after, "--json", cwd=tmp_path)
    assert (done.returncode, document(done)["pairs"][0]["outcome"]) == (0, "worse")


@pytest.mark.parametrize("flags", [[], ["--json"], ["--format", "md"]])
def test_no_format_prints_a_difference_between_incomparable_runs(tmp_path, flags):
    before = scored_run(tmp_path / "before", {"a": [1] * 8})
    after = scored_run(tmp_path / "after", {"a": [0] * 5 + [1] * 3}, check={"threshold": 0.9})
    done = fairsweep("compare", before, after, *flags, cwd=tmp_path)
    assert done.returncode == 13
    assert "threshold changed" in done.stdout
    assert not any(word in done.stdout for word in ("delta", "points", "62.5", "0.625"))


def test_a_file_that_is_no_baseline_is_refused_with_the_fix(tmp_path):
    (tmp_path / "notes.txt").write_bytes(b"\xff not JSON")
    done = fairsweep("compare", "notes.txt", "notes.txt", cwd=tmp_path)
    assert done.returncode == 2
    assert "notes.txt" in done.stderr and "baseline save" in done.stderr


def test_max_drop_passes_only_when_such_a_drop_is_ruled_out(tmp_path):
    before = scored_run(tmp_path / "before", {"a": [1] * 100})
    after = scored_run(tmp_path / "after", {"a": [0] * 3 + [1] * 97})

    def compare(*flags):
        return fairsweep("compare", before, after, *flags, cwd=tmp_path)

    assert compare("--fail-on-regression").returncode == 0
    assert compare("--max-drop", 0.15).returncode == 0
    done = compare("--max-drop", 0.05)
    assert done.returncode == 9
    assert "A drop of 5 points is not ruled out for a on ok: the change is -3.0" in done.stdout
    done = compare("--max-drop", 5)
    assert done.returncode == 2 and "0.05" in done.stderr


def test_a_trend_finds_a_benchmarks_runs_and_gives_no_change_across_a_break(tmp_path):
    runs = nightly(tmp_path)
    fairsweep("baseline", "save", runs[0], "--output", "first.json", cwd=tmp_path)
    void(tmp_path, "another")

    found = document(fairsweep("trend", "night-2", "--json", cwd=tmp_path))["runs"]
    outcomes = [[score["outcome"] for score in run["scores"]] for run in found]
    assert outcomes == [[None], ["better"], [], ["worse"], [None]]
    assert [run["broken"] for run in found] == [[], [], [], [], ["ok"]]
    done = fairsweep("trend", "first.json", "night-4", "night-5", cwd=tmp_path)
    assert "From run 3: The check ok: its threshold changed" in done.stdout
    assert "0.500 (+16.7)" in done.stdout
