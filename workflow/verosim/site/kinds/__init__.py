"""What each kind says. A kind's module here has `page(report) -> Page`, and its template is `<kind>.qmd.j2`."""
