"""Whether an ONNX Runtime session is where it should be."""

ORDER = ("MIGraphXExecutionProvider", "ROCMExecutionProvider")


def check(live, listed, on_hardware):
    """`live` is from the session's `get_providers()`. `listed` is what the build offers, which proves nothing."""
    offered = [provider for provider in ORDER if provider in listed]
    if not on_hardware and not offered:
        assert live == ["CPUExecutionProvider"]
        return
    assert live[0] in ORDER, f"ONNX Runtime fell back to the CPU: the session has {live}, and it lists {listed}"
    assert live[0] == offered[0], f"the session runs on {live[0]}, although {offered[0]} comes first"
