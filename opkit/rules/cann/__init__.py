"""Rules on CANN operators."""
