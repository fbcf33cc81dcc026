import pytest

from tests.support.cli import document, fairsweep, sums, write_definition
from tests.support.provider import error
from tests.support.scored_runs import NO_FLOOR, scored_definition


def judged_with_a_silent_control(folder, provider):
    control = {"must": "fail", "why": "Silence must not score."}
    return write_definition(
        folder,
        cases=sums(10),
        models={"adder": provider.model(), "grader": provider.model("judge")},
        judge="grader",
        arms={"agent": {"model": "adder"}, "silent": {"constant": "", "control": control}},
        checks={"helpful": {"type": "rubric", "criteria": "It helps.", "floor": NO_FLOOR}},
        limits={"attempts": 1},
    )


@pytest.mark.parametrize(
    ("last_two", "verdict", "code"),
    [
        ([1, 1], "PASS", 0),
        ([0, 0], "FAIL", 9),
        ([1, None], "WARN", 10),
        ([0, None], "INDETERMINATE", 11),
    ],
)
def test_a_gate_sets_the_exit_code_and_the_document_is_printed(tmp_path, last_two, verdict, code):
    gate = {"gate": {"min_pass_rate": 0.9}}
    definition = scored_definition(tmp_path, {"a": [1] * 8 + last_two}, check=gate)
    done = fairsweep("run", definition, "--json", cwd=tmp_path)
    assert (document(done)["verdict"], done.returncode) == (verdict, code)


def test_a_judge_that_passes_everything_voids_the_run_before_a_live_call(tmp_path, provider):
    done = fairsweep("run", judged_with_a_silent_control(tmp_path, provider), cwd=tmp_path)
    assert done.returncode == 12
    assert provider.by_model == {"judge": 10}
    assert "did not trip" in done.stdout and "sum-0" in done.stdout


def test_a_control_whose_judge_calls_all_fail_is_invalid_until_retried(tmp_path, provider):
    provider.spares_canaries = True
    provider.script = lambda body: error(500, "server_error")
    definition = judged_with_a_silent_control(tmp_path, provider)
    done = fairsweep("run", definition, "--out", "run", "--json", cwd=tmp_path)
    (control,) = document(done)["controls"]
    assert (done.returncode, control["valid"], control["tripped"]) == (12, False, False)
    assert control["pass_rate"] is None

    provider.script = lambda body: '{"explanation": "No help.", "score": 0}'
    done = fairsweep("resume", "run", "--retry-errors", "--json", cwd=tmp_path)
    assert (done.returncode, document(done)["controls"][0]["tripped"]) == (0, True)


def test_a_dry_run_is_mock_and_passes_judgement_on_no_control(tmp_path, provider):
    definition = judged_with_a_silent_control(tmp_path, provider)
    done = fairsweep("run", definition, "--dry-run", "--json", cwd=tmp_path)
    assert (done.returncode, document(done)["controls"]) == (11, [])
    assert "MOCK" in document(done)["reasons"][0]
