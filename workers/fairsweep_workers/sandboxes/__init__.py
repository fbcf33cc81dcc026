"""The kinds of sandbox, each a way to run one command apart from the machine."""
