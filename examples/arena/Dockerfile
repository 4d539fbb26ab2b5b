# The arena's dedicated server. From the repository's root:
#   docker build -f examples/arena/Dockerfile -t arena-server .
FROM rust:1.94-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p arena --no-default-features --bin arena-server

FROM debian:bookworm-slim
COPY --from=build /source/target/release/arena-server /usr/local/bin/
USER 10001
ENV TICKWIRE_LOG_FORMAT=json TICKWIRE_METRICS=0.0.0.0:9100
EXPOSE 7777/udp 7777/tcp 9100/tcp
# With no shell in between, the server gets SIGTERM itself.
ENTRYPOINT ["arena-server"]
