"""The tools that a task's agent acts on, and the state that it leaves in them."""
