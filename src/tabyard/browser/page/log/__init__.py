"""What a tab records for `page_log`, beyond its console messages: traffic, stacks and the browser's issues."""
