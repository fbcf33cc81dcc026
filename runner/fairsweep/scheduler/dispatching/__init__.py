"""Getting tasks to where they run: this process, or Celery workers."""
