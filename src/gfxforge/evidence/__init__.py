"""The channel's page: what is there, and how far each package has been proved."""
