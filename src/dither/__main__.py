import sys

from dither.cli.main import main

sys.exit(main())
