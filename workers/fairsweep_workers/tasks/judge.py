"""Asking the judge. Within a task each question is bought once, and its ruling stored at once."""

import asyncio
import dataclasses
from typing import Any

from fairsweep_definitions.checks.core.judging import Question, Ruling
from fairsweep_definitions.checks.judge.reply import MAX_KEPT_CHARACTERS, read_reply
from fairsweep_definitions.data.cases import user_content
from fairsweep_definitions.data.encoding import digest
from fairsweep_workers.coordinator.events import Ruled
from fairsweep_workers.gateway.admission import Caller
from fairsweep_workers.gateway.calls import Call, cap_setting
from fairsweep_workers.gateway.gateway import Gateway
from fairsweep_workers.gateway.replies import UNFINISHED, Reply

_JUNK_TRIES = 3
_RAW_LENGTH = 4000
_RULING_FIELDS = [field.name for field in dataclasses.fields(Ruling)]
_REMINDER = (
    "\n\nYour last reply could not be read. Reply with one JSON object and nothing else:"
    " an explanation as text, and "
)
_VERDICTS = {"score": "a score as a number from 0 to 1.", "winner": 'a winner: "A", "B" or "tie".'}


def judge_request(question: Question, reminded: bool = False) -> dict[str, Any]:
    system = question.system + (_REMINDER + _VERDICTS[question.reply] if reminded else "")
    user = {"role": "user", "content": user_content(question.user, question.images)}
    return {"messages": [{"role": "system", "content": system}, user] if system else [user]}


class TaskJudge:
    def __init__(self, gateway: Gateway, caller: Caller, default: str | None) -> None:
        self._gateway, self._caller, self._default = gateway, caller, default
        self._stored = caller.assignment.get("rulings", {})
        self._buying: dict[str, asyncio.Task[Ruling]] = {}

    async def __call__(self, question: Question) -> Ruling:
        alias = question.judge or self._default
        if alias not in self._gateway.models:
            return Ruling(None, "no judge is set up", fault="judge_provider")
        identity = self._gateway.models[alias].identity
        key = digest(
            identity, question.system, question.user, question.vote, images=list(question.images)
        )
        if key in self._stored:
            return _stored_ruling(self._stored[key], question)
        if key not in self._buying:
            self._buying[key] = asyncio.create_task(self._buy(key, alias, question))
        return await self._buying[key]

    async def _buy(self, key: str, alias: str, question: Question) -> Ruling:
        for earlier_tries in range(min(_JUNK_TRIES, self._gateway.limits.attempts)):
            ruling, receipts = await self._ask(key, alias, question, reminded=earlier_tries > 0)
            if ruling.fault != "judge_junk":
                break
        task = self._caller.assignment["task"]
        stored = {name: getattr(ruling, name) for name in _RULING_FIELDS}
        if question.rival:
            stored["rival"] = question.rival
        self._gateway.coordinator.record(
            Ruled(kind="ruled", task=task, key=key, ruling=stored, receipts=receipts)
        )
        return ruling

    async def _ask(
        self, key: str, alias: str, question: Question, *, reminded: bool
    ) -> tuple[Ruling, list[str]]:
        model = self._gateway.models[alias]
        request = judge_request(question, reminded)
        call = Call(alias, model, "judge", request, check=question.check, ruling=key)
        reply = await self._gateway.call(self._caller, call)
        ruling = _ruling(reply, question, call)
        if ruling.fault:
            self._gateway.write_off(self._caller, reply.receipts)
        return dataclasses.replace(ruling, model=reply.answered_by or model.model), reply.receipts


def _stored_ruling(stored: dict[str, Any], question: Question) -> Ruling:
    """A reply that was unreadable is read again if it was kept whole: the reader can be newer."""
    ruling = Ruling(**{name: stored[name] for name in _RULING_FIELDS})
    if ruling.fault == "judge_junk" and ruling.raw and len(ruling.raw) <= MAX_KEPT_CHARACTERS:
        return dataclasses.replace(read_reply(ruling.raw, question), model=ruling.model)
    return ruling


def _ruling(reply: Reply, question: Question, call: Call) -> Ruling:
    if reply.finish_reason == "content_filter":
        explanation = f"the provider filtered the judge's call. {reply.message}".strip()
        return Ruling(None, explanation, fault="judge_filtered")
    if reply.status != "ok":
        return Ruling(None, f"the judge's call failed: {reply.message}", fault="judge_provider")
    if reply.finish_reason == UNFINISHED:
        return Ruling(
            None, "the provider left the judge's reply unfinished", fault="judge_provider"
        )
    if reply.finish_reason == "length":
        explanation = (
            "the judge's reply was cut off at its output cap:"
            f" raise {cap_setting(call.model)} of the model {call.alias}"
        )
        return Ruling(None, explanation, fault="judge_cut_off", raw=reply.text[:_RAW_LENGTH])
    return read_reply(reply.text, question)
