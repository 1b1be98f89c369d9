"""The smallest controller: it reads sentinel's decisions, and shows which nodes may not send.

Run it as: tail -n +1 -F decisions.jsonl | python controller.py
"""

import json
import sys

barred: set[str] = set()
for line in sys.stdin:
    try:
        decision = json.loads(line)
    except ValueError:  # cut short by a full disk: sentinel sends the whole state again
        continue
    if decision["action"] == "sync":
        barred = set(decision["barred"])
    elif decision["action"] == "admit":
        barred.discard(decision["node"])
    elif decision["action"] in ("hold", "block"):
        barred.add(decision["node"])
    # A real controller sets the ingress switches' filters here.
    print("May not send:", json.dumps(sorted(barred)), flush=True)
