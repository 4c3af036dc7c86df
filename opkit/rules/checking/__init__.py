"""Checking a whole repository: settings, ignore comments, a baseline, a cache and a pool."""
