"""The page on which people label a run's drawn answers, one at a time and blind."""

import threading

from aiohttp import web

from fairsweep.dashboard.links import run_link
from fairsweep.dashboard.reading import Fields, ledger_of
from fairsweep.dashboard.rendering import page
from fairsweep.dashboard.runs import Run
from fairsweep.labelling.drawing import MOST_ITEMS, chosen_check, draw, labellable
from fairsweep.labelling.material import Material
from fairsweep.labelling.queue import Queue
from fairsweep.labelling.words import LONGEST_NAME, labeller
from fairsweep.ledger.labels import add_items, read_items
from fairsweep_definitions.errors import InputError

_DRAWING = threading.Lock()


def label_page(run: Run, query: Fields) -> web.Response:
    by = labeller(query["by"]) if query.get("by", "").strip() else ""
    again = "skipped" in query
    with ledger_of(run) as ledger:
        plan = ledger.plan
        checks = labellable(plan)
        begun = (item.check for item in reversed(read_items(ledger.folder)) if item.check in checks)
        check = chosen_check(plan, query.get("check") or next(begun, next(iter(checks), None)))
        queue = Queue(ledger, check, by)
        if "item" in query:
            place = queue.at(query["item"])
        else:
            place = queue.next(query.get("after"), skipped=again)
        lapsed = 0 if place.drawn else queue.lapsed()
    material = Material(plan, check)
    return page(
        "label.html",
        run=run,
        checks=checks,
        check=check,
        by=by,
        again=again,
        counts=queue.counts(),
        lapsed=lapsed,
        previous=place.previous and place.previous.id,
        item=place.drawn and place.drawn.item.id,
        given=place.drawn and place.drawn.item.latest_by(by),
        texts=material.texts(place.drawn) if place.drawn else {},
        images=place.drawn.record.case.images if place.drawn else [],
        user_opens=plan.definition.user and plan.definition.user.opens,
        rubrics=material.rubrics,
        most_items=MOST_ITEMS,
        longest_name=LONGEST_NAME,
    )


def give_label(run: Run, form: Fields) -> str:
    by, item = _name(form), form.get("item", "")
    with ledger_of(run) as ledger:
        check = chosen_check(ledger.plan, form.get("check"))
        Queue(ledger, check, by).give(item, form.get("label", ""))
    return run_link(run.id, "label", check=check, by=by, after=item, skipped=form.get("skipped"))


def draw_items(run: Run, form: Fields) -> str:
    """The form says how many items its page saw, so that sending it twice draws once."""
    by, count = _name(form), form.get("count", "")
    if not count.isdecimal() or len(count) > 12:
        raise InputError("the number of answers to draw must be a whole number")
    with _DRAWING, ledger_of(run) as ledger:
        check = chosen_check(ledger.plan, form.get("check"))
        if form.get("drawn") in (None, str(Queue(ledger, check, by).counts()["drawn"])):
            drawn = draw(ledger, check, int(count), only_new=True)
            add_items(ledger.folder, (each.item for each in drawn))
    return run_link(run.id, "label", check=check, by=by)


def _name(form: Fields) -> str:
    """The login of whoever started the dashboard says nothing about who is at the page."""
    if not form.get("by", "").strip():
        raise InputError("a label needs its labeller's name", fix="Give yours on the page.")
    return labeller(form["by"])
