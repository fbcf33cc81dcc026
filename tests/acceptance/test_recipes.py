"""Each shipped recipe, on made-up rows in the shape in which its benchmark is published."""

import csv
import json
from collections import Counter

import pytest

import fairsweep
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_definitions.schema.recipes import recipe_names
from tests.support import cli
from tests.support.checking import FLOOR
from tests.support.provider import Said, last_user_text


def gpqa(name):
    wrong = {f"Incorrect Answer {n}": f"Gas {n}" for n in (1, 2, 3)}
    about = {"Explanation": "It is inert.", "Record ID": name, "High-level domain": "Chemistry"}
    asked = {"Pre-Revision Question": "?", "Question": f"{name}: which?"}
    return {**asked, "Correct Answer": "Neon\n", **wrong, **about}


def neon(asked):
    return "Answer: " + next(line[0] for line in asked.splitlines() if line.endswith(". Neon"))


TOOL = {"name": "geo.area", "parameters": {"type": "dict", "properties": {"r": {"type": "float"}}}}
CODE = "Here it is:\n```python\ndef twice(n):\n    return n {} 2\n```"

# A row, given the word that tells its two copies apart; what the prompt must show; a right reply;
# and a wrong one.
RECIPES = {
    "gsm8k": (
        lambda name: {"question": f"{name}: 4 crates?", "answer": "<<4*300=1200>>\n#### 1,200"},
        "4 crates?", "4 times 300.\nAnswer: 1200", "Answer: 300",
    ),
    "math": (
        lambda name: {
            "problem": f"{name}: simplify 6/8.", "level": "Level 1", "type": "Prealgebra",
            "solution": r"Halve both to get $\boxed{\frac{3}{4}}$.",
        },
        r"\boxed{}", r"It is $\boxed{0.75}$.", r"It is $\boxed{\frac{4}{3}}$.",
    ),
    "mmlu": (
        lambda name: {
            "question": name, "subject": "sums", "choices": ["3", "2", "1", "0"], "answer": 1,
        },
        "A. 3\nB. 2\nC. 1\nD. 0\n", "Answer: B", "Answer: C",
    ),
    "mmlu-pro": (
        lambda name: {
            "question_id": len(name), "question": name, "options": [f"{n} kg" for n in range(10)],
            "answer": "I", "answer_index": 8, "cot_content": "", "category": "physics", "src": "a",
        },
        "J. 9 kg", "I think so.\nAnswer: I", "I think so.\nAnswer: J",
    ),
    "gpqa": (gpqa, ". Gas 3", neon, "Answer: Gas 1"),
    "arc": (
        lambda name: {
            "id": name, "question": name, "answerKey": "2" if name == "first" else "B",
            "choices": {
                "text": ["ice", "steam", "rock"], "label": list("123" if name == "first" else "ABC")
            },
        },
        ". steam", "Answer: 2", "Answer: C",
    ),
    "humaneval": (
        lambda name: {
            "task_id": name, "prompt": f'def twice(n):\n    """The {name}."""\n',
            "entry_point": "twice", "canonical_solution": "    return n + n\n",
            "test": "def check(candidate):\n    assert candidate(3) == 6\n",
        },
        "def twice", CODE.format("*"), CODE.format("+"),
    ),
    "mbpp": (
        lambda name: {
            "text": name, "code": "def twice(n):\r\n\treturn n + n", "task_id": len(name),
            "test_setup_code": "six = twice(3)", "challenge_test_list": [],
            "test_list": ["assert twice(2) == 4", "assert six == 6"],
        },
        "assert twice(2) == 4\nassert six", CODE.format("*"), CODE.format("+"),
    ),
    "natural-questions": (
        lambda name: {"question": f"{name} city", "answer": ["Mumbai", "Bombay"]},
        "city", "bombay.", "Pune",
    ),
    "squad": (
        lambda name: {
            "id": name, "title": "Mill", "context": "It shut in May 1931.", "question": name,
            "answers": {"text": ["May 1931", "1931"], "answer_start": [11, 15]},
        },
        "It shut in May", "1931.", "June",
    ),
    "bfcl": (
        lambda name: {
            "id": name, "question": [[{"role": "user", "content": name}]], "function": [TOOL],
        },
        "", Said(calls=[("geo_area", {"r": 2.0})]), Said(calls=[("geo_area", {"r": 2})] * 2),
    ),
}  # fmt: skip


def write_rows(path, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
        else:
            file.write("\n".join(map(json.dumps, rows)))
    return path


def definition(folder, provider, recipe):
    row, shown, right, wrong = RECIPES[recipe]
    names = ("first", "second")
    file = folder / ("rows.csv" if recipe == "gpqa" else "rows.json")
    golds = [{"id": name, "ground_truth": [{"geo.area": {"r": [2]}}]} for name in names]
    write_rows(folder / "possible_answer" / file.name, golds)

    def reply(body):
        asked = last_user_text(body)
        said = "Not shown." if shown not in asked else right if "first" in asked else wrong
        return said(asked) if callable(said) else said

    provider.script = reply
    return {
        "recipe": recipe,
        "cases": str(write_rows(file, list(map(row, names)))),
        "models": {"small": provider.model()},
        "arms": {"small": {"model": "small"}},
    }


def means(result):
    return {row["mean"] for row in result["scores"] if row["live"]}


@pytest.mark.parametrize("recipe", recipe_names())
def test_a_recipe_scores_its_benchmark_with_no_warning(tmp_path, provider, recipe):
    written = definition(tmp_path, provider, recipe)
    result = fairsweep.run(written, out=tmp_path / "out", budget_usd=1).result
    assert (result["verdict"], result["warnings"], means(result)) == ("MEASURED", [], {0.5})
    assert {control["tripped"] for control in result["controls"]} == {True}


def test_math_runs_on_celery(tmp_path, provider, redis_server):
    cli.write_definition(tmp_path, **definition(tmp_path, provider, "math"))
    flags = ("--broker", redis_server.url, "--workers", 1, "--budget", 1, "--json")
    done = cli.fairsweep("run", "benchmark.yaml", *flags, cwd=tmp_path, env=provider.environment)
    assert means(cli.document(done)) == {0.5}


def test_no_place_and_no_key_gives_away_the_right_option(tmp_path):
    file = write_rows(tmp_path / "rows.csv", [gpqa(f"q{number}") for number in range(200)])
    benchmark = prepare({"recipe": "gpqa", "cases": file})
    assert benchmark.plan.definition.expose == ["options"]
    for case in benchmark.cases:
        assert case.metadata["options"]["ABCD".index(case.expected)] == "Neon"
    counts = Counter(case.expected for case in benchmark.cases)
    assert all(30 < counts[letter] < 70 for letter in "ABCD")


def test_what_is_written_is_laid_over_the_recipe(tmp_path):
    file = write_rows(tmp_path / "rows.json", [{"problem": "?", "solution": r"\boxed{1}"}] * 2)
    written = fairsweep.Definition(
        recipe="math",
        cases={"path": file, "fields": {"category": None}},
        arms={"mine": {"constant": "1"}, "gold": None},
        checks={"same": {"type": "exact", **FLOOR}, "right": {"gate": {"min_pass_rate": 0.5}}},
    )
    plan = prepare(written).plan
    assert (plan.definition.name, list(plan.arms)) == ("math", ["mine"])
    assert list(plan.checks) == ["right", "same"]
    assert plan.definition.checks["right"].gate.min_pass_rate == 0.5


def test_a_definitions_prompts_are_the_default_for_arms_that_are_asked(tmp_path, provider):
    (tmp_path / "system.txt").write_text("Be brief.")
    arms = {
        "plain": {"model": "small"},
        "own": {"model": "small", "prompt": "{{ input }}", "matrix": {"system": ["Hi."]}},
    }
    written = definition(tmp_path, provider, "gsm8k") | {"arms": arms, "prompt": "Q: {{ input }}"}
    plan = prepare(cli.write_definition(tmp_path, **written, system={"file": "system.txt"})).plan
    assert {
        name: (arm.settings.system, arm.settings.prompt) for name, arm in plan.arms.items()
    } == {
        "plain": ("Be brief.", "Q: {{ input }}"),
        "own-Hi.": ("Hi.", "{{ input }}"),
        "gold": (None, None),
    }


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"recipe": "gsm8"}, r"(?s)line \d+, recipe: unknown recipe.*gsm8k"),
        ({"prompt": "{{ expected }}"}, r"line \d+, prompt: .*gold"),
    ],
)
def test_a_mistake_is_named_where_it_is_written(tmp_path, provider, change, said):
    written = definition(tmp_path, provider, "gsm8k") | change
    with pytest.raises(InputError, match=said):
        prepare(cli.write_definition(tmp_path, **written))
