"""Reading a ledger once, into compact arrays."""
