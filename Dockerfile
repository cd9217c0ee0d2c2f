FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X abridge/internal/cli.version=$VERSION" -o /out/abridge . \
 && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/abridge /abridge
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# A file mounted at /config.yaml is read. These variables beat it; set one empty to let the file decide.
ENV ABRIDGE_LISTEN=0.0.0.0:8080 \
    ABRIDGE_STORE_URL=file:///data/abridge.db
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/abridge"]
