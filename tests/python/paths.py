import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("H5WARP_BUILD", ROOT / "build")).resolve()
PLUGINS = BUILD / "plugin"
DATA = Path(os.environ.get("H5WARP_DATA", ROOT.parent / "shared" / "data")).resolve()
