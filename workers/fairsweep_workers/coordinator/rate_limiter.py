"""One process's view of a limiter's rate. `lua/rate_limiter.lua` does the same for a fleet."""

from dataclasses import dataclass

from fairsweep_workers.coordinator.events import Paced

# A sender that wakes late may catch up by this much, so the rate is met but never in a burst.
REQUEST_SLACK_S = 0.1
TOKEN_SLACK_S = 1.0
# Being throttled cuts the pace to this share of the last second's sends, but not under the least.
BACK_OFF = 0.75
LEAST_PACE = 4.0
# The pace then doubles in this time, and ever faster, until it is forgotten.
DOUBLING_S = 8.0
FORGET_S = 32.0


@dataclass
class RateLimiter:
    blocked_until: float = 0.0
    next_request: float = 0.0
    next_token: float = 0.0
    pace: float = 0.0
    second: int = 0
    sends: int = 0
    earlier_sends: int = 0

    def wait(self, now: float) -> float:
        """Seconds until a request may go; 0 or less means now."""
        paced = max(self.next_request - REQUEST_SLACK_S, self.next_token - TOKEN_SLACK_S)
        return max(self.blocked_until, paced) - now

    def take(self, now: float, request_s: float, token_s: float) -> None:
        calm = now - self.blocked_until
        if self.pace and calm < FORGET_S:
            request_s = max(request_s, 1 / (self.pace * 2 ** ((calm / DOUBLING_S) ** 2)))
        self.next_request = max(self.next_request, now) + request_s
        self.next_token = max(self.next_token, now) + token_s
        if int(now) != self.second:
            self.earlier_sends = self.sends if int(now) == self.second + 1 else 0
            self.second, self.sends = int(now), 0
        self.sends += 1

    def apply(self, now: float, paced: Paced) -> None:
        self.next_token -= paced["refund_s"]
        # One burst draws many refusals. Only the first, which finds the limiter open, slows it.
        if paced["slow"] and self.blocked_until <= now:
            last_second = self.sends + self.earlier_sends * (1 - now % 1)
            self.pace = max(LEAST_PACE, BACK_OFF * last_second)
        if paced["block_s"]:
            self.blocked_until = max(self.blocked_until, now + paced["block_s"])
