"""Print every lower bound of setup.cfg as a pin, for `pip install --constraint`."""

import re
from pathlib import Path

settings = (Path(__file__).parent.parent / "setup.cfg").read_text()
for name, version in sorted(set(re.findall(r"^ +([\w-]+)>=([\d.]+)", settings, re.MULTILINE))):
    print(f"{name}=={version}")
