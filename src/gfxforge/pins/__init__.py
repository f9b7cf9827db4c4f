"""What lockfiles hold: variants, and the pins of packages and toolchains."""
