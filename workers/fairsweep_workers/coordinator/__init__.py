"""What a task needs from outside: money, a rate slot and somewhere to record events."""
