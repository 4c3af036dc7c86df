"""Rules on the files that only a CANN operator has."""
