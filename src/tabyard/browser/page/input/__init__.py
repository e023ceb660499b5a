"""Input to a page: mouse, keyboard, form fields, scrolling, uploads, the clipboard and secrets."""
