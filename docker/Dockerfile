# From the top of the repository: docker build -f docker/Dockerfile -t odograph .
FROM python:3.13-slim AS build
WORKDIR /src
COPY . .
# pip compiles the bytecode, which the user below could not write.
RUN python -m venv /opt/odograph && /opt/odograph/bin/pip install --no-cache-dir .

FROM python:3.13-slim
# pyosmium's wheel links to the system's expat.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libexpat1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home odograph
COPY --from=build /opt/odograph /opt/odograph
ENV PATH=/opt/odograph/bin:$PATH
USER 10001
WORKDIR /home/odograph
# The kernels are not under .cache, where an older volume would hide them. On a processor unlike
# the one that built the image, each new container compiles them again as it starts.
ENV NUMBA_CACHE_DIR=/home/odograph/kernels
# .cache is made here, so that a volume mounted on it belongs to this user.
RUN mkdir .cache && odograph compile
EXPOSE 8000
ENTRYPOINT ["odograph"]
CMD ["api", "--host", "0.0.0.0"]
