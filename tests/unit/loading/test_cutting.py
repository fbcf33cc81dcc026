import pytest

from fairsweep_definitions.planning.benchmark import Subset
from tests.support.cli import sums
from tests.support.loading import EXACT, prepared, refusal

CASES = [case | {"tags": ["early" if n < 10 else "late"]} for n, case in enumerate(sums(40))]
ARMS = {
    "base": {"constant": "1"},
    "grid": {"matrix": {"constant": ["2", "3"]}},
    "mixed": {"shuffle": "grid-2", "control": {"must": "fail"}},
}
GATES = [
    {"arms": ["base"], "min_pass_rate": 0.1},
    {"no_regression": True, "min_pass_rate": 0.2},
    {"tags": ["late"], "min_pass_rate": 0.3},
]


def cut(folder, **how):
    check = EXACT | {"floor": {"uniform_choice": 4}, "gate": GATES, "sample": 30}
    whole = {"cases": CASES, "arms": ARMS, "checks": {"right": check}}
    return prepared(folder, Subset(**how), reference="base", pairs=[["grid-3", "grid-2"]], **whole)


def test_only_keeps_the_source_of_a_shuffle(tmp_path):
    plan = cut(tmp_path, only=("mixed",)).plan
    assert list(plan.arms) == list(plan.definition.arms) == ["grid-2", "mixed"]
    assert (plan.reference, plan.definition.pairs) == ("grid-2", [])


def test_only_adapts_the_gates_and_warns_of_what_it_drops(tmp_path):
    plan = cut(tmp_path, only=("grid",)).plan
    gates = plan.checks["right"].gates
    assert [(gate.min_pass_rate, gate.no_regression) for gate in gates] == [
        (0.2, False),
        (0.3, False),
    ]
    assert plan.definition.pairs == [("grid-3", "grid-2")]
    control, gate, reference = plan.warnings
    assert "gating control `mixed`" in control
    assert "gate on `right`" in gate and "`grid-2`" in reference


def test_a_regression_gate_stays_while_its_reference_does(tmp_path):
    plan = cut(tmp_path, only=("base,grid-3",)).plan
    assert plan.checks["right"].gates == cut(tmp_path).plan.checks["right"].gates


def test_a_smaller_limit_is_part_of_a_larger_one_and_keeps_the_whole_runs_sample(tmp_path):
    few, more = ({case.id for case in cut(tmp_path, limit=n).cases} for n in (10, 35))
    assert (len(few), len(more)) == (10, 35) and few < more
    whole = cut(tmp_path).plan.checks["right"].sample
    assert cut(tmp_path, limit=10).plan.checks["right"].sample == whole & few


def test_tags_keep_their_cases_and_drop_gates_on_others(tmp_path):
    benchmark = cut(tmp_path, tags=("early",), reps=3)
    assert [case.id for case in benchmark.cases] == [f"sum-{n}" for n in range(10)]
    assert [gate.min_pass_rate for gate in benchmark.plan.checks["right"].gates] == [0.1, 0.2]
    assert benchmark.plan.arms["base"].reps == 3


def test_a_control_that_could_not_trip_in_the_cut_is_left_out_with_a_warning(tmp_path):
    plan = cut(tmp_path, limit=2).plan
    assert "mixed" not in plan.arms
    assert "leaves out the control `mixed`" in plan.warnings[0]


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ({"only": ("bse",)}, "--only: unknown arm `bse`"),
        ({"tags": ("erly",)}, "--tags: unknown tag `erly`"),
        ({"limit": 0}, "--limit"),
        ({"reps": 0}, "--reps"),
        ({"budget_tier": "cheap"}, "--budget-tier"),
    ],
)
def test_a_wrong_cut_names_its_flag(tmp_path, how, expected):
    assert refusal(cut, tmp_path, **how).startswith(expected)
