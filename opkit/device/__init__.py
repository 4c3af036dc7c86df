"""The checking model of an AI Core: memories, queues, pipes and instructions."""
