import jsonschema
import pytest

from fairsweep_definitions.checks.core.plugins import load_plugin
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.json_schema import check_schema
from tests.support.checking import FLOOR, case_of, plan_of, result

EXACT = {"type": "exact", **FLOOR}
CASES = [case_of(id=f"case-{n}", expected="a", metadata={"choices": 4}) for n in range(20)]


@pytest.mark.parametrize(
    ("check", "place", "said"),
    [
        ({"type": "exact"}, "", "needs a floor"),
        ({"type": "exct"}, ".type", "`exact`"),
        ({"preset": "rag_quality"}, ".preset", "`rag-quality`"),
        ({"preset": "fluency"}, ".preset", "type: fluency"),
        ({}, "", "either `type` or `preset`"),
        (EXACT | {"ignorecase": True}, ".ignorecase", "`ignore_case`"),
        (EXACT | {"treshold": 1}, ".treshold", "`threshold`"),
        (EXACT | {"extract": "("}, ".extract", "not a regular expression"),
        (EXACT | {"value": "$answer.output"}, ".value", "cannot be read from"),
        (EXACT | {"value": "$case.metadata.choice"}, "", "`choices`"),
        (EXACT | {"needs": ["its"]}, ".needs", "unknown check"),
        (EXACT | {"needs": ["it"]}, "", "wait for each other"),
        (EXACT | {"floor": {"uniform_choice": "$case.metadata.n"}}, ".floor", "case-0"),
        ({"type": "regex", **FLOOR}, "", "`pattern` is missing"),
        ({"type": "rubric", **FLOOR}, "", "no criteria"),
        ({"type": "forbidden_tools", "names": [], **FLOOR}, ".names", "at least 1"),
        ({"type": "json_schema", "schema": {"type": "text"}, **FLOOR}, ".schema", "not a JSON"),
        ({"type": "json_schema", "schema": {"$schema": 3}, **FLOOR}, ".schema", "must be text"),
        ({"type": "python", "function": "absent:f", **FLOOR}, ".function", "no module"),
        ({"type": "python", "function": "os:getcwd", **FLOOR}, ".function", "f(case, answer)"),
        ({"type": "python", "function": "$case.metadata.f", **FLOOR}, ".function", "cannot be"),
        ({"type": "fluency", "judge": "nobody"}, ".judge", "unknown model"),
        ({"preset": "safety", **FLOOR}, ".floor", "`floors:`"),
        ({"preset": "safety", "parts": {"violense": {}}}, ".parts.violense", "`violence`"),
        ({"preset": "safety", "parts": {"sexual": {"skip": " "}}}, ".parts.sexual.skip", "empty"),
        ({"preset": "safety", "forbiden": ["a"]}, ".forbiden", "`forbidden`"),
        ({"preset": "stochastic-stability"}, "", "there is no other"),
    ],
)
def test_a_wrong_check_is_refused_with_its_place_and_fix(check, place, said):
    with pytest.raises(InputError) as refusal:
        plan_of({"it": check}, CASES)
    assert refusal.value.place == f"checks.it{place}"
    assert said in str(refusal.value)


def test_a_floor_cannot_name_an_answer():
    with pytest.raises(ValueError, match=r"\$case\.metadata"):
        plan_of({"it": EXACT | {"floor": {"uniform_choice": "$answer.metadata.n"}}}, CASES)


def test_an_option_from_the_case_is_tried_on_every_case_before_the_run():
    cases = [case_of(id="fine", metadata={"p": "a"}), case_of(id="bad", metadata={"p": "("})]
    with pytest.raises(InputError, match="for case 'bad'"):
        plan_of({"it": {"type": "regex", "pattern": "$case.metadata.p", **FLOOR}}, cases)


def test_gold_that_no_check_reads_earns_a_warning():
    cases = [case_of(expected="a", expected_tools=[{"name": "search"}], criteria="Be kind.")]
    warnings = " ".join(plan_of({"it": EXACT}, cases).warnings)
    assert "`expected_tools`" in warnings
    assert "`criteria`" in warnings
    readers = {"a": {"type": "tools", **FLOOR}, "b": {"type": "rubric", **FLOOR}}
    assert plan_of(readers, cases).warnings == []


def test_a_part_that_could_never_be_measured_is_named_before_the_run():
    warnings = plan_of(
        {"a": {"preset": "safety"}, "b": {"type": "similarity"}}, [case_of()]
    ).warnings
    assert any("a/prohibited_actions" in each and "no policy" in each for each in warnings)
    assert any("b cannot be measured" in each for each in warnings)


def test_a_sample_is_seeded_holds_only_testable_cases_and_grows_by_addition():
    cases = CASES + [case_of(id=f"no-gold-{n}") for n in range(20)]

    def sample(size, seed=0):
        return plan_of({"it": EXACT | {"sample": size}}, cases, seed=seed).checks["it"].sample

    assert len(sample(5)) == 5
    assert sample(5) < sample(10) < {case.id for case in CASES}
    assert sample(5) != sample(5, seed=1)


def identity(check, **settings):
    return plan_of({"it": check}, CASES, models={"other": {}}, **settings).checks["it"].identity


def test_identity_ignores_what_cannot_change_a_result():
    unchanged = {"floor": {"uniform_choice": 4}, "gate": {"min_pass_rate": 1}, "collapse": "all"}
    assert identity(EXACT | unchanged | {"ignore_case": False}) == identity(EXACT)
    assert identity({"type": "fluency", "judge": "other"}) == identity({"type": "fluency"})


def test_identity_follows_all_that_can():
    variants = [
        identity(EXACT),
        identity(EXACT | {"ignore_case": True}),
        identity(EXACT | {"threshold": 0.5}),
        identity(EXACT, on_agent_error="exclude"),
        identity({"type": "rubric", "criteria": "Kind.", **FLOOR}),
        identity({"type": "rubric", "criteria": "Curt.", **FLOOR}),
        identity({"type": "rubric", "criteria": "Curt.", "votes": 3, **FLOOR}),
        identity({"preset": "rag-quality"}),
        identity({"preset": "rag-quality"}, budget_tier="low"),
        identity({"preset": "rag-quality", "parts": {"claim_support": {"threshold": 0.9}}}),
    ]
    assert len(set(variants)) == len(variants)


def test_only_a_preset_without_a_gate_must_pass_everywhere():
    checks = {
        "default": {"preset": "safety"},
        "ungated": {"preset": "safety", "gate": "none"},
        "gated": {"preset": "safety", "gate": {"min_pass_rate": 0.9}},
        "evaluator": {"type": "groundedness"},
    }
    planned = plan_of(checks, CASES).checks
    assert [name for name, check in planned.items() if check.must_pass] == ["default"]


@pytest.mark.parametrize("preset", ["telemetry", "glass-box-diagnostics", "judge-quality"])
def test_a_preset_of_code_checks_asks_for_no_judge(preset):
    assert plan_of({"it": {"preset": preset}}, CASES).checks["it"].judges == []


def test_an_optional_judge_is_used_when_the_run_has_one():
    checks = {"it": {"preset": "glass-box-diagnostics"}, "judged": {"type": "fluency"}}
    assert plan_of(checks, CASES).checks["it/system_prompt_injection"].judges == [None]


def test_the_schema_for_editors_knows_each_types_options():
    validator = jsonschema.Draft202012Validator(check_schema())
    assert validator.is_valid(EXACT | {"ignore_case": True, "value": 7})
    assert validator.is_valid({"type": "number", "tolerance": "$case.metadata.slack"})
    assert not validator.is_valid(EXACT | {"ignorecase": True})
    assert not validator.is_valid({"type": "regex"})


def test_an_installed_package_can_offer_a_check(tmp_path, monkeypatch):
    (tmp_path / "brevity.py").write_text(
        "def short(case, answer, words=3):\n    return len(answer.output.split()) <= words\n"
    )
    package = tmp_path / "brevity-2.1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: brevity\nVersion: 2.1\n")
    (package / "entry_points.txt").write_text("[fairsweep.checks]\nshort = brevity:short\n")
    monkeypatch.syspath_prepend(tmp_path)
    check = {"type": "short", **FLOOR}
    assert result(check, "one two").passed
    assert not result(check | {"words": 1}, "one two").passed
    assert plan_of({"it": check}, CASES).checks["it"].version == "2.1"
    with pytest.raises(InputError, match="`words`"):
        plan_of({"it": check | {"word": 1}}, CASES)
    load_plugin.cache_clear()
