"""One of the further processes of a run on several devices. Its argument is rank 0's config."""

import json
import os
import sys

from wordlab.errors import Interrupted, WordlabError
from wordlab.startup import import_lightning

if __name__ == "__main__":
    import_lightning()
    from wordlab.experiment.training import run

    try:
        run(*json.loads(sys.argv[1]))
    except Interrupted:
        sys.exit(1)
    except WordlabError as error:
        sys.exit(f"Process {os.environ['LOCAL_RANK']}: {error}")
