"""An operator's shape inference and tiling, compiled and called."""
