"""A CANN operator's host and kernel code, as one `Build` for each group of SoCs."""
