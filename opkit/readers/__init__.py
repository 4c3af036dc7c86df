"""Files to `OpSpec` and located facts. Nothing here runs the files that it reads."""
