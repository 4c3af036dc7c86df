"""Writing an opkit package as the source that a vendor stack wants."""
