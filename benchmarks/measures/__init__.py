"""The measurements. Each module has a `measure(bench)` coroutine and a dataclass for its result."""
