"""Why a statement has no translation. Either is a compile error, once device code reaches the statement."""


class Untranslatable(Exception):
    prefix = ""

    @property
    def message(self) -> str:
        return f"{self.prefix}{self}"


class Unsupported(Untranslatable):
    """It may be good PTX. Whatever is in doubt is this, so that the user's code is not blamed."""

    prefix = "gfxforge compiler: unsupported: "


class Invalid(Untranslatable):
    """NVIDIA's assembler refuses it too."""

    prefix = "invalid PTX: "
