import io

import pytest

from tensorboard_multiprof.common.terminal import encodable, use_ascii_fallback


@pytest.mark.parametrize(
    ("encoding", "shown"),
    [("cp932", "10 us 行列 …"), ("ascii", "10 us ?? ..."), ("utf-8", "10 µs 行列 …")],
)
def test_what_an_encoding_lacks_is_spelled_in_ascii(encoding, shown):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    assert encodable("10 µs 行列 …", stream) == shown
    assert stream.errors == "strict"
    use_ascii_fallback(stream)
    stream.write("10 µs 行列 …")
    assert stream.buffer.getvalue().decode(encoding) == shown
