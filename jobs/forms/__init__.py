"""The forms in which a store holds a kernel, and solving over them."""
