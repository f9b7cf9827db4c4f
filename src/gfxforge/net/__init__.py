"""Downloads, Python indexes, and this user's mirrors, proxies and certificates."""
