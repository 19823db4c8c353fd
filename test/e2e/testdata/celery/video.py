"""A Celery app whose task runs until the test releases it. As a script, it sends a task for each NAME:PRIORITY."""

import os
import sys

import redis
from celery import Celery

app = Celery("video")
app.config_from_object("celeryconfig")
record = redis.Redis.from_url(os.environ["CELERY_BROKER_URL"], socket_timeout=None)


@app.task(name="encode")
def encode(name: str) -> None:
    record.rpush("started", name)
    record.blpop(["release:" + name])
    record.rpush("finished", name)


if __name__ == "__main__":
    for task in sys.argv[1:]:
        name, priority = task.split(":")
        encode.apply_async([name], priority=int(priority))
