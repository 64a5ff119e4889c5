def scan(
    text: bytes,
    start: int,
    limit: int,
    fields: tuple[tuple[str, bool, int, int], ...],
    column_count: int,
    max_depth: int,
    max_event_bytes: int,
    /,
) -> tuple[int, list[bytes], list[bytes]]:
    """Where the scan ended, its columns of int64 and its templates. See native/scan.h.

    A column that no event has a number for may be empty.
    """
