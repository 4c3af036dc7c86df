"""Cases, data, comparison and running. Test files and goldens import the names below."""

from opkit.device.arithmetic import Array
from opkit.lang import require
from opkit.testing.cases import Case

__all__ = ["Array", "Case", "require"]
