"""Infinity's own command line. For each line on stdin, it tells the descriptor in argv[1] where its models are."""

import gc
import json
import os
import sys
import threading


def instances(kind):
    return [instance for instance in gc.get_objects() if issubclass(type(instance), kind)]


def answer(descriptor):
    with os.fdopen(descriptor, "w", buffering=1) as answers:
        for _ in sys.stdin:
            found = {"devices": [model.device.type for model in instances(sys.modules["transformers"].PreTrainedModel)]}
            if onnxruntime := sys.modules.get("onnxruntime"):
                found["sessions"] = [session.get_providers() for session in instances(onnxruntime.InferenceSession)]
                found["listed"] = onnxruntime.get_available_providers()
            defaults = sys.modules["infinity_emb"].MANAGER
            found["defaults"] = [defaults.host, *defaults.trust_remote_code, *defaults.bettertransformer]
            answers.write(json.dumps(found) + "\n")
    os._exit(0)  # the test has gone


if __name__ == "__main__":
    threading.Thread(target=answer, args=[int(sys.argv.pop(1))], daemon=True).start()
    from infinity_emb.cli import cli

    cli()
