"""The priced sources, and drawing rows from them."""
