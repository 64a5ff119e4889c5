"""Recording a job with torch's profiler."""
