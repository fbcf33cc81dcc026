"""`stop_early`: deciding, as results come in, which arms need no more cases."""
