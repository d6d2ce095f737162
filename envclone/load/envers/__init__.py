"""Services at other commits, and in other repositories, into the project that names them."""
