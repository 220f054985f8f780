from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parent.parent
SETTINGS = yaml.safe_load((ROOT / "config.yaml").read_text(encoding="utf-8"))
