"""What a command has to show, and its progress on the way."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bayestwin.render import text
from bayestwin.render.document import Block
from bayestwin.verdict import Verdict

STATUS = {Verdict.AGREE: 0, Verdict.DISAGREE: 1, Verdict.INCONCLUSIVE: 3}


@dataclass(frozen=True)
class Outcome:
    blocks: Sequence[Block]
    data: Mapping[str, Any]
    status: int = 0

    def show(self, *, as_json: bool) -> None:
        if as_json:
            print(json.dumps(self.data, indent=2, allow_nan=False), flush=True)
        else:
            colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
            print(text.render(self.blocks, colour=colour), flush=True)
