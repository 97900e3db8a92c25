"""Looking inside an evaluation: its worst rows, its slices, its leaks."""
