import sys

from spinemri.cli import program

sys.exit(program())
