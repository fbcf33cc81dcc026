"""What a run will cost: from its prompts and prices, or from a pilot on a few of its cases."""
