"""A CANN operator's host and kernel code, as one `Build` for each group of SoCs."""

from opkit.readers.cann.code.builds import read_builds

__all__ = ["read_builds"]
