"""What the networks share. `network` is their base class and `loop` trains it.

`adam`, `cuda` and `stacking` only make that loop faster.
"""
