import json
import textwrap

import pytest

import fairsweep
from fairsweep.ledger.journal import calls_of
from fairsweep.ledger.reader import Ledger
from tests.support.long_agents import numbered_replies
from tests.support.trials import Trial, Trials


class Restarts(Trials):
    """One run, which the provider's credit stops and which is then continued."""

    def go(self, credit=None, options=None, **settings):
        """`credit` is how many more calls the provider will sell."""
        provider = self._provider
        self._settings = getattr(self, "_settings", {}) | settings
        provider.quota = None if credit is None else provider.billed + credit
        run = fairsweep.run(self.write(**self._settings), out=self.out, **options or {})
        assert run.result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
        return Trial(run, self._first_case)

    @property
    def out(self):
        return self.folder / "out"

    def command(self, source):
        """The settings of an arm that runs this program."""
        (self.folder / "program.py").write_text(textwrap.dedent(source))
        return {"command": ["python3", "-S", "program.py"], "sources": ["program.py"]}

    def calls(self, case="sum-0"):
        with Ledger.open(self.out) as ledger:
            return json.loads(json.dumps(list(calls_of(ledger, case))))


@pytest.fixture
def sweep(tmp_path, provider, monkeypatch):
    # Anthropic's and Google's SDKs refuse the empty file of certificates that tests are given.
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    provider.script = numbered_replies()
    return Restarts(tmp_path, provider)
