"""Running a plan on the device model, and holding the result against the reference."""
