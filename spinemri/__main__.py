import sys

from spinemri.cli import main

sys.exit(main())
