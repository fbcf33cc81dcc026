# One image for the scheduler, the workers and the dashboard. Build it from the repository's root:
#   docker build --file deploy/Dockerfile --tag fairsweep .
FROM python:3.11-slim AS build

WORKDIR /source
COPY pyproject.toml README.md constraints.txt ./
COPY definitions definitions
COPY workers workers
COPY runner runner
# Unlike --constraint, these reach the build backend: the first in an older pip, the second in a newer.
ENV PIP_CONSTRAINT=/source/constraints.txt \
    PIP_BUILD_CONSTRAINT=/source/constraints.txt
RUN python -m venv /opt/fairsweep \
    && /opt/fairsweep/bin/pip install --no-cache-dir ".[math,xlsx,pdf]"

FROM python:3.11-slim

# The sandbox of workspaces and `command` checks.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap \
    && rm -rf /var/lib/apt/lists/*

# /app is for the benchmark and its agents' code, /work for the runs' folders.
RUN useradd --uid 10001 --create-home fairsweep \
    && install --directory --owner fairsweep --group fairsweep /app /work
COPY --from=build /opt/fairsweep /opt/fairsweep

ENV PATH=/opt/fairsweep/bin:$PATH \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /work
ENTRYPOINT ["fairsweep"]
CMD ["worker", "--app-dir", "/app"]
