"""The reader of CANN operators, in the layouts of ops-nn and of msopgen's projects."""
