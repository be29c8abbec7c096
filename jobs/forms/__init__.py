"""The forms of a kernel: tiles, implicit and dense."""
