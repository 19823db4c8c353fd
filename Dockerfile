# `make image` gives the same contents with no container engine.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
# .dockerignore lists what this copies.
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    GOARCH=$TARGETARCH hack/image-files /out

FROM scratch
ARG VERSION=dev
ARG REVISION
ARG CREATED
LABEL org.opencontainers.image.title="Weir" \
      org.opencontainers.image.description="Sizes Kubernetes workloads from the work that waits for them" \
      org.opencontainers.image.source="https://github.com/weir-autoscaler/weir" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="$VERSION" \
      org.opencontainers.image.revision="$REVISION" \
      org.opencontainers.image.created="$CREATED"
COPY --from=build /out/ /
USER 65532:65532
ENTRYPOINT ["/weir"]
