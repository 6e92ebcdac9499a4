"""The PyTorch hook of docs/statistics.md, as it is written there."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[3] / "docs/statistics.md"
defined = {}
exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.S)[1], defined)
save_statistics = defined["save_statistics"]
