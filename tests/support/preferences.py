"""Arms whose answers carry their worth, and judges that read a comparison."""

import json
import re

from tests.support.continued_runs import Sweep

BETTER = {"type": "preference", "criteria": "The more helpful answer."}
_ANSWER = re.compile(r'<untrusted_data name="answer_[ab]">\n(.*?)\n</untrusted_data>', re.DOTALL)


def answers_in(body):
    """A and B, or nothing if the request is no comparison."""
    return _ANSWER.findall(body["messages"][-1]["content"])


def judging(choose):
    """A provider's script. `choose(a, b)` gives the winner."""

    def script(body):
        if answers := answers_in(body):
            return json.dumps({"explanation": "So it seems.", "winner": choose(*answers)})
        return None

    return script


def by_worth(first, second):
    first, second = (int(re.search(r"worth (\d+)", text)[1]) for text in (first, second))
    return "tie" if first == second else "A" if first > second else "B"


class Contest(Sweep):
    """A sweep with one preference check. The model `m7` answers `worth 7`, at any length."""

    def __init__(self, folder, provider, cases=8):
        super().__init__(folder, provider)
        self["cases"] = [{"id": f"c{n}", "input": f"Question {n}"} for n in range(cases)]
        self["models"] = {name: provider.model(name) for name in ("m1", "m2", "m3", "m4", "judge")}
        self["arms"], self["checks"] = {}, {"better": dict(BETTER)}
        self.choose = by_worth
        provider.script = self.reply

    def reply(self, body):
        if body["model"] != "judge":
            return f"worth {body['model'][1:]}"
        return judging(self.choose)(body)

    def replay(self, arm, outputs):
        """An output can be a worth, a text, or None for no row."""
        rows = [
            {"case": f"c{n}", "output": f"worth {each} {arm[0]}" if type(each) is int else each}
            for n, each in enumerate(outputs)
            if each is not None
        ]
        (self.folder / f"{arm}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        self["arms"][arm] = {"replay": f"{arm}.jsonl"}

    def models(self, **arms):
        self["arms"].update({arm: {"model": model} for arm, model in arms.items()})

    def pair(self, arm):
        rows = self.run.result["pairs"]
        return next(row for row in rows if (row["arm"], row["check"]) == (arm, "better"))

    @property
    def preference(self):
        return self.run.result["preferences"][0]
