FROM rust:1.95-slim-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends libpq-dev pkg-config
# Cargo features, such as "postgres,temporal".
ARG FEATURES="postgres"
WORKDIR /src
COPY . .
# Not stripped: the diagnosis reads source lines from the binary.
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --profile lto --locked --features "$FEATURES" \
    && cp target/lto/starvelab /usr/local/bin/

FROM debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends libpq5 \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group starvelab \
    && install --directory --owner starvelab --group starvelab --mode 700 /data
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/local/bin/starvelab /usr/local/bin/
USER 10001:10001
WORKDIR /data
ENV STARVELAB_LISTEN=0.0.0.0:8080
ENV STARVELAB_CONTROL=0.0.0.0:9464
EXPOSE 8080 9464
# No HEALTHCHECK: /healthz is meant to time out, and a restart would end the lesson.
ENTRYPOINT ["starvelab"]
CMD ["serve"]
