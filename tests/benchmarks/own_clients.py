"""Each SDK's own clients, LiteLLM's too, in process and on Celery: is the ledger the bill?"""

import sys
import tempfile
from pathlib import Path

from tests.support.own_clients import LITELLM, SDKS, assert_held_and_then_finished
from tests.support.provider import Provider

MODES = {"in_process": (), "on_celery": ("--workers", "1")}


def main(modes):
    for mode in modes:
        provider = Provider().start()
        try:
            with tempfile.TemporaryDirectory() as folder:
                assert_held_and_then_finished(Path(folder), provider, SDKS | LITELLM, *MODES[mode])
            print(f"{mode}: {provider.billed} calls, ${provider.bill_usd:.6f} billed and booked")
        finally:
            provider.stop()


if __name__ == "__main__":
    main(sys.argv[1:] or MODES)
