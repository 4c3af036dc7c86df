"""ascend950's register API, which only C++ can use."""
