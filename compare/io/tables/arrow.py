"""Between Arrow and NumPy. pyarrow's own conversions import pandas, which is slower than a read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bayestwin.arrays import Booleans


def to_numpy(values: pa.ChunkedArray, dtype: type) -> NDArray[Any]:
    kind = pa.uint8() if dtype is bool else pa.from_numpy_dtype(dtype)
    cast = values if values.type == kind else values.cast(kind)
    return np.concatenate([np.empty(0, dtype), *map(np.from_dlpack, cast.chunks)]).astype(
        dtype, copy=False
    )


def of_mask(mask: Booleans) -> pa.Array:
    bits = pa.py_buffer(np.packbits(mask, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, bits])


def of_texts(texts: Sequence[str]) -> pa.ChunkedArray:
    encoded = [text.encode() for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.chunked_array([pa.Array.from_buffers(pa.string(), len(texts), buffers)])


def characters(cells: pa.ChunkedArray) -> bytes:
    """The cells' bytes, run together."""
    return b"".join(chunk.buffers()[2] or b"" for chunk in cells.chunks)
