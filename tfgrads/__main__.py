"""`python -m tfgrads` checks the installation on the current device, or describes a model."""

import sys

from tfgrads._device_check.report import main

if __name__ == "__main__":
    # Under a notebook's `runpy.run_module`, the arguments are those of its kernel.
    sys.exit(main(sys.argv[1:] if sys.argv[0] == __file__ else []))
