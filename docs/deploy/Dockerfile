# Build at the root of a checkout: docker build -f docs/deploy/Dockerfile -t earshot .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG VERSION=dev
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    make build VERSION="$VERSION"

FROM debian:stable-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/ /usr/local/bin/
COPY LICENSE NOTICE /usr/share/doc/earshot/
# A new volume takes its owner and mode from the folder that it covers.
RUN install -d -o 10001 -g 10000 -m 0700 /var/lib/earshot && \
    install -d -o 10001 -g 10000 -m 0750 /run/earshot
ENV MCP_EVENTS_STATE_DIR=/var/lib/earshot \
    MCP_EVENTS_SOCKET=/run/earshot/worker.sock \
    MCP_EVENTS_SOCKET_GROUP=10000
USER 10001:10000
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["earshot-worker", "healthcheck"]
CMD ["earshot-worker"]
