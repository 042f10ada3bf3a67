# Build from the project's root: docker build -f deployments/Dockerfile .
FROM python:3.14-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && mkdir /deployments && cp /source/deployments/prefect.yaml /deployments \
    && rm -r /source \
    && useradd --create-home oceancast

# Prefect's own commands start before oceancast is imported, so they are told here.
ENV DO_NOT_TRACK=1 PREFECT_SERVER_ANALYTICS_ENABLED=false AWS_EC2_METADATA_DISABLED=true
# The UI unpacks into the installed package otherwise, which this user cannot write to.
ENV PREFECT_UI_STATIC_DIRECTORY=/home/oceancast/.prefect/ui
USER oceancast
WORKDIR /home/oceancast
RUN mkdir .prefect
CMD ["oceancast", "--help"]
