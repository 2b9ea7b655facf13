"""`python -m tfgrads` checks the installation on the current device."""

import sys

from tfgrads._device_check.report import main

if __name__ == "__main__":
    sys.exit(main())
