"""The site's pages: the reporter's views, laid out with charts."""
