"""An operator's kernel, compiled and launched on the device model."""
