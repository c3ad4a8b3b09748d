"""One session from the request to the report: who may start, the checks, the plan, and the sitting."""
