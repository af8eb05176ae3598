"""Python's garbage collector, in a process of our own."""

import gc


def spare_the_garbage_collector() -> None:
    """What start-up made lives to the end, and a page's objects are freed without it."""
    gc.freeze()
    gc.set_threshold(20_000)
