"""Expressions over Dask arrays.

`image` and `stack` wrap a Dask array for pixfuse's operations on neighbourhoods and its reductions.
`map_images` runs any operation on each image of a stack.
"""

try:
    import dask.array as _  # noqa: F401
except ImportError as error:
    raise ImportError("pixfuse.dask needs Dask: pip install 'pixfuse[dask]'") from error

from ._chunked import Chunked, image, stack
from ._mapping import map_images

__all__ = ["Chunked", "image", "map_images", "stack"]
