//! Holds only tests: that every construct of the kernel subset gives the same bits on every device.
