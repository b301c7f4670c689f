import sys

from paddle_gnn.cli import main

if __name__ == "__main__":
    sys.exit(main())
