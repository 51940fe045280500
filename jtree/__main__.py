"""The entry point of `python -m jtree`."""

import sys

from jtree.cli import main

if __name__ == "__main__":
    sys.exit(main())
