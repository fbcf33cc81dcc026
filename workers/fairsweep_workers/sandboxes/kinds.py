"""The class behind each value of `workspace.sandbox`."""

from fairsweep_workers.sandboxes.bubblewrap import Bubblewrap
from fairsweep_workers.sandboxes.container import Container
from fairsweep_workers.sandboxes.sandbox import Sandbox
from fairsweep_workers.sandboxes.unconfined import Unconfined

SANDBOXES: dict[str, type[Sandbox]] = {
    "bubblewrap": Bubblewrap,
    "container": Container,
    "none": Unconfined,
}
