"""What a run is made of: cases, answers, transcripts, outcomes and results."""
