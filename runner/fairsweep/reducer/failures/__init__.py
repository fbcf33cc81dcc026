"""What to mend first: the ways in which arms fail, and golds that are probably wrong."""
