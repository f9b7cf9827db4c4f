"""What GPUs a machine has, and why a program there would not get to use them."""

from gfxforge.node.diagnosis import Diagnosis, doctor
from gfxforge.node.machine import detect_target, visible_gpus
from gfxforge.node.topology import Gpu

__all__ = ["Diagnosis", "Gpu", "detect_target", "doctor", "visible_gpus"]
