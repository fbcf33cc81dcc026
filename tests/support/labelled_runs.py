"""Runs whose judge is too kind, and a labeller who is not."""

import csv
import json

import fairsweep
from fairsweep.labelling.drawing import draw
from fairsweep.labelling.sheet import import_sheet, write_sheet
from fairsweep.ledger.reader import Ledger
from tests.support.cli import write_definition
from tests.support.provider import last_user_text
from tests.support.reported_runs import NO_FLOOR, replay

# Out of every ten answers. `verbose` is right no more often, but is wrong more plausibly.
KINDS = {
    "terse": ["Right"] * 5 + ["Wrong"] * 5,
    "verbose": ["Right"] * 5 + ["Plausible"] * 4 + ["Wrong"],
}


def kind_judge(body):
    said = last_user_text(body)
    passes = "Right answer" in said or ("Plausible" in said and body["model"] == "judge")
    return json.dumps({"explanation": "It reads well." if passes else "No.", "score": int(passes)})


def truth(output):
    return "pass" if output.startswith("Right") else "fail"


class KindlyJudged:
    """Two recorded arms under that judge. Edit `definition` or `answers`, and `run` again."""

    def __init__(self, folder, provider, cases=20):
        self.folder, self.out, self.sheet = folder, folder / "run", folder / "sheet.csv"
        provider.script = kind_judge
        self.answers = {
            arm: {f"q{n}": f"{kinds[n % 10]} answer to {n}." for n in range(cases)}
            for arm, kinds in KINDS.items()
        }
        self.definition = {
            "cases": [
                {"id": f"q{n}", "input": f"Question {n}?", "expected": f"Gold {n}."}
                for n in range(cases)
            ],
            "models": {"judge": provider.model("judge"), "strict": provider.model("strict-judge")},
            "judge": "judge",
            "checks": {"good": {"type": "rubric", "criteria": "It is true.", "floor": NO_FLOOR}},
        }

    def run(self, **options):
        arms = {
            arm: replay(
                self.folder,
                f"{arm}.jsonl",
                [
                    {"case": case, "output": output}
                    for case, output in answers.items()
                    for _ in range(self.definition.get("reps", 1))
                ],
            )
            for arm, answers in self.answers.items()
        }
        file = write_definition(self.folder, arms=arms, **self.definition)
        fairsweep.run(file, out=self.out, **options)
        return self

    def draw(self, count, check="good", **options):
        return draw_rows(self.out, self.sheet, check, count, **options)

    def hand_in(self, rows, by="first"):
        write_rows(self.sheet, rows)
        with Ledger.open(self.out) as ledger:
            return import_sheet(ledger, self.sheet, by, None)

    def label(self, count, check="good"):
        rows = labelled(self.draw(count, check))
        self.hand_in(rows)
        return rows

    @property
    def result(self):
        return fairsweep.open_run(self.out).result

    @property
    def sample(self):
        return self.result["labelling"]["checks"][0]

    def corrected(self, check="good"):
        scores = self.result["scores"]
        return {row["arm"]: row["corrected"] for row in scores if row["check"] == check}


def draw_rows(run, sheet, check, count, **options):
    with Ledger.open(run) as ledger:
        write_sheet(ledger, draw(ledger, check, count, **options), sheet)
    return read_rows(sheet)


def labelled(rows):
    return [row | {"label": truth(row["output"])} for row in rows]


def read_rows(file):
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def write_rows(file, rows, encoding="utf-8", **dialect):
    with file.open("w", encoding=encoding, newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
