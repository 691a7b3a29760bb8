"""The command line: `arguments` declares it, `commands` does the work and `terminal` prints."""

from .running import main

__all__ = ["main"]
