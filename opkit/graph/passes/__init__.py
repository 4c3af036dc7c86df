"""From one program to a better one: rewrites, layouts, stored layouts and fusion."""
