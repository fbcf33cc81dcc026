"""The speed benchmark's task in Inspect AI. Arguments: base URL, tasks, tasks in flight."""

import json
import sys
from importlib.metadata import version

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.scorer import Score, accuracy, exact, scorer
from inspect_ai.solver import generate

url, tasks, in_flight = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
config = GenerateConfig(max_connections=in_flight)
adder, judge = (
    get_model(f"openai-api/local/{name}", base_url=url, api_key="none", config=config)
    for name in ("adder", "judge")
)


@scorer(metrics=[accuracy()])
def judged():
    async def score(state, target):
        ruling = await judge.generate(f"Is {state.output.completion} the answer to: {state.input}")
        return Score(value=json.loads(ruling.completion)["score"])

    return score


samples = [Sample(input=f"What is {n} + 1000?", target=str(n + 1000)) for n in range(tasks)]
task = inspect_ai.Task(dataset=samples, solver=generate(), scorer=[exact(), judged()])
(log,) = inspect_ai.eval(
    task, model=adder, max_samples=in_flight, max_connections=in_flight, display="none"
)
share = min(next(iter(found.metrics.values())).value for found in log.results.scores)
passed = round(share * log.results.completed_samples)
print(json.dumps({"passed": passed, "version": version("inspect-ai")}))
