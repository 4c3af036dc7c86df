"""The instructions of a cube core."""
