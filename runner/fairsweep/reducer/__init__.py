"""From a ledger to the result document."""
