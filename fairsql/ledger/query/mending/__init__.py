"""One query in which every step that loses people for lack of data is mended."""
