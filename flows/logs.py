"""Show the package's log in Prefect, beside the run that wrote it."""

import logging

from prefect.context import FlowRunContext, TaskRunContext
from prefect.logging.handlers import APILogHandler


def send_logs_to_prefect() -> None:
    log = logging.getLogger("oceancast")
    if not any(isinstance(handler, APILogHandler) for handler in log.handlers):
        handler = APILogHandler()
        handler.addFilter(lambda _: bool(FlowRunContext.get() or TaskRunContext.get()))
        log.addHandler(handler)
        log.setLevel(logging.INFO)
