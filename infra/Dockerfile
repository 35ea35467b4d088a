# One image for every service, and for Kafka. Build it from the top folder.
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends curl default-jre-headless ksh \
    && rm -rf /var/lib/apt/lists/*

# A new volume takes the owner and mode of the folder that it covers.
RUN useradd --uid 10001 --home-dir /var/lib/nightrun nightrun \
    && install -d -o nightrun -g nightrun -m 700 /var/lib/nightrun

# The dependencies come first, so that a change to the code does not fetch them again.
COPY pyproject.toml constraints.txt /usr/src/nightrun/
RUN cd /usr/src/nightrun \
    && python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
        >requirements.txt \
    && pip install --no-cache-dir --constraint constraints.txt --requirement requirements.txt

COPY . /usr/src/nightrun
RUN pip install --no-cache-dir --constraint /usr/src/nightrun/constraints.txt /usr/src/nightrun

ENV XDG_CACHE_HOME=/var/cache
RUN python -c "from nightrun_infra.kafka import jars; jars.fetch(jars.kafka_jars(), print)" \
    && chmod -R a+rX /var/cache/nightrun

USER nightrun
WORKDIR /var/lib/nightrun
CMD ["nightrun", "--help"]
