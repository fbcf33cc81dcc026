"""The speed benchmark's task in pydantic-evals. Arguments: base URL, tasks, tasks in flight.

The judge is one plain call to the `openai` client, which is lighter than the built-in LLMJudge.
"""

import json
import sys
from dataclasses import dataclass
from importlib.metadata import version

from openai import AsyncOpenAI
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected, Evaluator

url, tasks, in_flight = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
client = AsyncOpenAI(base_url=url, api_key="none")


async def ask(model, text):
    messages = [{"role": "user", "content": text}]
    reply = await client.chat.completions.create(model=model, messages=messages)
    return reply.choices[0].message.content


async def answer(question):
    return await ask("adder", question)


@dataclass
class Judged(Evaluator):
    async def evaluate(self, context):
        ruling = await ask("judge", f"Is {context.output} the answer to: {context.inputs}")
        return json.loads(ruling)["score"] >= 0.7


cases = [Case(inputs=f"What is {n} + 1000?", expected_output=str(n + 1000)) for n in range(tasks)]
dataset = Dataset(name="sums", cases=cases, evaluators=[EqualsExpected(), Judged()])
report = dataset.evaluate_sync(answer, max_concurrency=in_flight, progress=False)
passed = sum(
    [found.value for found in case.assertions.values()] == [True] * 2 for case in report.cases
)
print(json.dumps({"passed": passed, "version": version("pydantic-evals")}))
