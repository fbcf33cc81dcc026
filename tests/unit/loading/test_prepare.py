import pytest

from fairsweep_definitions.data.cases import Case, shuffled
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_definitions.schema.definition import Definition
from tests.support.cli import sums
from tests.support.loading import EXACT, prepared, refusal, settings, write

ONE = {"constant": "1"}
MODELS = {"small": {"model": "s"}, "large": {"model": "l"}}
FAILS = {"must": "fail"}


def with_arm(**arm):
    return {"models": MODELS, "arms": {"one": ONE, "two": arm}}


def with_check(**check):
    return {"checks": {"right": EXACT | check}}


def test_a_matrix_makes_one_arm_for_each_combination(tmp_path):
    write(tmp_path / "prompts/kind.md", "Be kind.")
    system = {"terse": "Be brief.", "kind": {"file": "prompts/kind.md"}}
    grid = {"matrix": {"model": ["small", "large"], "system": system}}
    depth = {"constant": "", "params": {"a": 1}, "matrix": {"params.top_k": [1, 5]}}
    gated = with_check(gate={"arms": ["depth"], "min_pass_rate": 0.5})
    plan = prepared(tmp_path, models=MODELS, arms={"grid": grid, "depth": depth}, **gated).plan
    assert list(plan.arms) == [
        "grid-small-terse", "grid-small-kind", "grid-large-terse", "grid-large-kind",
        "depth-1", "depth-5",
    ]  # fmt: skip
    arm = plan.definition.arms["grid-large-kind"]
    assert (arm.model, arm.system, arm.matrix) == ("large", "Be kind.", None)
    assert plan.arms["depth-5"].settings.params == {"a": 1, "top_k": 5}
    assert plan.reference == "grid-small-terse"
    assert plan.checks["right"].gates[0].arms == ["depth-1", "depth-5"]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"arms": {}}, "no arms"),
        ({"checks": {}}, "no checks"),
        ({"checks": {"pass/fail": EXACT}}, "cannot be blank or hold /"),
        ({"cases": "nowhere.csv"}, "no such file"),
        ({"judge": "larg", "models": MODELS}, "judge: unknown model `larg`"),
        ({"reference": "onw"}, "reference: unknown arm `onw`"),
        ({"pairs": [["one", "two"]]}, "pairs.0: unknown arm `two`"),
        ({"pairs": [["one", "one"]]}, "paired with itself"),
        ({"expose": ["expected"]}, "is gold"),
        (with_arm(), "does not say what answers"),
        (with_arm(constant="a", oracle=True), "one kind"),
        (with_arm(model="smal"), "`small`?"),
        (with_arm(model="small", prompt="{{ expected }}"), "names `expected`, which is gold"),
        (with_arm(model="small", prompt="{{ inptu }}"), "`input`?"),
        (with_arm(model="small", prompt="{{ metadata.hint }}"), "`expose`"),
        (with_arm(model="small", prompt="{{ input"), "line 1 of the template"),
        (with_arm(model="small", prompt="{{ input.__class__.x }}"), "unsafe"),
        (with_arm(model="small", system={"file": "gone.md"}), "system.file"),
        (with_arm(oracle="{{ answer }}"), "unknown template variable `answer`"),
        (with_arm(oracle="yes"), "`oracle: true`"),
        (with_arm(constant={"outpt": "a"}), "`output`?"),
        (with_arm(python="nowhere:answer"), "no module `nowhere`"),
        (with_arm(python="x" * 300 + ":answer"), "no module"),
        (with_arm(python="agent.answer"), '"module:name"'),
        (with_arm(python="os:getcwd"), "one argument"),
        (with_arm(http="127.0.0.1:9000"), "not an HTTP URL"),
        (with_arm(command=["no-such-program"]), "`no-such-program` is missing"),
        (with_arm(replay="gone.jsonl"), "arms.two.replay"),
        (with_arm(constant="a", sources=["*.js"]), "matches no file"),
        (with_arm(constant="a", sources=[""]), "matches no file"),
        (with_arm(constant="a", api_key_env="KEY"), "only an `http` arm"),
        (with_arm(matrix={"modle": ["small"]}), "`model`?"),
        (with_arm(matrix={"model": ["small", "small"]}), "two combinations"),
        (with_arm(constant="", matrix={"system": {"file": "a.md"}}), "Write a list"),
        (with_arm(matrix={"model": []}), "one or more values"),
        (with_arm(model="small", matrix={"model": ["large"]}), "both on the arm"),
        (with_arm(shuffle="two", control=FAILS), "no answers to lend"),
        (with_arm(shuffle="onw", control=FAILS), "`one`?"),
        (with_arm(constant="", control=FAILS | {"checks": ["rihgt"]}), "`right`?"),
        (with_arm(constant="", control={"must": "lose", "sample": 5}), "needs 6 cases"),
        (with_arm(constant="", control={"must": "lose", "rate": 0.5}), "Remove `rate`"),
        (with_arm(constant="", control=FAILS) | {"reference": "two"}, "is a control"),
        (with_arm(constant="", control=FAILS) | {"checks": {"a": EXACT, "b": EXACT}}, "several"),
        (with_arm(constant="", control=FAILS) | with_check(floor={"control": "two"}), "`rate`"),
        (with_check(floor={"control": "one"}), "not a control"),
        (with_check(gate={"tags": ["clean"], "min_pass_rate": 1}), "unknown tag `clean`"),
        (with_check(gate={"category": "maths", "min_pass_rate": 1}), "unknown category"),
        (with_check(gate=[{"arms": ["two"], "min_pass_rate": 1}]), "gate.0.arms: unknown arm"),
        (with_check(gate={"min_pass_at": {3: 0.5}}), "needs 3 reps"),
        (with_check(gate={"arms": ["one"]}), "no condition"),
    ],
)
def test_a_wrong_reference_is_refused_with_its_line(tmp_path, changes, expected):
    message = refusal(prepared, tmp_path, **changes)
    assert "benchmark.yaml: line " in message and expected in message, message


@pytest.mark.parametrize(
    "changes",
    [
        with_arm(http="http://me:s3cret@127.0.0.1/answer"),
        {"models": {"m": {"base_url": "http://127.0.0.1/v1?api-key=s3cret"}}},
        with_arm(http="http://127.0.0.1/answer", api_key_env="sk-s3cret"),
        {"models": {"m": {"api_key_env": "sk-s3cret"}}},
        {"models": {"m": {"api_key": "s3cret"}}},
        {"models": {"m": {"options": {"extra_headers": {"Authorization": "s3cret"}}}}},
    ],
)
def test_a_credential_is_refused_and_not_repeated(tmp_path, changes):
    assert "s3cret" not in refusal(prepared, tmp_path, **changes)


def test_a_control_that_any_arm_would_trip_is_refused(tmp_path):
    coin = with_check(floor={"uniform_choice": 2}) | with_arm(constant="", control=FAILS)
    assert "default `rate` is 1" in refusal(prepared, tmp_path, cases=sums(9), **coin)
    assert "two" in prepared(tmp_path, cases=sums(10), **coin).plan.arms
    same_gold = [case | {"expected": "yes"} for case in sums(50)]
    mixed = with_arm(shuffle="one", control=FAILS)
    assert "default `rate` is 1" in refusal(prepared, tmp_path, cases=same_gold, **mixed)


def test_cases_with_no_gold_count_for_neither_a_controls_sample_nor_its_rate(tmp_path):
    no_gold = [{"id": f"open-{n}", "input": f"Discuss {n}."} for n in range(40)]
    cases = [case | {"options": 2} for case in sums(12)]
    coin = with_check(floor={"uniform_choice": "$case.metadata.options"})
    coin |= with_arm(constant="", control=FAILS | {"sample": 10})
    sample = prepared(tmp_path, cases=no_gold + cases, **coin).plan.arms["two"].sample
    assert len(sample) == 10 and sample <= {case["id"] for case in cases}
    assert "default `rate` is 1" in refusal(prepared, tmp_path, cases=no_gold + cases[:9], **coin)


def test_controls_get_their_own_reps_checks_and_seeded_samples(tmp_path):
    cases = [case | {"tags": ["even"] * (n % 2 == 0)} for n, case in enumerate(sums(150))]
    arms = {
        "one": ONE,
        "mixed": {"shuffle": "one", "control": FAILS | {"checks": ["all"]}},
        "weak": {"model": "small", "control": {"must": "lose", "checks": "even", "sample": 10}},
    }
    checks = {"all": EXACT, "even": EXACT | {"tags": ["even"]}}
    benchmark = prepared(tmp_path, cases=cases, reps=3, models=MODELS, arms=arms, checks=checks)
    order = shuffled(benchmark.cases, 0)
    assert [(arm.reps, arm.checks, arm.sample) for arm in benchmark.plan.arms.values()] == [
        (3, ["all", "even"], None),
        (1, ["all"], {case.id for case in order[:100]}),
        (3, ["even"], set([case.id for case in order if case.tags][:10])),
    ]
    assert benchmark.outline()["tasks"] == 450 + 100 + 30


@pytest.mark.parametrize("name", ["<script>", "=1+1", "a|b", "../up", "\x1b[31m", "[/bold]", "a.b"])
def test_names_may_hold_any_text(tmp_path, name):
    benchmark = prepared(tmp_path, arms={name: ONE}, cases=[{"id": name, "input": "a"}])
    assert (benchmark.plan.reference, benchmark.cases[0].id) == (name, name)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("assert len(cases) > 99, 'too few'", "AssertionError: too few"),
        ("return False", "it returned False"),
        ("return [f'{case.id} leaks' for case in cases[:1]]", "sum-0 leaks"),
    ],
)
def test_an_invariant_can_refuse_the_cases(tmp_path, body, expected):
    write(tmp_path / "rules.py", f"def fine(cases): pass\ndef strict(cases): {body}\n")
    message = refusal(prepared, tmp_path, invariants=["rules:fine", "rules:strict"])
    assert f"invariants.1: `rules:strict` refused the cases: {expected}" in message


def test_sources_identify_an_arm_by_their_content(tmp_path):
    for name in ("agent.js", "prompts/a.md", "prompts/deep/b.md", "prompts/.swap"):
        write(tmp_path / name, "one")
    arm = with_arm(http="http://127.0.0.1:9000", sources=["agent.js", "prompts/*"])
    before = prepared(tmp_path, **arm).plan.arms["two"].code
    write(tmp_path / "prompts/a.md", "two")
    after = prepared(tmp_path, **arm).plan.arms["two"].code
    assert sorted(before) == ["agent.js", "prompts/a.md", "prompts/deep/b.md"]
    assert [name for name in before if before[name] != after[name]] == ["prompts/a.md"]


def shout(request):
    return request.input.upper()


def test_a_definition_made_in_python_takes_cases_and_functions_and_is_left_unchanged():
    cases = [Case(input="a", expected=1, expected_tools=["search"]), {"question": "b"}]
    definition = Definition(**settings(cases=cases, arms={"loud": {"python": shout}}))
    before = definition.model_copy(deep=True)
    benchmark = prepare(definition)
    assert benchmark.plan.arms["loud"].settings.python == f"{__name__}:shout"
    assert [(len(case.id), case.expected) for case in benchmark.cases] == [(12, "1"), (12, None)]
    assert definition == before


def test_python_objects_that_a_run_cannot_store_are_refused():
    assert "top level" in refusal(prepare, settings(arms={"a": {"python": lambda request: ""}}))
    case = Case(input="a", metadata={"client": object()})
    assert "cases.0, metadata: a value of type object" in refusal(prepare, settings(cases=[case]))


def test_a_checks_name_that_a_run_cannot_store_is_refused():
    assert "surrogate" in refusal(prepare, settings(checks={"\ud800": EXACT}))
