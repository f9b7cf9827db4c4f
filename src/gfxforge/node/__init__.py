"""What GPUs a machine has, and why a program there would not get to use them."""

from gfxforge.node.diagnosis import doctor
from gfxforge.node.machine import detect_target, visible_gpus

__all__ = ["detect_target", "doctor", "visible_gpus"]
