from integration.conftest import channel, monai_prefix, prefix_with  # noqa: F401
