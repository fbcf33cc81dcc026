# One image for the scheduler, the workers and the dashboard. Build it from the repository's root:
#   docker build --file deploy/Dockerfile --tag fairsweep .
FROM python:3.11-slim AS libraries

# Unlike --constraint, these reach the build backend: the first in an older pip, the second in a newer.
ENV PIP_CONSTRAINT=/source/constraints.txt \
    PIP_BUILD_CONSTRAINT=/source/constraints.txt \
    PIP_NO_CACHE_DIR=1
WORKDIR /source
# The libraries come before the source, so that a change to it does not install them again.
COPY pyproject.toml constraints.txt ./
RUN python -c 'import tomllib; \
project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
extras = [project["optional-dependencies"][name] for name in ("math", "xlsx", "pdf")]; \
print(*sum(extras, project["dependencies"]), sep="\n")' > requirements.txt \
    && python -m venv /opt/fairsweep \
    && /opt/fairsweep/bin/pip install --requirement requirements.txt

FROM libraries AS package

COPY README.md ./
COPY definitions definitions
COPY workers workers
COPY runner runner
RUN /opt/fairsweep/bin/pip install --no-deps --ignore-installed --root /package .

FROM python:3.11-slim

# The sandbox of workspaces and `command` checks.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap \
    && rm -rf /var/lib/apt/lists/*

# /app is for the benchmark and its agents' code, /work for the runs' folders.
RUN useradd --uid 10001 --create-home fairsweep \
    && install --directory --owner fairsweep --group fairsweep /app /work
COPY --from=libraries /opt/fairsweep /opt/fairsweep
COPY --from=package /package/opt/fairsweep /opt/fairsweep

ENV PATH=/opt/fairsweep/bin:$PATH \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /work
ENTRYPOINT ["fairsweep"]
CMD ["worker", "--app-dir", "/app"]
