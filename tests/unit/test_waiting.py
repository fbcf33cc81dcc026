"""The store of waiting tasks, with reasons that the scheduler knows nothing of."""

import random
from collections import Counter, deque

from fairsweep.ledger.writer import TaskKey
from fairsweep.scheduler.dispatching.dispatcher import Gauges, Stall
from fairsweep.scheduler.tasks.waiting import Reason, Waiting

ARMS = {0: "a", 1: "b", 2: "c"}


class ImageBeingBuilt(Reason):
    ends_unaided, most_waiting = True, 3

    def __init__(self, *building):
        self.building = set(building)

    def holds(self, task, assignment, gauges):
        return assignment["arm"] if assignment["arm"] in self.building else None

    def over(self, subjects, gauges):
        return (image for image in subjects if image not in self.building)

    def stall(self, gauges, *, is_busy):
        return Stall("image", "It is being built.") if self.building and not is_busy else None


class Probed(ImageBeingBuilt):
    probe_every_s = 3600


class Hopeless(Reason):
    cause = "hopeless"

    def give_up(self, subjects):
        return "rejected", " ".join(subjects)


def store(*reasons):
    ready = deque()
    return Waiting(list(reasons), ready, ARMS), ready


def counts(waiting):
    by_arm = Counter()
    waiting.add_counts(by_arm, with_long=True)
    return by_arm


def hold(waiting, task):
    return waiting.hold(task, {"arm": ARMS[task.arm]})


def test_a_new_reason_holds_counts_explains_and_wakes_its_tasks():
    image = ImageBeingBuilt("a")
    waiting, ready = store(image)
    tasks = [TaskKey(case, 0, 1) for case in range(3)]
    assert not hold(waiting, TaskKey(0, 1, 1))
    assert all(hold(waiting, task) for task in tasks)
    waiting.wake_what_is_over()
    assert (waiting.is_full, waiting.holds_phase, list(ready)) == (True, True, [])
    assert counts(waiting) == {"a": 3}
    assert waiting.stall(Gauges(), is_busy=False).cause == "image"
    image.building.clear()
    waiting.wake_what_is_over()
    assert (waiting.is_full, waiting.holds_phase, list(ready)) == (False, False, tasks)
    assert waiting.stall(Gauges(), is_busy=False) is None


def test_a_probe_passes_its_own_reason_once_and_no_other():
    other = ImageBeingBuilt()
    waiting, _ = store(Probed("a", "b"), other)
    first, second, third = TaskKey(0, 0, 1), TaskKey(1, 0, 1), TaskKey(0, 1, 1)
    assert all(hold(waiting, task) for task in (first, second, third))
    assert waiting.take_probe() == first
    assert [hold(waiting, first), hold(waiting, first)] == [False, True]
    other.building.add("b")
    assert waiting.take_probe() == third
    assert hold(waiting, third)
    assert waiting.take_probe() is None


def test_a_run_gives_up_only_when_no_wait_can_end_unaided():
    image = ImageBeingBuilt("a")
    waiting, ready = store(image, Hopeless())
    waiting.take_released(TaskKey(0, 1, 1), "hopeless", "a model")
    hold(waiting, TaskKey(0, 0, 1))
    assert waiting.end_standstill() is None
    waiting.forget({"a"})
    assert waiting.end_standstill() == ("rejected", "a model")
    assert not ready


def test_no_task_is_lost_doubled_or_miscounted():
    chance, image = random.Random(7), ImageBeingBuilt()
    waiting, ready = store(image, Hopeless())
    inside = set()
    for case in range(2000):
        task = TaskKey(case, chance.randrange(3), 1)
        if chance.random() < 0.5:
            waiting.take_released(task, chance.choice(["hopeless", "lost"]), chance.choice("xy"))
            inside.add(task)
        elif hold(waiting, task):
            inside.add(task)
        if chance.random() < 0.1:
            image.building ^= {chance.choice("abc")}
            waiting.wake_what_is_over()
        while ready:
            inside.remove(ready.popleft())
        if chance.random() < 0.02:
            waiting.forget({ARMS[task.arm]})
            inside = {each for each in inside if each.arm != task.arm}
        assert counts(waiting) == Counter(ARMS[each.arm] for each in inside)
