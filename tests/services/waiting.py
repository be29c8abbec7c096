import time


def wait_for(condition, explain=str, seconds=200):
    """The first true value of ``condition``. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting\n{explain()}"
        time.sleep(0.05)
    return value
