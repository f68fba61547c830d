"""Every core: threads for compiled code, which releases the GIL, and processes for the rest."""
