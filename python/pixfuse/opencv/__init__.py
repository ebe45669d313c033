"""cv2.cuda's arithmetic and imaging, in its spelling: `from pixfuse import opencv as cuda`.

It does not need cv2, but install() puts it in the place of cv2.cuda. Device inputs give a GpuMat, and
host inputs a NumPy array. A call without a stream blocks.
Its errors are cv2.error as well as pixfuse's own.
"""

from ._analysis import *  # noqa: F403
from ._buffers import *  # noqa: F403
from ._constants import *  # noqa: F403
from ._devices import *  # noqa: F403
from ._entries import *  # noqa: F403
from ._errors import *  # noqa: F403
from ._errors import report_errors_of as _report_errors_of
from ._install import *  # noqa: F403
from ._layout import *  # noqa: F403
from ._maps import *  # noqa: F403
from ._mats import *  # noqa: F403
from ._polar import *  # noqa: F403
from ._reductions import *  # noqa: F403
from ._streams import *  # noqa: F403
from ._thresholds import *  # noqa: F403

_report_errors_of(globals())
