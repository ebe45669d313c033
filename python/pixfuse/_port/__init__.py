"""`pixfuse port`: C++ sources, from cv::cuda to pixfuse::opencv."""

from .files import port_paths

__all__ = ["port_paths"]
