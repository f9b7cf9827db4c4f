"""Run by a prefix's own Python: imports each module of a JSON list, and notes in a file how each went."""

import faulthandler
import importlib
import importlib.util
import json
import os
import sys
import traceback


def main(answers: str, seconds: str, modules: str) -> None:
    del sys.argv[1:]  # some modules parse them
    with open(answers, "a", buffering=1, encoding="utf-8") as file:  # noqa: PTH123 (pathlib is slow to import)
        for module, may_be_absent in json.loads(modules):
            print(json.dumps({"module": module}), file=file)
            faulthandler.dump_traceback_later(float(seconds), exit=True, file=2)
            try:
                if not may_be_absent or importlib.util.find_spec(module):
                    importlib.import_module(module)
            except BaseException as error:
                if not isinstance(error, SystemExit) or error.code:
                    cause = "".join(traceback.format_exception_only(type(error), error)).strip()
                    print(json.dumps({"module": module, "cause": cause, "trace": traceback.format_exc()}), file=file)
                    break
            print(json.dumps({"module": module, "ok": True}), file=file)
    os._exit(0)  # a module's threads and exit handlers may never end


if __name__ == "__main__":
    main(*sys.argv[1:])
