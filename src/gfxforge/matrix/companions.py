"""The torchvision, torchaudio and Triton that go with each PyTorch."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from gfxforge.core.documents import Model

Release = Annotated[str, StringConstraints(pattern=r"^\d+(\.\d+)*$")]
Companion = Literal["torchvision", "torchaudio", "triton"]


class Companions(Model):
    torchvision: Release
    torchaudio: Release
    triton: Release
    # By a vendor's build, such as rocm10.0.0: the whole versions of the wheels that it numbers in its own way.
    builds: dict[str, dict[Companion, str]] = Field(default_factory=dict)

    def wheel_versions(self, build: str) -> dict[str, str]:
        """pytorch.org's Triton carries no build in its version."""
        usual = {"torchvision": f"{self.torchvision}+{build}", "torchaudio": f"{self.torchaudio}+{build}"}
        return usual | {"triton": self.triton} | {str(name): text for name, text in self.builds.get(build, {}).items()}

    def variables(self) -> dict[str, str]:
        # rattler-build would pin a requirement that has a variable's name.
        return {"torchvision_version": self.torchvision, "torchaudio_version": self.torchaudio, "triton": self.triton}


# For a PyTorch that the table lacks. The recipes that have a wheel for each version skip it.
UNKNOWN = Companions(torchvision="0", torchaudio="0", triton="0")
