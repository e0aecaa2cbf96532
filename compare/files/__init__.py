"""Reading data and draws from files, and writing files whole or not at all."""
