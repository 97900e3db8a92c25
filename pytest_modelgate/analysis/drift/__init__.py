"""How new rows differ from the reference rows, column by column."""
