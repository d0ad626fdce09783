"""Undraft takes a ticket to a pull request that has earned leaving draft."""
