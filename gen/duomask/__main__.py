import sys

from duomask.cli import main

sys.exit(main())
