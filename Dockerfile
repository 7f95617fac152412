FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/flaneur && /opt/flaneur/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home flaneur \
    && install -d -o flaneur -m 700 /var/lib/flaneur
COPY --from=build /opt/flaneur /opt/flaneur
ENV PATH=/opt/flaneur/bin:$PATH \
    NUMBA_CACHE_DIR=/var/lib/flaneur/kernels \
    PYTHONUNBUFFERED=1
USER 10001
# Kernels are machine code for one kind of processor. On another, they are compiled again.
RUN flaneur compile
EXPOSE 6066
ENTRYPOINT ["flaneur"]
CMD ["--help"]
