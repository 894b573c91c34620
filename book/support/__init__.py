"""The code that makes the book's pages: the build, the theme, tables and figures."""
